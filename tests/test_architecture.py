"""The import rules of docs/architecture.md, checked on every module's syntax tree."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import skpath

ROOT = Path(skpath.__file__).parent
LAYERS = [
    {"_utils", "exceptions"},
    {"icdo", "nn"},
    {"_validation"},
    {"_text", "metrics", "io"},
    {"base", "_backend", "datasets"},
    {"feature_extraction", "_meta"},
    {"linear_model", "neural_network", "terminology"},
    {"pipeline", "model_selection", "ensemble", "context", "autocoding", "inspection", "registry"},
    {"reranking"},
    {"presets", "_persistence"},
    {"plot", "_review"},
    {"_cli", "__main__"},
]
LAYER_INDICES = {package: index for index, layer in enumerate(LAYERS) for package in layer}
TORCH_PACKAGES = {"nn", "_backend", "neural_network", "context"}
META_ESTIMATOR_PACKAGES = {"reranking", "ensemble", "context", "autocoding", "inspection"}
# Documented methods of NamedTuple and of torch's sparse tensors, and os._exit.
PUBLIC_UNDERSCORE_NAMES = {"_replace", "_asdict", "_fields", "_indices", "_values", "_exit"}
MODULES = [path.relative_to(ROOT) for path in sorted(ROOT.rglob("*.py"))]
MODULES.remove(Path("__init__.py"))

parametrize_modules = pytest.mark.parametrize("module", MODULES, ids=str)


def get_package(module):
    return module.parts[0].removesuffix(".py")


def walk_module(module):
    return ast.walk(ast.parse((ROOT / module).read_text(encoding="utf-8")))


def iter_imports(module):
    """Yield each imported name as a list. A name of `skpath` itself stands for its package."""
    for node in walk_module(module):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            for alias in node.names:
                package = node.module == "skpath" and skpath._MODULE_BY_NAME.get(alias.name)
                yield [*node.module.split("."), package or alias.name]


def iter_cross_package_imports(module):
    for library, *path in iter_imports(module):
        if library == "skpath" and path and path[0] not in ("__version__", get_package(module)):
            yield path


@parametrize_modules
def test_imports_point_to_lower_layers(module):
    for package, *_ in iter_cross_package_imports(module):
        assert LAYER_INDICES[package] <= LAYER_INDICES[get_package(module)], package


def test_package_graph_is_acyclic():
    graph = {package: set() for package in LAYER_INDICES}
    for module in MODULES:
        graph[get_package(module)] |= {path[0] for path in iter_cross_package_imports(module)}
    assert set(TopologicalSorter(graph).static_order()) == set(map(get_package, MODULES))


@parametrize_modules
def test_other_packages_are_imported_through_init(module):
    for package, *names in iter_cross_package_imports(module):
        assert len(names) <= 1, names
        for name in names:
            assert not name.startswith("_"), name
            assert not (ROOT / package / f"{name}.py").exists(), name


@parametrize_modules
def test_private_attributes_belong_to_own_package(module):
    """Outside `self` and `super()`, a private attribute must be defined in the same package."""
    used_names = {
        node.attr
        for node in walk_module(module)
        if isinstance(node, ast.Attribute)
        and node.attr.startswith("_")
        and not node.attr.startswith("__")
        and ast.unparse(node.value) not in ("self", "cls", "super()")
    } - PUBLIC_UNDERSCORE_NAMES
    siblings = [other for other in MODULES if used_names and other.parts[0] == module.parts[0]]
    for node in (node for sibling in siblings for node in walk_module(sibling)):
        if isinstance(getattr(node, "ctx", None), ast.Store) or isinstance(node, ast.FunctionDef):
            used_names -= {getattr(node, field, None) for field in ("id", "attr", "name")}
    assert not used_names


@parametrize_modules
def test_third_party_imports_are_confined(module):
    package = get_package(module)
    for library, *path in iter_imports(module):
        assert library != "torch" or package in TORCH_PACKAGES
        assert library != "skorch" or module == Path("_backend/skorch_net.py")
        assert library not in ("sklearn", "pandas") or package != "nn"
        assert library != "sklearn" or not any(name.startswith("_") for name in path), path


def test_skorch_is_not_imported_before_fit():
    script = "import sys, skpath; skpath.make_coder(); print('skorch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize(
    "module", [path for path in MODULES if get_package(path) in META_ESTIMATOR_PACKAGES], ids=str
)
def test_meta_estimators_do_not_probe_subestimators(module):
    for node in walk_module(module):
        name = isinstance(node, ast.Call) and getattr(node.func, "id", None)
        if name == "isinstance":
            assert "Classifier" not in ast.unparse(node.args[1]), ast.unparse(node)
        elif name in ("hasattr", "vars") or (name == "getattr" and len(node.args) == 3):
            assert ast.unparse(node.args[0]) == "self", ast.unparse(node)
