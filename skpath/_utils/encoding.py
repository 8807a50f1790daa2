"""Decode the bytes of a user's file."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from skpath.exceptions import InputError

UNDECODABLE_MESSAGE = "it cannot be decoded; pass its character encoding in {parameter}."

# With more single-byte candidates, short Western text such as "5 µm" is misread.
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be cp1252 gb18030 cp932"
_SAMPLE_SIZE = 2**20


def check_encoding(encoding: str | None) -> None:
    """Raise `InputError` unless `encoding` is None or the name of a text encoding."""
    try:
        "a".encode("utf-8" if encoding is None else encoding)
    except LookupError, TypeError, ValueError:
        raise InputError(
            f'{{parameter}} must be a character encoding, such as "cp1252"; got {encoding!r}.',
            parameter="encoding",
        ) from None


def detect_encoding(data: bytes) -> str:
    """Return the encoding of `data`: UTF-8, UTF-16, Windows-1252, GB18030 or Shift JIS."""
    import chardet

    result = chardet.detect(data, include_encodings=_ENCODINGS.split(), max_bytes=len(data) + 1)
    return result["encoding"] or "utf-8"


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """Decode `data` without its byte-order mark. `encoding` is detected if it is None."""
    try:
        return data.decode(encoding or detect_encoding(data)).removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(UNDECODABLE_MESSAGE, parameter="encoding") from None


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """Open a file of any size after its byte-order mark, with its line endings unchanged."""
    try:
        with path.open(
            encoding=encoding or detect_encoding(_read_sample(path)), newline=""
        ) as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except UnicodeError:
        raise InputError(UNDECODABLE_MESSAGE, parameter="encoding") from None


def _read_sample(path: Path) -> bytes:
    """Return the first block that is not ASCII, or else the first block."""
    with path.open("rb") as file:
        for block in iter(partial(file.read, _SAMPLE_SIZE), b""):
            if not block.isascii():
                return block + file.read(4)  # The block may end inside its only such character.
        file.seek(0)
        return file.read(_SAMPLE_SIZE)
