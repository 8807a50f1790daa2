"""Encode a model as JSON and arrays."""

import math
from collections.abc import Collection
from pkgutil import resolve_name
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from skpath._persistence.objects import extract_state, find_class_name
from skpath._persistence.schema import CLASSES
from skpath.exceptions import ModelFileError

_MIN_TABLE_LENGTH = 16  # a shorter list is smaller inline than as a tensor


class Encoder:
    """Encodes values, and collects the `objects`, `arrays` and `strings` that they refer to.

    None, booleans, integers, finite floats, strings and lists are JSON's own. Any other value
    becomes ``{kind: content}``.

    Attributes
    ----------
    objects : list of dict
        The class name and attributes of each object. An object refers only to earlier ones.
    arrays : dict of str to ndarray
        The tensors, by name.
    strings : dict of str to int
        The string pool: the index of each string that occurs in a long list of strings.
    """

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: dict[str, np.ndarray] = {}
        self.strings: dict[str, int] = {}
        self._instances: list[Any] = []
        self._string_tables: dict[tuple[str, ...], dict[str, Any]] = {}
        self._user_classes: dict[str, type] = {}

    def encode_value(self, value: Any, location: str) -> Any:
        """Encode one value. `location` names the attribute that holds it, for errors."""
        cls = type(value)
        if value is None or cls in (bool, int, str):
            return value
        if cls is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if cls is list:
            return self._encode_items(value, location)
        if cls in (tuple, set, frozenset):
            items = value if cls is tuple else sorted(value, key=repr)
            return {cls.__name__: self._encode_items(items, location)}
        if cls is range:
            return {"range": [value.start, value.stop, value.step]}
        if isinstance(value, dict):
            keys = self._encode_items(value, location)
            return {"dict": [keys, self.encode_value(_compress_ids([*value.values()]), location)]}
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            return {"scalar": [value.dtype.str, self.encode_value(value.item(), location)]}
        if cls is np.ndarray and value.dtype.kind in "biufUO":
            return self._encode_array(value, location)
        if cls is np.ma.MaskedArray:  # masked elements are uninitialized memory
            mask = np.ma.getmaskarray(value)
            data = np.where(mask, np.zeros_like(value.data), value.data)
            return {"masked": self._encode_items([data, mask], location)}
        if cls is csr_matrix:
            components = value.data, value.indices, value.indptr, value.shape
            return {"csr": self._encode_items(components, location)}
        if cls is np.random.RandomState and "key" in value.get_state(legacy=False)["state"]:
            return {"random_state": self.encode_value(value.get_state(), location)}
        if isinstance(value, type) and issubclass(value, resolve_name("torch.nn:Module")):
            return {"user_class": self._register_user_class(value)}
        return {"object": self._register_object(value, location)}

    def _encode_items(self, items: Collection[Any], location: str) -> Any:
        if len(items) >= _MIN_TABLE_LENGTH and set(map(type, items)) == {str}:
            return self._encode_string_table(tuple(items), location)
        return [self.encode_value(item, location) for item in items]

    def _encode_string_table(self, table: tuple[str, ...], location: str) -> dict[str, Any]:
        """Encode indices into the string pool. Equal tables share one tensor."""
        if (node := self._string_tables.get(table)) is None:
            indices = [self.strings.setdefault(string, len(self.strings)) for string in table]
            node = {"strings": self._encode_array(np.array(indices, np.int32), location)}
            self._string_tables[table] = node
        return node

    def _encode_array(self, array: np.ndarray, location: str) -> dict[str, Any]:
        if array.dtype.kind in "UO":
            cells = self._encode_items(array.ravel().tolist(), location)
            return {"cells": [array.dtype.str, list(array.shape), cells]}
        # safetensors writes an array's buffer unchanged, and reads it in C order.
        is_fortran, name = array.flags.fnc, str(len(self.arrays))
        self.arrays[name] = np.asarray(array.T if is_fortran else array, order="C")
        return {"transposed" if is_fortran else "array": name}

    def _register_user_class(self, cls: type) -> str:
        """Return the name without its module, which is often `__main__` when a model is fitted."""
        if self._user_classes.setdefault(cls.__name__, cls) is not cls:
            raise ModelFileError(
                f"it contains two different module classes named {cls.__name__!r}. Rename one."
            )
        return cls.__name__

    def _register_object(self, instance: Any, location: str) -> int:
        class_name = find_class_name(type(instance), location)
        deduplicate = CLASSES[class_name].deduplicate
        for index, other in enumerate(self._instances):
            if other is instance or (
                deduplicate and type(other) is type(instance) and other == instance
            ):
                return index
        attributes = {
            key: self.encode_value(value, f"{class_name}.{key}")
            for key, value in extract_state(instance, class_name).items()
        }
        self._instances.append(instance)
        self.objects.append({"class": class_name, "attributes": attributes})
        return len(self.objects) - 1


def _compress_ids(values: list[Any]) -> list[Any] | range:
    """Replace consecutive integers, such as the IDs of a vocabulary, by their range."""
    if len(values) >= _MIN_TABLE_LENGTH and set(map(type, values)) == {int}:
        ids = range(values[0], values[0] + len(values))
        if values == list(ids):
            return ids
    return values
