"""Translate the names inside a `StoredModule`: its kind, its params and its weights."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from skpath._persistence.declarations import Migration, ModuleSchema, State, parse_names
from skpath.exceptions import ModelFileError

# An index in a container, or a parameter of one of torch's own layers.
_TORCH_NAME = re.compile(r"\d+|(?:weight|bias)(?:_[ih]h_l\d+(?:_reverse)?)?")
_SAVE_ERROR = (
    "the {section} of the module {kind!r} contain {name!r}, which its schema does not declare. "
    "Add it in skpath/_persistence/schema/nn.py."
)
_LOAD_ERROR = "the {section} of the module {kind!r} contain the unknown key {name!r}."


def encode_module(schemas: Mapping[str, ModuleSchema], state: State) -> State:
    """Replace the names that the code uses by stored keys."""
    for stored_kind, schema in schemas.items():
        if schema.kind == state["kind"]:
            return _translate_state(schema, state, is_saving=True) | {"kind": stored_kind}
    raise ModelFileError(
        f"the module {state['kind']!r} has no schema. Add one in skpath/_persistence/schema/nn.py."
    )


def decode_module(schemas: Mapping[str, ModuleSchema], state: State) -> State:
    """Replace stored keys by the names that the code uses."""
    if (schema := schemas.get(state["kind"])) is None:
        raise ModelFileError(f"it contains the unknown module {state['kind']!r}.")
    return _translate_state(schema, state, is_saving=False) | {"kind": schema.kind}


def migrate_module(migrations: Mapping[str, Migration], state: State) -> State:
    """Convert a module from format 1.

    `Migration.renamed` applies to the params and to each component of the weights' names. The
    other steps apply to the params.
    """
    migration = migrations.get(state["kind"], Migration())

    def rename(name: str) -> str:
        return migration.renamed.get(name, name)

    return state | {
        "kind": migration.new_name or state["kind"],
        "params": migration.migrate_state(_translate_params(state["params"], rename, ())),
        "weights": _translate_weights(state["weights"], rename, ()),
    }


def check_module(module: Any) -> None:
    """Build a loaded module once, so that a missing parameter or weight fails in `load`."""
    from skpath._backend import resolve_device  # imports torch

    try:
        module.build(resolve_device("cpu", fitting=False))
    except (RuntimeError, TypeError) as error:
        cause = " ".join(str(error).split())
        raise ModelFileError(f"the module {module.kind!r} cannot be built: {cause}") from None


def _translate_state(schema: ModuleSchema, state: State, is_saving: bool) -> State:
    params = _translate_section(schema, state, "params", is_saving)
    weights = _translate_section(schema, state, "weights", is_saving)
    return state | {"params": params, "weights": weights}


def _translate_section(schema: ModuleSchema, state: State, section: str, is_saving: bool) -> State:
    names, opaque = parse_names(getattr(schema, section)), schema.opaque.split()
    if is_saving:
        opaque = [names[key] for key in opaque if key in names]
        names = {name: key for key, name in names.items()}

    def rename(name: str) -> str:
        if name in names:
            return names[name]
        if section == "weights" and _TORCH_NAME.fullmatch(name):
            return name
        message = _SAVE_ERROR if is_saving else _LOAD_ERROR
        raise ModelFileError(message.format(section=section, kind=state["kind"], name=name))

    translate = _translate_weights if section == "weights" else _translate_params
    return translate(state[section], rename, opaque)


def _translate_params(
    params: State, rename: Callable[[str], str], opaque: Collection[str]
) -> State:
    translated = {}
    for name, value in params.items():
        is_nested = isinstance(value, dict) and name not in opaque
        translated[rename(name)] = _translate_params(value, rename, opaque) if is_nested else value
    return translated


def _translate_weights(
    weights: State, rename: Callable[[str], str], opaque: Collection[str]
) -> State:
    def translate_path(path: str) -> str:
        name, separator, suffix = path.partition(".")
        if suffix and name not in opaque:
            suffix = translate_path(suffix)
        return rename(name) + separator + suffix

    return {translate_path(path): array for path, array in weights.items()}
