"""Extract the text of a document: plain text, HTML, RTF, PDF or an SDC form."""

import base64
import importlib
import io
import logging
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from skpath._utils import decode_text
from skpath.exceptions import InputError
from skpath.io._html import convert_html_to_text
from skpath.io._xml import iter_xml_events

MAX_PDF_PAGES = 500
MAX_PDF_CONTENT_SIZE = 16_000_000

_MISSING_EXTRA = 'RTF and PDF files need the "documents" extra: pip install "skpath[documents]".'
_DAMAGED_STREAM = "the PDF has a damaged stream, so its text is incomplete."
_ZLIB_HEADER_SIZE = 2
_PDF_LIMITS = dict.fromkeys(
    (
        f"{name}_maximum_output_length"
        for name in ("zlib", "lzw", "run_length", "brotli", "ascii85", "array_based_stream")
    ),
    MAX_PDF_CONTENT_SIZE,
)
_RTF_BRACE = re.compile(r"\\.|([{}])", re.DOTALL)


class NoTextError(InputError):
    """A valid document has no text, or a page of it is only an image."""


def convert_document(data: bytes, media_type: str, encoding: str | None = None) -> str:
    """Return the text of `data`. `media_type` is a MIME type or a file extension."""
    media_type = media_type.lower()
    if "pdf" in media_type:
        return _convert_pdf_to_text(data)
    if "rtf" in media_type:
        return convert_rtf_to_text(decode_text(data, encoding))
    if "htm" in media_type:
        return convert_html_to_text(decode_text(data, encoding))
    if media_type.endswith("xml"):
        return _convert_sdc_form_to_text(data)
    if not re.search("te?xt|plain", media_type):
        raise InputError("an attachment is not text, HTML, RTF, PDF or an SDC form.")
    if "\0" in (text := decode_text(data, encoding)):
        raise InputError("it holds binary data, not text.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def convert_attachment(base64_pieces: Sequence[str], content_type: str) -> str:
    """Return the text of a base64 attachment, whose pieces are encoded together or separately."""
    encoded = "".join("".join(base64_pieces).split())
    try:
        runs = re.findall("[^=]+=*", encoded)
        data = b"".join(base64.b64decode(run, validate=True) for run in runs)
    except ValueError:
        raise InputError("an attachment is not valid base64.") from None
    return convert_document(data, content_type.partition(";")[0].strip())


def convert_rtf_to_text(markup: str) -> str:
    """Return the text of the RTF document `markup`."""
    striprtf = _import_extra("striprtf.striprtf")
    markup = markup.lstrip()
    if not markup.startswith("{\\rtf"):
        raise InputError("it is not RTF.")
    braces = _RTF_BRACE.findall(striprtf.remove_pict_groups(markup))
    if braces.count("{") != braces.count("}"):
        raise InputError("the RTF is truncated or damaged: its braces are unbalanced.")
    try:
        return str(striprtf.rtf_to_text(markup, errors="replace")).strip()
    except ValueError, LookupError:
        raise InputError("the RTF has an invalid character or code page.") from None


def _import_extra(module_name: str) -> ModuleType:
    try:
        return importlib.import_module(module_name)
    except ImportError:
        raise ImportError(_MISSING_EXTRA) from None


def _convert_pdf_to_text(data: bytes) -> str:
    pypdf = _import_extra("pypdf")
    try:
        with _capture_pdf_log() as log, pypdf.apply_configuration(**_PDF_LIMITS):
            texts = list(_iter_page_texts(pypdf, data))
    except InputError, MemoryError:
        raise
    except pypdf.errors.DependencyError:
        raise ImportError(_MISSING_EXTRA) from None
    except pypdf.errors.FileNotDecryptedError:
        raise InputError("the PDF needs a password.") from None
    except pypdf.errors.LimitReachedError:
        raise InputError("the PDF exceeds a limit on nesting or decompressed size.") from None
    except Exception:  # pypdf raises many built-in types, whose messages may quote the content.
        raise InputError("the PDF is truncated or damaged.") from None
    if log.has_damaged_stream:
        raise InputError(_DAMAGED_STREAM)
    return "\n".join(texts).strip()


def _iter_page_texts(pypdf: ModuleType, data: bytes) -> Iterator[str]:
    pages = pypdf.PdfReader(io.BytesIO(data)).pages
    if len(pages) > MAX_PDF_PAGES:
        raise InputError(f"the PDF exceeds the limit of {MAX_PDF_PAGES} pages.")
    content_size = 0
    for page in pages:
        contents = page.get_contents()
        content_size += 0 if contents is None else len(contents.get_data())
        if content_size > MAX_PDF_CONTENT_SIZE:
            raise InputError(
                f"the PDF exceeds the limit of {MAX_PDF_CONTENT_SIZE:,} bytes of page content."
            )
    seen_ids: set[int] = set()
    for page_number, page in enumerate(pages, 1):
        if any(_is_truncated(pypdf, stream) for stream in _iter_content_streams(page, seen_ids)):
            raise InputError(_DAMAGED_STREAM)
        text = page.extract_text()
        if not text.strip() and len(page.images):
            raise NoTextError(f"page {page_number} of the PDF is an image with no text; run OCR.")
        yield text


def _iter_content_streams(node: Any, seen_ids: set[int]) -> Iterator[Any]:
    """Yield the content streams of a page or form, and its forms. Each is yielded once."""

    def get_entry(dictionary: Any, key: str) -> Any:
        value = dictionary.get(key) if isinstance(dictionary, dict) else None
        return value.get_object() if value is not None else None

    contents = get_entry(node, "/Contents")
    objects = get_entry(get_entry(node, "/Resources"), "/XObject")
    references = list(contents) if isinstance(contents, list) else [contents]
    for reference in references + (list(objects.values()) if isinstance(objects, dict) else []):
        stream = None if reference is None else reference.get_object()
        is_content = isinstance(stream, dict) and get_entry(stream, "/Subtype") != "/Image"
        if is_content and id(stream) not in seen_ids:
            seen_ids.add(id(stream))
            yield stream
            yield from _iter_content_streams(stream, seen_ids)


def _is_truncated(pypdf: ModuleType, stream: Any) -> bool:
    """Return whether compressed data lacks its last block. pypdf silently returns what precedes."""
    filters = stream["/Filter"] if "/Filter" in stream else []
    *outer_filters, inner_filter = (filters if isinstance(filters, list) else [filters]) or [None]
    if inner_filter != "/FlateDecode":
        return False
    outer = pypdf.generic.DecodedStreamObject()
    outer.set_data(pypdf.generic.StreamObject.get_data(stream))
    outer[pypdf.generic.NameObject("/Filter")] = pypdf.generic.ArrayObject(outer_filters)
    data = pypdf.filters.decode_stream_data(outer)
    # Raw deflate ignores the checksum, which some writers omit.
    decompressor = zlib.decompressobj(-zlib.MAX_WBITS)
    decompressor.decompress(data[_ZLIB_HEADER_SIZE:], MAX_PDF_CONTENT_SIZE)
    return bool(data.strip()) and not decompressor.eof


class _PdfLogHandler(logging.Handler):
    has_damaged_stream = False

    def emit(self, record: logging.LogRecord) -> None:
        self.has_damaged_stream |= record.name == "pypdf.filters"


@contextmanager
def _capture_pdf_log() -> Iterator[_PdfLogHandler]:
    """Intercept pypdf's warnings: they may quote the document, and alone report skipped data."""
    logger, handler = logging.getLogger("pypdf"), _PdfLogHandler()
    level, propagate = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.WARNING)
    logger.propagate = False
    try:
        yield handler
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


def _convert_sdc_form_to_text(data: bytes) -> str:
    """Return a line for each answer of an IHE Structured Data Capture form (a CAP checklist).

    The form lists every possible answer, so only selected items and typed responses are read.
    """
    lines: list[str] = []
    titles: list[str] = []  # Of the open Question and ListItem elements.
    response_depth, is_form = None, False
    for element in iter_xml_events(io.BytesIO(data)):
        is_form |= element.name == "FormDesign"
        if element.name == "Response":
            response_depth = element.depth if element.is_start else None
        elif element.name in ("Question", "ListItem"):
            if not element.is_start:
                titles.pop()
                continue
            titles.append(element.attributes.get("title", ""))
            if element.attributes.get("selected") in ("true", "1"):
                lines.append(": ".join(filter(None, titles[-2:])))
        elif element.is_start and response_depth is not None and element.attributes.get("val"):
            lines.append(": ".join(filter(None, [*titles[-1:], element.attributes["val"]])))
    if not is_form:
        raise InputError("an XML attachment is not an SDC form.")
    return "\n".join(lines)
