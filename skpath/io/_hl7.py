"""Split a stream of HL7 v2 messages into messages and segments, and check their framing."""

import io
import re
from collections.abc import Iterator
from typing import IO

from skpath._utils import UNDECODABLE_MESSAGE, decode_text
from skpath.exceptions import InputError
from skpath.io._encoding import get_stream_encoding
from skpath.io._hl7_escapes import Delimiters
from skpath.io._hl7_message import Segment, get_field, parse_message
from skpath.io._records import ERROR_KIND, MAX_RECORD_SIZE, Report

_CHUNK_SIZE = 1_000_000
# The standard header also counts inside a line, where concatenating files puts it.
_MESSAGE_START = re.compile(r"MSH(?:\|\^~\\&|(?<=[\r\n\x0b\x1c\ufeff>]MSH)(?:\||[^\w\s]{4}))")
_MESSAGE_START_LENGTH = 9
_FRAMING_CHARACTERS = "\x0b\x1c\x1a\ufeff\0"
_BATCH_SEGMENT = re.compile(r"(?:FHS|BHS|BTS|FTS)(?:[^\w\s]|$)")
_SEGMENT_NAMES = frozenset({
    "MSH", "SFT", "UAC", "ARV", "PID", "PD1", "PRT", "NK1", "PV1", "PV2", "GT1", "IN1", "IN2",
    "IN3", "AL1", "DG1", "EVN", "ROL", "ORC", "OBR", "TQ1", "TQ2", "CTD", "TXA", "OBX", "NTE",
    "FT1", "CTI", "SPM", "SAC", "TCD", "SID", "DSC", "ADD", "OH1", "OH2", "OH3", "OH4", "GSP",
    "GSR", "GSC",
})  # fmt: skip
_TEXT_FIELDS = {"OBX": 5, "NTE": 3}
_CHARACTER_SETS = {"UNICODE UTF-8": "utf-8", "UTF-8": "utf-8", "8859/1": "cp1252"} | {
    f"8859/{part}": f"iso8859-{part}" for part in (2, 3, 4, 5, 6, 7, 8, 9, 15)
}


def read_hl7(stream: io.BufferedReader, encoding: str | None) -> Iterator[list[Report]]:
    """Yield the parts of each report in `stream`, and an error record for each broken message."""
    stream_encoding = encoding or get_stream_encoding(stream.peek(2))
    try:
        with io.TextIOWrapper(stream, stream_encoding, "surrogateescape", newline="") as text:
            yield from _iter_reports(text, encoding)
    except UnicodeError:
        raise InputError(UNDECODABLE_MESSAGE, parameter="encoding") from None


def _iter_reports(stream: IO[str], encoding: str | None) -> Iterator[list[Report]]:
    message_count, batch_start, is_batch_open, is_empty = 0, 0, False, True
    for content in _split_messages(stream):
        is_message = content.startswith("MSH")
        message_count += is_message
        position = f"message {message_count}"
        if len(content) > MAX_RECORD_SIZE:
            is_empty = False
            cause = f"{position}: it exceeds the limit of {MAX_RECORD_SIZE:,} characters."
            yield [Report().to_error(cause, content)]
            continue
        lines, batch_lines = _split_lines(content)
        is_empty &= not (lines or batch_lines)
        if is_message:
            for parts in _read_message(lines, content, encoding):
                yield [_prefix_position(part, position) for part in parts]
        elif lines:
            yield [Report().to_error("before message 1: the lines have no MSH segment.", content)]
        for line in batch_lines:
            if line.startswith("BTS"):
                declared = line[4:].partition(line[3:4] or "|")[0].strip()
                actual = message_count - batch_start
                if re.fullmatch("[0-9]{1,9}", declared) and int(declared) != actual:
                    cause = (
                        f"BTS-1 declares {int(declared)} message(s), but the batch has {actual}."
                    )
                    yield [Report().to_error(f"after {position}: {cause}", content)]
            if line.startswith(("BHS", "BTS")):
                batch_start, is_batch_open = message_count, line.startswith("BHS")
    if is_batch_open:
        cause = f"after message {message_count}: the batch is truncated; it has no BTS segment."
        yield [Report().to_error(cause)]
    if is_empty:
        yield [Report().to_error("the file is empty; its transfer may have failed.")]


def _split_messages(stream: IO[str]) -> Iterator[str]:
    """Yield the text before the first message, then each message, truncated past the limit."""
    buffer = "\n"
    while chunk := stream.read(_CHUNK_SIZE):
        search_start = max(len(buffer) - _MESSAGE_START_LENGTH, 1)
        buffer += chunk
        start = 0
        for match in _MESSAGE_START.finditer(buffer, search_start):
            yield buffer[start : match.start()]
            start = match.start()
        buffer = buffer[start:]
        if len(buffer) > MAX_RECORD_SIZE + _CHUNK_SIZE:
            buffer = buffer[: MAX_RECORD_SIZE + 1] + buffer[-2 * _MESSAGE_START_LENGTH :]
    yield buffer


def _split_lines(content: str) -> tuple[list[str], list[str]]:
    """Return the non-blank lines of a message, and the batch segments that follow it."""
    content = content.replace("<CR>", "\r").replace("\n", "\r")
    stripped = [line.strip(_FRAMING_CHARACTERS) for line in content.split("\r")]
    lines = [line for line in stripped if line and not line.isspace()]
    end = len(lines)
    while end and _BATCH_SEGMENT.match(lines[end - 1]):
        end -= 1
    return lines[:end], lines[end:]


def _read_message(lines: list[str], content: str, encoding: str | None) -> Iterator[list[Report]]:
    try:
        header = lines[0].split(_parse_delimiters(lines[0]).field)
        declared = _CHARACTER_SETS.get(get_field(header, 17))
        if _has_undecoded_bytes(content):
            if encoding:
                raise InputError(UNDECODABLE_MESSAGE, parameter="encoding")
            data = "\n".join(lines).encode(errors="surrogateescape")
            lines = decode_text(data, declared).split("\n")
        delimiters = _parse_delimiters(lines[0])
    except InputError as error:
        yield [Report().to_error(str(error), content)]
        return
    segments, stray_lines = _split_segments(lines, delimiters)
    cause = None
    if _continues_message(stray_lines, delimiters):
        cause = f"segment {len(segments) + 1} has no valid segment name."
    elif _is_truncated(segments, content):
        cause = f"it is truncated in segment {len(segments)}."
    for parts in parse_message(segments, delimiters, encoding or declared):
        if cause or parts[0].kind == ERROR_KIND:
            parts = [parts[0].to_error(cause or str(parts[0].read_error), content)]
        yield parts
    if stray_lines and not cause:
        cause = f"the {len(stray_lines)} line(s) after it have no valid MSH segment."
        yield [Report().to_error(cause, content)]


def _has_undecoded_bytes(content: str) -> bool:
    try:
        content.encode()
    except UnicodeEncodeError:
        return True
    return False


def _prefix_position(part: Report, position: str) -> Report:
    return part._replace(read_error=f"{position}: {part.read_error}") if part.read_error else part


def _parse_delimiters(header: str) -> Delimiters:
    characters = header[3:8]
    if header[:3] != "MSH" or len(set(characters)) < 5 or re.search(r"[\w\s]", characters):
        raise InputError("MSH-1 and MSH-2 do not hold five distinct delimiters.")
    return Delimiters(*characters)


def _split_segments(lines: list[str], delimiters: Delimiters) -> tuple[list[Segment], list[str]]:
    """Split `lines` into fields up to the first invalid line. Return the remaining lines too."""
    segments: list[Segment] = []
    continuations: dict[tuple[int, int], list[str]] = {}
    stray_lines: list[str] = []
    for index, line in enumerate(lines):
        fields = line.split(delimiters.field)
        name = fields[0] = fields[0].lstrip()
        if len(fields) > 1 and name == "ADD":
            first, *others = fields[1:]
        elif len(fields) > 1 and (name in _SEGMENT_NAMES or (name[:1] == "Z" and len(name) == 3)):
            segments.append(fields)
            continue
        elif _TEXT_FIELDS.get(segments[-1][0]) == len(segments[-1]) - 1 and not _is_header(line):
            # The sender left a line break in the text unescaped.
            first, *others = f"\n{line}".split(delimiters.field)
        else:
            stray_lines = lines[index:]
            break
        continuations.setdefault((len(segments) - 1, len(segments[-1]) - 1), []).append(first)
        segments[-1] += others
    for (segment_index, field_index), pieces in continuations.items():
        segments[segment_index][field_index] += "".join(pieces)
    return segments, stray_lines


def _is_header(line: str) -> bool:
    return "^~\\&" in line


def _continues_message(stray_lines: list[str], delimiters: Delimiters) -> bool:
    """Return whether `stray_lines` hold segments of the message before them."""
    for line in stray_lines:
        if _is_header(line) or line.startswith(f"PID{delimiters.field}"):
            return False
        if delimiters.field in line:
            return True
    return False


def _is_truncated(segments: list[Segment], content: str) -> bool:
    """Return whether the last segment is an OBX that ends before the status its sender writes."""
    last = segments[-1]
    if last[0] != "OBX" or len(last) > 11:
        return False
    if earlier := [segment for segment in segments[:-1] if segment[0] == "OBX"]:
        return all(len(segment) > 11 for segment in earlier)
    has_status = any(segment[0] == "OBR" and get_field(segment, 25) for segment in segments)
    return has_status and not content.endswith(("\r", "\n", "\x1c", "\x0b", "<CR>"))
