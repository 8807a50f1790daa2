"""The public names: their docstrings, and what importing them loads."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import skpath

ROOT = Path(skpath.__file__).parent


# The protocol is documented as a whole, in the guide to extending skpath.
PROTOCOL_METHODS = set(dir(skpath.ReportClassifier)) - {"fit", "predict", "predict_proba", "score"}


def iter_public_callables(module=skpath, prefix=""):
    """Yield every public function and class by name, and the public methods that skpath wrote."""
    for name in dir(module) if module is skpath else module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from iter_public_callables(value, f"{name}.")
        elif callable(value):
            yield prefix + name, value
            for method, function in inspect.getmembers(value, inspect.isfunction):
                is_public = not method.startswith("_") and method not in PROTOCOL_METHODS
                if is_public and function.__module__.startswith("skpath"):
                    yield f"{prefix}{name}.{method}", function


def parse_documented_parameters(doc):
    section = re.search(r"^Parameters\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", doc, re.M | re.S)
    entries = re.findall(r"^(\S.*?) :", section[1] if section else "", re.M)
    return [name.lstrip("*") for entry in entries for name in entry.split(", ")]


PUBLIC = dict(iter_public_callables())


def test_public_callables_include_functions_classes_and_methods():
    expected = {"save", "CNNClassifier", "AutoCoder.triage", "icdo.CodeBook", "plot.history"}
    assert expected <= PUBLIC.keys()


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring_parameters_match_signature(name):
    doc = inspect.getdoc(PUBLIC[name])
    assert doc
    parameters = [key for key in inspect.signature(PUBLIC[name]).parameters if key != "self"]
    assert sorted(parse_documented_parameters(doc)) == sorted(parameters)


def test_type_checking_imports_match_lazy_imports():
    nodes = ast.parse((ROOT / "__init__.py").read_text(encoding="utf-8")).body
    (block,) = (node for node in nodes if isinstance(node, ast.If))
    seen = {alias.asname: node.module for node in block.body for alias in node.names}
    modules = {name: f"skpath.{module}" for name, module in skpath._MODULE_BY_NAME.items()}
    assert seen == modules | dict.fromkeys(skpath._SUBMODULES, "skpath")


def test_unknown_name_raises_attribute_error():
    assert not hasattr(skpath, "RandomForest")


def test_heavy_libraries_are_imported_lazily():
    script = """
import sys
def print_imported():
    print(*(name for name in ("torch", "sklearn", "matplotlib") if name in sys.modules))
import skpath
print_imported()
skpath.icdo, skpath.read_reports
print_imported()
skpath.metrics, skpath.datasets, skpath.SVMClassifier, skpath.Pipeline, skpath.GridSearchCV
print_imported()
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.splitlines() == ["", "", "sklearn"]
