"""Convert a report to the bytes that the scanner reads, and map their positions back."""

import html
import re
import unicodedata
from functools import lru_cache
from html.entities import html5

import numpy as np
from anyascii import anyascii

# Kana and Han, which are written without spaces. The scanner makes each character a token.
_UNSPACED = "\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
_NON_ASCII = re.compile(rf"[^\x00-\x7f{_UNSPACED}](?:(?<=[\uff66-\uff9d])[\uff9e\uff9f])?")
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_LINE_BREAKS = ("\x85", "\u2028", "\u2029")

_ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});"
_HL7_ESCAPE = r"\\(?:X(?:[0-9a-fA-F]{2})++|\.(?:br|sp|in|ti|sk|ce|fi|nf) ?[+-]?[0-9]*+|[EFHNRST])\\"
_ESCAPE = re.compile(f"{_ENTITY}|{_HL7_ESCAPE}")
_HL7_REPLACEMENTS = {
    **{"E": "\\", "F": "|", "R": "~", "S": "^", "T": "&", "H": "", "N": ""},
    **dict.fromkeys([".br", ".sp", ".ce"], "\n"),
}

# An escaped "<" or quote is text. Until markup is removed, it is a byte that UTF-8 never uses.
_ESCAPED_DELIMITERS = str.maketrans("<>\"'", "\udcf8\udcf9\udcfa\udcfb")
_RESTORED_DELIMITERS = bytes.maketrans(b"\xf8\xf9\xfa\xfb", b"<>\"'")
_LOWER_CASE = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZ\r\v\f\t", b"abcdefghijklmnopqrstuvwxyz\n\n\n "
)

_NAME = r"[a-z_][\w:.-]*+"
_VALUE = r"""(?:"[^"<]*+"|'[^'<]*+'|(?:[^\s<>"'/]|/(?!>))++)"""
_FLAG = r"(?:nowrap|noshade|compact|hidden|checked|selected|disabled|readonly|border)\b"
_ATTRIBUTES = rf"(?:\s++(?:{_NAME}\s*+=\s*+{_VALUE}|{_FLAG}))*+\s*+"
_IDENTIFIER = r"(?:registry|patient|tumor|record|document|display|_){1,4}(?:id|number){1,2}"
# No part reads past the next opening of its own kind, so unclosed markup takes linear time.
_MARKUP = re.compile(
    rf"<(?:(?P<id>{_IDENTIFIER}){_ATTRIBUTES}>[^<]*+</(?P=id)>"  # step 1: an element with an ID
    rf"|(?P<code>style|script){_ATTRIBUTES}>(?:[^<]++|<(?!/?(?P=code)))*+</(?P=code)\s*+>"
    r"|!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->|!doctype[^<>]*+>|!\[(?:if|endif)[^<>]*+>"
    rf"|[/?]?(?P<tag>{_NAME}){_ATTRIBUTES}[/?]?>"  # step 2: a tag, which "<5 mm and >" is not
    r"|!\[cdata\[(?P<cdata>[^<]*?)\]\]>)".encode()
)
_BLOCK_TAGS = frozenset(b"br p div tr li hr h1 h2 h3 h4 h5 h6 title pre".split())


def normalize_text(text: str) -> bytes:
    """Return lower-case UTF-8, ASCII except for kana and Han, with markup replaced by spaces."""
    if not text.isascii():
        text = _NON_ASCII.sub(_transliterate, text)
    has_escapes = "&" in text or "\\" in text
    if has_escapes:
        text = _ESCAPE.sub(_unescape, text)
    data = text.encode(errors="surrogateescape").translate(_LOWER_CASE)
    if b"<" in data:
        data = _MARKUP.sub(_blank_markup, data)
    return data.translate(_RESTORED_DELIMITERS) if has_escapes else data


def map_to_source(text: str, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Convert spans of ``normalize_text(text)`` to spans of `text`."""
    if text.isascii() and not _ESCAPE.search(text):
        return starts, ends
    sources = np.arange(len(text))[:, None] + [0, 1]  # the source span of each character
    for pattern, replace in ((_NON_ASCII, _transliterate), (_ESCAPE, _unescape)):
        widths = np.ones(len(text), dtype=np.int64)
        for match in pattern.finditer(text):
            start, end = match.span()
            widths[start:end], sources[start, 1] = 0, sources[end - 1, 1]
            widths[start] = len(replace(match))
        text, sources = pattern.sub(replace, text), np.repeat(sources, widths, axis=0)
    data = np.frombuffer(text.encode(errors="surrogateescape"), np.uint8)
    character_indices = np.cumsum(data & 0xC0 != 0x80) - 1  # 0x80 marks a continuation byte
    return sources[character_indices[starts], 0], sources[character_indices[ends - 1], 1]


def _transliterate(match: re.Match[str]) -> str:
    return _transliterate_character(match[0])


@lru_cache(maxsize=4096)
def _transliterate_character(character: str) -> str:
    if character in _LINE_BREAKS:
        return "\n"
    composed = unicodedata.normalize("NFKC", character)  # half-width kana, compatibility Han
    return composed if _UNSPACED_CHARACTER.fullmatch(composed) else anyascii(character)


def _unescape(match: re.Match[str]) -> str:
    escape, body = match[0], match[0][1:-1]
    if escape[0] == "&":
        decoded = html.unescape(escape) if body[0] == "#" else html5.get(escape[1:], escape)
    elif body[0] == "X":
        data = bytes.fromhex(body[1:])
        decoded = data.decode("utf-8" if len(data) > 1 else "latin-1", "replace")
    else:
        decoded = _HL7_REPLACEMENTS.get(body[:3], " ")
    return _NON_ASCII.sub(_transliterate, decoded).translate(_ESCAPED_DELIMITERS)


def _blank_markup(match: re.Match[bytes]) -> bytes:
    """Return a replacement of the same length, so that no later position changes."""
    if match["tag"] in _BLOCK_TAGS:
        return b"\n".rjust(len(match[0]))
    return ((match["cdata"] or b"") + b"   ").rjust(len(match[0]))
