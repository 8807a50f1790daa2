"""The records with which `schema` and `migrations` describe each class."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

type State = dict[str, Any]
"""The values of one object, by stored key."""

NOT_SAVED = "<not saved with the model: set it again>"
"""Replaces a parameter that only `fit` reads. A new fit raises on it, so it cannot go unnoticed."""


def parse_names(declaration: str) -> dict[str, str]:
    """Map the stored keys of a declaration to their names in the code.

    Entries are separated by whitespace. Each is ``key``, or ``key=name`` where the two differ.

    Examples
    --------
    >>> parse_names("salt source_digests=sources")
    {'salt': 'salt', 'source_digests': 'sources'}
    """
    entries = (entry.partition("=") for entry in declaration.split())
    return {key: name or key for key, _, name in entries}


@dataclass(frozen=True)
class ClassSchema:
    """The attributes of a class that a model file stores. Names are read by `parse_names`.

    Attributes
    ----------
    import_path : str
        ``package:Class``, imported on demand. Empty in a schema that is only used as `base`.
    parameters : str
        The constructor's parameters, or a dataclass's fields. All are always present.
    fitted : str
        The attributes that `fit` sets. Either all are present or none is.
    optional : str
        The attributes that only some fits set.
    transient : str
        The attributes that are never stored, such as lazily built caches.
    converters : dict of str to callable
        For each key, a function that returns the value to store. It removes paths, row indices
        and other libraries' objects, and is also applied to that parameter in a search's grid.
    base : ClassSchema, optional
        The schema of a base class, whose names and converters are inherited.
    deduplicate : bool
        Store equal instances once. The class must be immutable.
    before_save, before_load : callable, optional
        Convert a state to its stored form, and back.
    after_load : callable, optional
        Receives the loaded object, to validate it or to restore a transient attribute.
    """

    import_path: str = ""
    parameters: str = ""
    _: KW_ONLY
    fitted: str = ""
    optional: str = ""
    transient: str = ""
    converters: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    base: ClassSchema | None = None
    deduplicate: bool = False
    before_save: Callable[[State], State] | None = None
    before_load: Callable[[State], State] | None = None
    after_load: Callable[[Any], None] | None = None

    def get_names(
        self, *groups: Literal["parameters", "fitted", "optional", "transient"]
    ) -> dict[str, str]:
        """Map the stored keys of `groups` to attribute names, inherited ones included."""
        inherited = self.base.get_names(*groups) if self.base else {}
        return inherited | parse_names(" ".join(getattr(self, group) for group in groups))

    def get_converters(self) -> dict[str, Callable[[Any], Any]]:
        """Return `converters`, inherited ones included."""
        return {**(self.base.get_converters() if self.base else {}), **self.converters}


@dataclass(frozen=True)
class ModuleSchema:
    """The names inside one kind of `StoredModule`. Names are read by `parse_names`.

    Attributes
    ----------
    kind : str
        The value of ``StoredModule.kind``.
    params : str
        The constructor's arguments, and the keys of any dict among them.
    weights : str
        The components of the dotted names in ``state_dict()``. Indices and the parameter names of
        torch's own layers need no entry.
    opaque : str
        The keys among `params` and `weights` whose nested names are stored unchanged, because
        the user or another library chooses them.
    """

    kind: str
    _: KW_ONLY
    params: str
    weights: str
    opaque: str = ""


@dataclass(frozen=True, kw_only=True)
class Migration:
    """The conversion of one class from format 1. The steps run in the order of the attributes.

    Attributes
    ----------
    base : Migration, optional
        The migration of a base class.
    new_name : str, optional
        The class's name in the schema, if it is not its name in format 1.
    renamed : dict of str to str
        Maps keys of format 1 to stored keys.
    added : dict of str to object
        The value of each key that format 1 lacks, or a function that computes it from the state.
        It must reproduce the old behavior, so it may differ from the default. A key with a
        trailing underscore is added to fitted objects only.
    convert : callable, optional
        Returns the state after any other change. Nested objects are already migrated and built.
    removed : str
        The keys that are no longer stored, separated by whitespace.
    """

    base: Migration | None = None
    new_name: str | None = None
    renamed: Mapping[str, str] = field(default_factory=dict)
    added: Mapping[str, Any] = field(default_factory=dict)
    convert: Callable[[State], State] | None = None
    removed: str = ""

    def migrate_state(self, state: State) -> State:
        """Return the current form of a state that was read from format 1."""
        is_fitted = any(key.endswith("_") for key in state)
        if self.base:
            state = self.base.migrate_state(state)
        state = {self.renamed.get(key, key): value for key, value in state.items()}
        for key, value in self.added.items():
            if is_fitted or not key.endswith("_"):
                state[key] = value(state) if callable(value) else deepcopy(value)
        if self.convert:
            state = self.convert(state)
        return {key: value for key, value in state.items() if key not in self.removed.split()}
