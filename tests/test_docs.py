"""The manual's Python blocks and the docstrings' examples run, and the manual's links resolve."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from tests.test_public_api import PUBLIC

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "skpath").rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]

parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_blocks(page):
    """Run a page's blocks in one namespace. A traceback shows the page's own line numbers."""
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in CODE_BLOCK.finditer(text):
        if block[2] == "python":
            padding = "\n" * text.count("\n", 0, block.start(3))
            source = re.sub(f"(?m)^{block[1]}", "", block[3])
            exec(compile(padding + source, page, "exec"), namespace)


def read_prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def find_anchors(page):
    headings = re.findall(r"^#+ +(.+)", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.strip().lower()).replace(" ", "-") for title in headings}


def iter_broken_links(page):
    for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`\n]*`", "", read_prose(page))):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = page.parent / unquote(url.path or page.name)
        anchor = unquote(url.fragment) if target.suffix == ".md" else ""
        if not target.exists() or (anchor and anchor not in find_anchors(target)):
            yield link


@parametrize_pages
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    run_blocks(page)


@parametrize_pages
def test_relative_links_resolve(page):
    assert list(iter_broken_links(page)) == []


def test_index_links_every_page():
    linked = set(re.findall(r"\]\(([\w-]+\.md)\)", read_prose(ROOT / "docs" / "index.md")))
    assert linked == {page.name for page in PAGES[1:]} - {"index.md"}


@pytest.mark.parametrize("module_name", MODULES_WITH_EXAMPLES)
def test_docstring_examples_pass(module_name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = import_module(module_name)
    results = doctest.testmod(module, verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert results.attempted > 0
    assert results.failed == 0


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isclass(PUBLIC[name])])
def test_public_class_has_example(name):
    section = (vars(PUBLIC[name])["__doc__"] or "").partition("Examples\n")[2]
    examples = doctest.DocTestParser().get_examples(section)
    assert any(not example.options.get(doctest.SKIP) for example in examples)


def test_broken_links_and_failing_blocks_are_detected(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `X`: rows\n[a](#the-x-rows) [b](#gone) [c](gone.md) [d](page.md)\n"
        "```py\nnot run\n```\n```python\nzero = 0\n```\n- item\n  ```python\n  1 / zero\n  ```\n"
    )
    assert list(iter_broken_links(page)) == ["#gone", "gone.md"]
    with pytest.raises(ZeroDivisionError) as caught:
        run_blocks(page)
    assert caught.traceback[-1].lineno + 1 == 11
