"""Sphinx configuration. The pages are plain Markdown: navigation and the reference are derived."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from sphinx.application import Sphinx

import skpath

project = "skpath"
release = skpath.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = f"skpath {release}"
html_show_copyright = False
default_role = "py:obj"
add_module_names = False
toc_object_entries_show_parents = "hide"
python_maximum_signature_line_length = 100
autodoc_typehints = "none"
autosummary_generate = False
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
strip_signature_backslash = True  # napoleon then keeps the trailing underscore of fitted attributes
myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 4

REFERENCE_DIRECTORY = Path(__file__).parent / "reference"
ESTIMATOR_METHODS = {"fit", "predict", "predict_proba", "predict_log_proba", "score"}
# Documented once, on ReportClassifier.
PROTOCOL_METHODS = set(dir(skpath.ReportClassifier)) - ESTIMATOR_METHODS


def collect_public_names() -> dict[str, list[str]]:
    """Return the qualified public names of `skpath` and its public submodules, by section."""
    sections: dict[str, list[str]] = {"Classes": [], "Functions": []}
    for name in dir(skpath):
        value = getattr(skpath, name)
        if isinstance(value, ModuleType):
            sections[value.__name__] = [f"{value.__name__}.{member}" for member in value.__all__]
        elif name in skpath.__all__:
            sections["Classes" if inspect.isclass(value) else "Functions"].append(f"skpath.{name}")
    return sections


def iter_method_names(cls: type) -> Iterator[str]:
    """Yield the public methods of `cls` that skpath defines."""
    for name, function in inspect.getmembers(cls, inspect.isroutine):
        is_ours = (getattr(function, "__module__", None) or "").startswith("skpath")
        is_protocol = name in PROTOCOL_METHODS and cls is not skpath.ReportClassifier
        if is_ours and not is_protocol and not name.startswith("_"):
            yield name


def render_reference_page(qualified_name: str) -> str:
    """Return the reStructuredText page of one class, function or constant."""
    module_name, _, name = qualified_name.rpartition(".")
    module = skpath if module_name == "skpath" else getattr(skpath, module_name.partition(".")[2])
    value = getattr(module, name)
    lines = [name, "=" * len(name), "", f".. currentmodule:: {module_name}", ""]
    if inspect.isclass(value):
        lines += [f".. autoclass:: {name}", ""]
        lines += [f"   .. automethod:: {method}" for method in iter_method_names(value)]
    else:
        lines.append(f".. auto{'function' if callable(value) else 'data'}:: {name}")
    return "\n".join(lines) + "\n"


def write_reference_pages(app: Sphinx) -> None:
    """Write a page for each public name into the untracked reference directory."""
    REFERENCE_DIRECTORY.mkdir(exist_ok=True)
    (REFERENCE_DIRECTORY / ".gitignore").write_text("*\n")
    for path in REFERENCE_DIRECTORY.glob("*.rst"):
        path.unlink()
    for names in collect_public_names().values():
        for name in names:
            page = render_reference_page(name)
            (REFERENCE_DIRECTORY / f"{name}.rst").write_text(page, encoding="utf-8")


def render_summary_tables() -> str:
    """Return a section with a table of names and summaries for each group of public names."""
    sections = []
    for title, names in collect_public_names().items():
        entries = "".join(f"   ~{name}\n" for name in names)
        options = f"   :toctree: {REFERENCE_DIRECTORY.name}\n   :signatures: none\n"
        sections.append(
            f"\n## {title}\n\n```{{eval-rst}}\n.. autosummary::\n{options}\n{entries}```\n"
        )
    return "".join(sections)


def render_navigation(index: str) -> str:
    """Return a hidden table of contents for each section of `index`, from its links."""
    trees = []
    for section in re.split(r"^## ", index, flags=re.MULTILINE)[1:]:
        caption = section.partition("\n")[0]
        pages = "\n".join(re.findall(r"\]\(([\w-]+)\.md\)", section))
        trees.append(f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n")
    return "".join(trees)


def extend_source(app: Sphinx, document_name: str, source: list[str]) -> None:
    """Add the generated directives to the index and the API page."""
    if document_name == "index":
        introduction, separator, sections = source[0].partition("\n## ")
        source[0] = introduction + render_navigation(source[0]) + separator + sections
    elif document_name == "api":
        source[0] += render_summary_tables()


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", write_reference_pages)
    app.connect("source-read", extend_source)
