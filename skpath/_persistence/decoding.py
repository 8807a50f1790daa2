"""Rebuild a model from JSON and arrays. Nothing is imported from a name in the file."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from skpath._persistence.container import Contents
from skpath._persistence.migrations import migrate_object
from skpath._persistence.objects import build_object
from skpath.exceptions import ModelFileError


def decode_model(contents: Contents, allowed_classes: Mapping[str, type]) -> Any:
    """Undo `Encoder`. A user's class is looked up by name in `allowed_classes` only."""
    instances: list[Any] = []
    decoders: dict[str, Callable[[Any], Any]] = {
        "tuple": tuple,
        "set": set,
        "frozenset": frozenset,
        "float": float,
        "range": lambda bounds: range(*bounds),
        "dict": lambda keys_and_values: dict(zip(*keys_and_values, strict=True)),
        "strings": lambda indices: [contents.strings[index] for index in indices.tolist()],
        "scalar": lambda pair: _decode_cells(pair[0], [], [pair[1]])[()],
        "cells": lambda arguments: _decode_cells(*arguments),
        "array": lambda name: contents.arrays[name],
        "transposed": lambda name: contents.arrays[name].T,
        "masked": lambda arguments: np.ma.MaskedArray(*arguments),
        "csr": lambda arguments: _decode_csr(*arguments),
        "random_state": _decode_random_state,
        "user_class": lambda name: _get_allowed_class(name, allowed_classes),
        "object": lambda index: instances[index],
    }

    def decode_node(node: Any) -> Any:
        if isinstance(node, list):
            return [decode_node(item) for item in node]
        if isinstance(node, dict):
            ((kind, content),) = node.items()
            return decoders[kind](decode_node(content))
        return node

    for entry in contents.objects:
        class_name = entry["class"]
        state = {key: decode_node(node) for key, node in entry["attributes"].items()}
        if contents.format == 1:
            class_name, state = migrate_object(class_name, state)
        instances.append(build_object(class_name, state))
    return decode_node(contents.model)


def _get_allowed_class(name: str, allowed_classes: Mapping[str, type]) -> type:
    if name not in allowed_classes:
        raise ModelFileError(
            f"it needs the torch module class {name!r}, which is not in allowed_classes. A model "
            "file holds no code: import that class, and call "
            f"load(path, allowed_classes=[{name}]).",
            parameter="allowed_classes",
        )
    return allowed_classes[name]


def _decode_cells(dtype: str, shape: list[int], cells: list[Any]) -> np.ndarray:
    return np.fromiter(cells, dtype=object, count=len(cells)).astype(dtype).reshape(shape)


def _decode_csr(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, shape: tuple[int, int]
) -> csr_matrix:
    matrix = csr_matrix((data, indices, indptr), shape=shape)
    matrix.check_format()
    return matrix


def _decode_random_state(state: Any) -> np.random.RandomState:
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator
