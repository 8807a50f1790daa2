"""Choose the encoding in which a feed is split into messages."""

import codecs


def get_stream_encoding(head: bytes) -> str:
    """Return an encoding in which the ASCII syntax of a file that starts with `head` is legible."""
    return "utf_16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf_8"
