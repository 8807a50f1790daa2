"""Convert between an object and its state, as its class's schema declares."""

from collections.abc import Collection
from pkgutil import resolve_name
from typing import Any

from sklearn import config_context

from skpath._persistence.declarations import ClassSchema, State
from skpath._persistence.schema import CLASSES, CONVERTERS, find_subject
from skpath._persistence.searches import convert_search
from skpath.exceptions import ModelFileError

# The private attributes that scikit-learn may set on any estimator.
_SKLEARN_STORED = {
    "metadata_requests": "_metadata_request",
    "output_config": "_sklearn_output_config",
}
_SKLEARN_TRANSIENT = {
    "_callback_fit_ctx",
    "_parent_callback_ctx",
    "_skl_callbacks",
    "_skl_callbacks_to_teardown",
}
_ROUTED_METHODS = (
    "fit",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "transform",
    "inverse_transform",
    "score",
    "split",
)


def find_class_name(cls: type, location: str) -> str:
    """Return the name under which `cls` is stored. `location` is the attribute that holds it."""
    for name, schema in CLASSES.items():
        # The names are compared first, so that no other class's package is imported.
        path = schema.import_path
        if path.endswith(f":{cls.__name__}") and resolve_name(path) is cls:
            return name
    if cls.__module__.startswith("skpath."):
        raise ModelFileError(
            f"the {cls.__name__} in {location} has no schema. Export it from its package, and add "
            f"a ClassSchema in skpath/_persistence/schema/{find_subject(cls)}.py."
        )
    raise ModelFileError(
        f"the {cls.__name__} in {location} is not supported. A model file holds only skpath's "
        "estimators and plain data, so that loading it runs no code. Replace that object, "
        "save only the part that is skpath's, or use pickle."
    )


def extract_state(instance: Any, class_name: str) -> State:
    """Return the values to store. Raise `ModelFileError` if they differ from the schema."""
    schema = CLASSES[class_name]
    names = _get_stored_names(schema)
    transient = _SKLEARN_TRANSIENT.union(schema.get_names("transient").values())
    attributes = {name: value for name, value in vars(instance).items() if name not in transient}
    state = {key: attributes[name] for key, name in names.items() if name in attributes}
    unknown = [name for name in attributes if name not in names.values()]
    missing = [names[key] for key in _find_missing_keys(schema, state)]
    if unknown or missing:
        subject = find_subject(type(instance))
        raise ModelFileError(
            f"{class_name} has {_format_mismatch('attributes', unknown, missing)}. If the class "
            f"has changed, declare that in skpath/_persistence/schema/{subject}.py, and its value "
            f"for format 1 in skpath/_persistence/migrations/{subject}.py. Otherwise delete any "
            "attribute that you set yourself, or fit the estimator again."
        )
    converters = schema.get_converters()
    state |= {key: convert(state[key]) for key, convert in converters.items() if key in state}
    if "metadata_requests" in state:
        state["metadata_requests"] = {
            method: requests
            for method in _ROUTED_METHODS
            if (requests := getattr(state["metadata_requests"], method).requests)
        }
    if "param_grid" in state:
        state = convert_search(state, CONVERTERS)
    return schema.before_save(state) if schema.before_save else state


def build_object(class_name: str, state: State) -> Any:
    """Undo `extract_state`. Raise `ModelFileError` if `state` differs from the schema."""
    if (schema := CLASSES.get(class_name)) is None:
        raise ModelFileError(
            f"it contains the unknown class {class_name!r}. If a newer release wrote it, upgrade "
            "skpath."
        )
    names = _get_stored_names(schema)
    unknown, missing = [key for key in state if key not in names], _find_missing_keys(schema, state)
    if unknown or missing:
        raise ModelFileError(
            f"its {class_name} has {_format_mismatch('keys', unknown, missing)}. If a newer "
            "release wrote it, upgrade skpath."
        )
    state = schema.before_load(state) if schema.before_load else dict(state)
    arguments = {name: state.pop(key) for key, name in schema.get_names("parameters").items()}
    instance = resolve_name(schema.import_path)(**arguments)
    requests = state.pop("metadata_requests", {})
    for key, value in state.items():
        vars(instance)[names[key]] = value  # also on a frozen dataclass
    _restore_requests(instance, requests)
    if schema.after_load:
        schema.after_load(instance)
    return instance


def _get_stored_names(schema: ClassSchema) -> dict[str, str]:
    return schema.get_names("parameters", "fitted", "optional") | _SKLEARN_STORED


def _find_missing_keys(schema: ClassSchema, keys: Collection[str]) -> list[str]:
    is_fitted = any(key in keys for key in schema.get_names("fitted", "optional"))
    required = schema.get_names("parameters") | (schema.get_names("fitted") if is_fitted else {})
    return [key for key in required if key not in keys]


def _format_mismatch(noun: str, unknown: list[str], missing: list[str]) -> str:
    groups = {"unknown": unknown, "missing": missing}
    return " and ".join(f"the {label} {noun} {names}" for label, names in groups.items() if names)


def _restore_requests(instance: Any, requests: dict[str, dict[str, Any]]) -> None:
    if unknown := [method for method in requests if method not in _ROUTED_METHODS]:
        raise ModelFileError(f"it contains metadata requests for the unknown methods {unknown}.")
    with config_context(enable_metadata_routing=True):
        for method, aliases in requests.items():
            getattr(instance, f"set_{method}_request")(**aliases)
