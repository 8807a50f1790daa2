"""Convert HTML to the text that a browser displays."""

import re
from html.parser import HTMLParser

_HIDDEN_TAGS = frozenset({"script", "style", "title", "template", "xml"})
_CELL_TAGS = frozenset({"td", "th"})
_BLOCK_TAGS = frozenset({
    "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details",
    "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3",
    "h4", "h5", "h6", "header", "hr", "legend", "li", "main", "nav", "ol", "p", "pre", "section",
    "summary", "table", "tr", "ul",
})  # fmt: skip
_WHITESPACE = re.compile(r"\s+")


def convert_html_to_text(markup: str) -> str:
    """Return the text of `markup`, with a line for each block and table row.

    Character references are decoded; scripts, styles and comments are dropped. No tree is built,
    so the time is linear at any nesting depth.
    """
    parser = _TextParser()
    parser.feed(markup)
    parser.close()
    return "\n".join(line.rstrip() for line in "".join(parser.pieces).split("\n")).strip()


class _TextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces = ["\n"]
        self._hidden_tag: str | None = None
        self._is_preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _HIDDEN_TAGS:
            self._hidden_tag = self._hidden_tag or tag
        elif tag == "br":
            self.pieces.append("\n")
        elif tag in _CELL_TAGS:
            self._append_separator(" ")
        elif tag in _BLOCK_TAGS:
            self._append_separator("\n")
            self._is_preformatted |= tag == "pre"
            self._hidden_tag = None if tag == "body" else self._hidden_tag

    def handle_endtag(self, tag: str) -> None:
        if tag == self._hidden_tag:
            self._hidden_tag = None
        elif tag in _BLOCK_TAGS:
            self._append_separator("\n")
            self._is_preformatted &= tag != "pre"

    def handle_data(self, data: str) -> None:
        if self._hidden_tag:
            return
        if not self._is_preformatted:
            data = _WHITESPACE.sub(" ", data)
            data = data.lstrip() if self.pieces[-1][-1].isspace() else data
        if data:
            self.pieces.append(data)

    def unknown_decl(self, data: str) -> None:
        if data.startswith("CDATA["):
            self.handle_data(data.removeprefix("CDATA["))

    def _append_separator(self, separator: str) -> None:
        if not self.pieces[-1].endswith(("\n", separator)):
            self.pieces.append(separator)
