"""The bytes of a model file: a safetensors file with a format number and a checksum."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from skpath import __version__
from skpath._utils import write_atomically
from skpath.exceptions import ModelFileError

FORMAT = 2
PARSE_ERRORS = (AttributeError, IndexError, KeyError, RecursionError, TypeError, ValueError)

_SIGNATURE = b'{"__metadata__":{"skpath":'
_SIGNATURE_OFFSET = 8  # the first bytes are the header's length


@dataclass(repr=False)
class Contents:
    """An encoded model. `model` is its root node, and the others are as in `Encoder`."""

    model: Any
    objects: list[dict[str, Any]]
    arrays: dict[str, np.ndarray]
    strings: list[str] = field(default_factory=list)
    format: int = FORMAT


def write_contents(contents: Contents, path: str | os.PathLike[str]) -> None:
    """Write a model file atomically. Only names and shapes go in the header, which is limited."""
    header = _dump_json({"format": contents.format, "version": __version__})
    documents = {
        "manifest": {"model": contents.model, "objects": contents.objects},
        "strings": contents.strings,
    }
    arrays = contents.arrays | {
        name: np.frombuffer(_dump_json(document).encode(), np.uint8)
        for name, document in documents.items()
    }
    arrays["checksum"] = _compute_checksum(header, arrays)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(safetensors.numpy.save(arrays, {"skpath": header}))


def read_contents(path: Path) -> Contents:
    """Read and verify a model file of any format up to `FORMAT`."""
    if not path.is_file():
        raise ModelFileError("there is no such file.")
    with path.open("rb") as file:
        file.seek(_SIGNATURE_OFFSET)
        if file.read(len(_SIGNATURE)) != _SIGNATURE:
            raise ModelFileError(
                "it is not a skpath model file. Name one that skpath.save or skpath train wrote; "
                "pickles are never opened."
            )
    try:
        with safe_open(path, framework="numpy") as tensors:
            header, names = tensors.metadata()["skpath"], tensors.keys()
            metadata = json.loads(header)
            # A newer format may have other tensors and another checksum.
            if metadata["format"] > FORMAT:
                raise ModelFileError(
                    f"it has format {metadata['format']}, and skpath {__version__} reads formats "
                    f"up to {FORMAT}. Upgrade skpath."
                )
            arrays = {name: tensors.get_tensor(name) for name in names}
        if np.array_equal(arrays.pop("checksum"), _compute_checksum(header, arrays)):
            return _parse_contents(metadata, arrays)
    except ModelFileError:
        raise
    except (SafetensorError, *PARSE_ERRORS):
        pass
    raise ModelFileError("it is cut off or damaged. Copy it again, or save the model again.")


def _parse_contents(metadata: dict[str, Any], arrays: dict[str, np.ndarray]) -> Contents:
    if metadata["format"] == 1:
        return Contents(metadata["model"], metadata["objects"], arrays, format=1)
    manifest, strings = (json.loads(arrays.pop(name).tobytes()) for name in ("manifest", "strings"))
    return Contents(manifest["model"], manifest["objects"], arrays, strings, metadata["format"])


def _dump_json(document: object) -> str:
    return json.dumps(document, separators=(",", ":"))


def _compute_checksum(header: str, arrays: dict[str, np.ndarray]) -> np.ndarray:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return np.frombuffer(digest.digest(), dtype=np.uint8)
