"""Parse untrusted XML as a stream of events, within fixed limits."""

from collections.abc import Iterator
from typing import IO, NamedTuple
from xml.parsers import expat

from skpath.exceptions import InputError
from skpath.io._records import MAX_DEPTH, MAX_RECORD_SIZE

_CHUNK_SIZE = 262_144


class Element(NamedTuple):
    """An element's start or end. At the end, `text` is the text after its last child."""

    is_start: bool
    namespace: str
    name: str
    attributes: dict[str, str]
    text: str
    depth: int
    line_number: int


def iter_xml_events(stream: IO[bytes]) -> Iterator[Element]:
    """Yield the start and the end of each element.

    A DOCTYPE raises `InputError`, so no entity is ever declared, expanded or fetched.
    """
    parser = expat.ParserCreate(namespace_separator=" ")
    events: list[Element] = []
    stack: list[Element] = []
    texts: list[str] = []

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        if len(stack) >= MAX_DEPTH:
            raise InputError(f"the XML exceeds the nesting limit of {MAX_DEPTH} levels.")
        namespace, _, name = tag.rpartition(" ")
        line_number = parser.CurrentLineNumber
        stack.append(Element(True, namespace, name, attributes, "", len(stack), line_number))
        events.append(stack[-1])
        texts.clear()

    def end_element(tag: str) -> None:
        events.append(stack.pop()._replace(is_start=False, text="".join(texts)))
        texts.clear()

    def reject_doctype(*declaration: object) -> None:
        raise InputError("the XML has a DOCTYPE declaration, which is not allowed.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start_element, end_element
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = texts.append, reject_doctype
    pending_size, is_final = 0, False
    while not is_final:
        chunk = stream.read(_CHUNK_SIZE)
        is_final, cause = not chunk, None
        try:
            parser.Parse(chunk, is_final)
        except InputError as error:
            cause = str(error)
        except expat.ExpatError as error:
            cause = f"the XML is malformed ({expat.ErrorString(error.code)})."
        except LookupError, ValueError:
            cause = "the XML declares an unsupported encoding; use UTF-8."
        pending_size = 0 if events else pending_size + len(chunk)
        if pending_size > MAX_RECORD_SIZE:
            cause = f"an XML value exceeds the limit of {MAX_RECORD_SIZE:,} bytes."
        yield from events
        events.clear()
        if cause:
            raise InputError(f"line {parser.CurrentLineNumber}: {cause}")
