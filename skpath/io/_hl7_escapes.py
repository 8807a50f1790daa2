"""Decode the escape sequences of HL7 v2 text."""

import re
from functools import lru_cache
from typing import NamedTuple

from skpath._utils import detect_encoding


class Delimiters(NamedTuple):
    """The characters of MSH-1 and MSH-2, in their order."""

    field: str = "|"
    component: str = "^"
    repetition: str = "~"
    escape: str = "\\"
    subcomponent: str = "&"


DEFAULT_DELIMITERS = Delimiters()


def unescape_hl7(
    text: str, delimiters: Delimiters = DEFAULT_DELIMITERS, encoding: str | None = None
) -> str:
    """Decode `text` in one pass. An escape character that starts no sequence is kept.

    `encoding` is that of the bytes in hexadecimal sequences, detected if it is None.
    """
    if delimiters.escape not in text:
        return text
    # Most texts have only fixed sequences, which need no callback for each match.
    pieces, replacements = text.split(delimiters.escape), _get_replacements(delimiters)
    if len(pieces) % 2 and replacements.keys() >= {*pieces[1::2]}:
        pieces[1::2] = map(replacements.__getitem__, pieces[1::2])
        return "".join(pieces)

    def decode_sequence(match: re.Match[str]) -> str:
        code = match[1]
        if code in replacements:
            return replacements[code]
        if code[0] == "X":
            return _decode_hexadecimal(code.replace(delimiters.escape, ""), encoding)
        if code.startswith((".sp", ".ce")):
            return "\n"
        return " " if code.startswith(".sk") else ""

    return _compile_pattern(delimiters.escape).sub(decode_sequence, text)


@lru_cache(maxsize=8)
def _get_replacements(delimiters: Delimiters) -> dict[str, str]:
    return dict(zip("FSRET", delimiters, strict=True)) | {".br": "\n", "X0A": "\n", "X0D": "\r"}


@lru_cache(maxsize=256)
def _decode_hexadecimal(code: str, encoding: str | None) -> str:
    data = bytes.fromhex(code.replace("X", ""))
    return data.decode("ascii" if data.isascii() else encoding or detect_encoding(data), "replace")


@lru_cache(maxsize=8)
def _compile_pattern(escape_character: str) -> re.Pattern[str]:
    escape = re.escape(escape_character)
    hexadecimal = "X(?:[0-9A-Fa-f]{2})++"
    # Adjacent hexadecimal sequences match together, since one character may span them.
    return re.compile(
        rf"{escape}([FSRETHN]|{hexadecimal}(?:{escape}{escape}{hexadecimal}(?={escape}))*+"
        rf"|\.(?:br|ce|fi|nf|(?:sp|sk|in|ti) ?[+-]?\d{{0,3}})|[CM](?:[0-9A-Fa-f]{{2}}){{2,3}})"
        rf"{escape}"
    )
