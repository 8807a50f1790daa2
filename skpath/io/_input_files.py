"""List the files of an input, identify their formats, and read all but the tables."""

import csv
import gzip
import io
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Buffer, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from skpath._utils import decode_text, normalize_column_name
from skpath.exceptions import InputError
from skpath.io._documents import NoTextError, convert_document
from skpath.io._encoding import get_stream_encoding
from skpath.io._fhir import read_fhir
from skpath.io._hl7 import read_hl7
from skpath.io._naaccr_xml import read_naaccr_xml
from skpath.io._records import MAX_RECORD_SIZE, Report, compute_digest
from skpath.io._tables import READERS

type InputPath = str | os.PathLike[str]

MAX_EXPANSION_RATIO = 500
TABLE_FORMAT = "table"

_MIN_EXPANSION_LIMIT = 10_000_000
_HEAD_SIZE = 16_384
_HEADER_ROWS = 30
_TABLE_DELIMITERS = ",;\t|"
_COMPRESSED_SUFFIXES = (".gz", ".zip")
_SYSTEM_FILE = re.compile(r"\..*|~\$.*|thumbs\.db|desktop\.ini|__macosx", re.IGNORECASE | re.DOTALL)
_SIGNATURES = {
    "hl7": r"(?:MSH|FHS|BHS)[^\w\s]{3}",
    "pdf": "%PDF-",
    "rtf": r"\{\\rtf",
    "html": r"(?i:(?:<\?xml[^>]*>\s*)?(?:<!doctype html|<html))",
    "xml": r"<\?xml|<(?:\w+:)?NaaccrData",
    "json": r'\{\s*"',
    "tagged": r"\*\*PROTECTED\[begin\]",
}
_SUFFIX_FORMATS = {f".{name}": name for name in ("hl7", "pdf", "rtf", "html", "xml", "json")} | {
    ".htm": "html",
    ".xhtml": "html",
    ".txt": "text",
    ".text": "text",
}
_COLUMN_NAME = re.compile(r"\w[\w #/()-]{0,59}|")


class InputFile(NamedTuple):
    """A file to read. `name` is its path under the named directory, numbered if it repeats."""

    path: Path
    name: str


def list_input_files(paths: Iterable[InputPath]) -> list[InputFile]:
    """Return each file of `paths` once, with the files under each directory in name order."""
    files: dict[str, InputFile] = {}
    name_counts: Counter[str] = Counter()
    for path in paths:
        root = Path(path).expanduser()
        if not root.exists():
            raise FileNotFoundError(f"Cannot read {path}: there is no such file or directory.")
        found = _iter_directory(root, root) if root.is_dir() else [InputFile(root, root.name)]
        for file in found:
            if (real_path := os.path.realpath(file.path)) not in files:
                name_counts[file.name] += 1
                suffix = f" ({name_counts[file.name]})" if name_counts[file.name] > 1 else ""
                files[real_path] = InputFile(file.path, file.name + suffix)
    return list(files.values())


def build_file_error(file: InputFile, cause: str) -> Report:
    """Return the error record of an unreadable file, identified by its first bytes."""
    head = b""
    if file.path.is_file():
        with suppress(OSError), file.path.open("rb") as stream:
            head = stream.read(_HEAD_SIZE)
    return Report().to_error(cause, head)


def _iter_directory(directory: Path, root: Path) -> Iterator[InputFile]:
    """Yield the files under `directory`, and each subdirectory that cannot be entered."""
    for path in sorted(directory.iterdir()):
        if _SYSTEM_FILE.fullmatch(path.name):
            continue
        if path.is_dir() and not path.is_symlink() and os.access(path, os.R_OK):
            yield from _iter_directory(path, root)
        else:
            yield InputFile(path, path.relative_to(root).as_posix())


def identify_format(path: Path, text_keys: set[str]) -> str:
    """Return the format of the file, from its first characters or else from its extension."""
    if not path.is_file():
        raise InputError("it is not a regular file.")
    suffix = path.suffix.lower()
    if suffix in READERS and suffix != ".txt":
        return TABLE_FORMAT
    with _open_decompressed(path) as stream:
        data = stream.read(_HEAD_SIZE)
    head = data.decode(get_stream_encoding(data), "replace").lstrip("\ufeff")
    for name, signature in _SIGNATURES.items():
        if re.match(rf"\s*{signature}", head):
            return name
    if is_compressed := suffix in _COMPRESSED_SUFFIXES:
        suffix = Path(path.stem).suffix.lower()
    if re.search(r"[\r\n\x0b]MSH\|\^~", head) and _SUFFIX_FORMATS.get(suffix, "text") == "text":
        return "hl7"
    if suffix in READERS and (suffix != ".txt" or _is_delimited_table(head, text_keys)):
        if is_compressed:
            raise InputError("it is a compressed table; decompress it.")
        return TABLE_FORMAT
    if suffix not in _SUFFIX_FORMATS:
        suffixes = ", ".join(READERS | _SUFFIX_FORMATS)
        raise InputError(f"its format is unknown; name a file that ends in {suffixes}.")
    return _SUFFIX_FORMATS[suffix]


def _is_delimited_table(head: str, text_keys: set[str]) -> bool:
    """Return whether `head` has a header that names the text column, or any regular header."""
    lines = head.replace("\0", "").splitlines()[:_HEADER_ROWS]
    for delimiter in _TABLE_DELIMITERS:
        rows = [row for row in csv.reader(lines, delimiter=delimiter) if row]
        for index, row in enumerate(rows):
            # In prose, a lone "TEXT" below the first line is a heading.
            if (len(row) > 1 or index == 0) and text_keys & {*map(normalize_column_name, row)}:
                return True
        is_regular = len(rows) > 1 and len(rows[0]) > 1 and len(rows[0]) == len(rows[1])
        if is_regular and all(map(_COLUMN_NAME.fullmatch, rows[0])):
            return True
    return False


def read_feed_file(
    file: InputFile, file_format: str, encoding: str | None
) -> Iterator[list[Report]]:
    """Yield the parts of each report in a file that is not a table."""
    with _open_decompressed(file.path) as stream:
        if file_format == "tagged":
            raise InputError("it is a SEER tagged-text export; export it as CSV or NAACCR XML.")
        if file_format == "hl7":
            yield from read_hl7(stream, encoding)
        elif file_format == "xml":
            yield from read_naaccr_xml(stream)
        elif len(data := stream.read(MAX_RECORD_SIZE + 1)) > MAX_RECORD_SIZE:
            raise InputError(f"it exceeds the limit of {MAX_RECORD_SIZE:,} bytes.")
        elif file_format == "json":
            yield from read_fhir(decode_text(data, encoding))
        else:
            yield [_read_document(data, file.name, file_format, encoding)]


def _read_document(data: bytes, name: str, file_format: str, encoding: str | None) -> Report:
    try:
        text = convert_document(data, file_format, encoding)
    except NoTextError as error:
        return Report().to_error(str(error), data)
    if not text.strip():
        return Report().to_error("the document has no text.", data)
    # A sender may reuse a file name, so the name alone does not identify a report.
    return Report(text, number=f"{name}#{compute_digest(text)[:12]}")


@contextmanager
def _open_decompressed(path: Path) -> Iterator[io.BufferedReader]:
    """Open a file, a gzip file, or the only file in a ZIP archive."""
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        is_gzip = file.peek(2).startswith(b"\x1f\x8b")
        if not is_gzip and path.suffix.lower() != ".zip":
            yield file
            return
        try:
            stream = gzip.GzipFile(fileobj=file) if is_gzip else _open_zip_member(file)
            stack.enter_context(stream)
            limit = max(MAX_EXPANSION_RATIO * path.stat().st_size, _MIN_EXPANSION_LIMIT)
            yield io.BufferedReader(_LimitedReader(stream, limit))
        except gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError:
            raise InputError("the compressed data is truncated or damaged.") from None


def _open_zip_member(file: IO[bytes]) -> IO[bytes]:
    try:
        archive = zipfile.ZipFile(file)
        members = [
            member
            for member in archive.infolist()
            if not (member.is_dir() or _SYSTEM_FILE.fullmatch(Path(member.filename).name))
        ]
        if len(members) != 1:
            raise InputError(f"the archive holds {len(members)} files, not one; extract them.")
        return archive.open(members[0])
    except RuntimeError, UnicodeError:
        raise InputError("the archive is encrypted or of an unsupported kind.") from None


class _LimitedReader(io.RawIOBase):
    """A stream that raises `InputError` once it has produced more than `limit` bytes."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile, limit: int) -> None:
        self._stream, self._remaining_size = stream, limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        data = self._stream.read(len(view))
        self._remaining_size -= len(data)
        if self._remaining_size < 0:
            raise InputError(f"it expands past the limit of {MAX_EXPANSION_RATIO} times its size.")
        view[: len(data)] = data
        return len(data)
