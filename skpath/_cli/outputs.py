"""Check that an output replaces neither an input nor a file of another kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from safetensors import SafetensorError, safe_open

from skpath.exceptions import InputError
from skpath.io import iter_table

_HEAD_SIZE = 4096
_PAGE_SUFFIXES = (".html", ".htm")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")


@dataclass(frozen=True)
class OutputKind:
    """A kind of file that a command writes. Without `suffixes`, any name is valid."""

    description: str
    is_instance: Callable[[Path], bool]
    suffixes: tuple[str, ...] = ()


def check_outputs(
    outputs: Sequence[tuple[Path | None, OutputKind]], inputs: Sequence[Path]
) -> None:
    """Raise `InputError` unless each of `outputs` that has a path may be written."""
    other_paths = list(inputs)
    for path, kind in outputs:
        if path is not None:
            for other_path in other_paths:
                _check_is_distinct(path, other_path)
            _check_kind(path, kind)
            other_paths.append(path)


def _check_is_distinct(output: Path, other_path: Path) -> None:
    target, other = (path.expanduser().resolve() for path in (output, other_path))
    if target == other or (target.exists() and other.exists() and target.samefile(other)):
        raise InputError(f"Writing {output} would replace {other_path}; name another file.")
    if other.is_dir() and any(p.exists() and p.samefile(other) for p in target.parents):
        raise InputError(
            f"Cannot write {output} inside {other_path}, where it would be read as a report; "
            "name a file in another directory."
        )


def _check_kind(output: Path, kind: OutputKind) -> None:
    if kind.suffixes and output.suffix.lower() not in kind.suffixes:
        suffixes = ", ".join(kind.suffixes)
        raise InputError(f"Cannot write {output}: name a file that ends in {suffixes}.")
    path = output.expanduser()
    if not path.resolve().parent.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"Cannot write {output}: name a file in a directory that exists.")
    if path.exists() and path.stat().st_size and not kind.is_instance(path):
        raise InputError(
            f"{output} exists and is not {kind.description}, so it is not replaced. Name another "
            "file, or delete it."
        )


def _is_model(path: Path) -> bool:
    try:
        with safe_open(path, framework="numpy") as tensors:
            return "skpath" in (tensors.metadata() or {})
    except SafetensorError:
        return False


def _has_marker(path: Path, marker: bytes) -> bool:
    with path.open("rb") as file:
        return marker in file.read(_HEAD_SIZE)


def _read_header(path: Path) -> set[str]:
    try:
        return set(next(iter_table(path)))
    except InputError:
        return set()


def _is_codes_table(path: Path) -> bool:
    header = _read_header(path)
    has_task = any({f"{name}_auto", f"{name}_reason"} <= header for name in header)
    return has_task and "auto" in header and "text" not in header


def _is_tumors_file(path: Path) -> bool:
    if path.suffix.lower() == ".xml":
        return _has_marker(path, b"urn:skpath:provenance")
    return {"report_count", "status", "status_reason"} <= _read_header(path)


MODEL = OutputKind("a model", _is_model)
CODES = OutputKind("a file of codes", _is_codes_table, _TABLE_SUFFIXES)
TUMORS = OutputKind("a result of `skpath finalize`", _is_tumors_file, (".xml", *_TABLE_SUFFIXES))
TUMOR_TABLE = OutputKind(TUMORS.description, _is_tumors_file, _TABLE_SUFFIXES)
REVIEW_PAGE = OutputKind(
    "a review page", partial(_has_marker, marker=b"<title>skpath review"), _PAGE_SUFFIXES
)
MONITOR_PAGE = OutputKind(
    "a monitoring page", partial(_has_marker, marker=b'content="skpath monitor"'), _PAGE_SUFFIXES
)
