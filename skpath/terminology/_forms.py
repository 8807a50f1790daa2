"""Find the negation that symbols express: a form's empty boxes, and a count such as "0/3"."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from skpath.terminology._flags import Assertion
from skpath.terminology._vocabulary import Tokens

_EMPTY_BOX = r"\[[ _]{0,3}\]|\([ _]{0,3}\)|[\u2610\u25a1]|(?<!\w)_{2,5}(?!\w)"
_TICKED_BOX = r"\[ ?[xX*\u2713] ?\]|\( ?[xX\u2713] ?\)|[\u2611\u2612\u25a0]|_[xX]_{1,3}"
_BOX = re.compile(f"{_TICKED_BOX}|(?P<empty>{_EMPTY_BOX})")
_TICK = re.compile(_TICKED_BOX)
_LINE = re.compile(r"[^\r\n]+")
_ZERO_COUNT = re.compile(r"0(?<![\w./(,-]0) ?/ ?\d{1,3} [^\W\d][^\n.,;:()-]{0,60}")
_TRAILING_ZERO_COUNT = re.compile(r"\(0 ?(?:/|of) ?\d{1,3}\)")
_METASTASIS_LABEL = re.compile(r"metasta\w+(?: +\w+){0,3}[ :]*\Z", re.IGNORECASE)
_MAX_LABEL_LENGTH = 60
# A colon without a value, before the end of the text or before another field that is not indented.
_EMPTY_VALUE = re.compile(r":[ \t_.-]*+(?:\s*+\Z|[\r\n]++(?=\w[^\r\n:]{0,60}:))")
_FIELD_LABEL = re.compile(r"(?:^|(?<=[.;] ))[\w' -]+\Z", re.MULTILINE)


def apply_symbolic_negation(texts: Sequence[str], tokens: Tokens, assertions: np.ndarray) -> None:
    """Negate unticked options and the subjects of zero counts. An empty field is uncertain."""
    for row, text in enumerate(texts):
        negated = [match.span() for match in _ZERO_COUNT.finditer(text)]
        negated += _iter_label_spans(text, _METASTASIS_LABEL, _TRAILING_ZERO_COUNT)
        # Without any tick, empty brackets are usually redacted text.
        if _TICK.search(text):
            negated += _iter_unticked_spans(text)
        empty = list(_iter_label_spans(text, _FIELD_LABEL, _EMPTY_VALUE))
        for spans, assertion in ((negated, Assertion.NEGATED), (empty, Assertion.UNCERTAIN)):
            if spans:
                first, last = tokens.offsets[row : row + 2]
                for start, end in first + tokens.starts[first:last].searchsorted(spans):
                    assertions[start:end] = assertions[start:end].clip(min=int(assertion))


def _iter_label_spans(
    text: str, label_pattern: re.Pattern[str], value_pattern: re.Pattern[str]
) -> Iterator[tuple[int, int]]:
    """Yield each match of `label_pattern` that ends where a match of `value_pattern` starts."""
    for value in value_pattern.finditer(text):
        end = value.start()
        if label := label_pattern.search(text, max(end - _MAX_LABEL_LENGTH, 0), end):
            yield label.span()


def _iter_unticked_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the label of each empty box. Labels precede their boxes if a box ends the line."""
    for line in _LINE.finditer(text):
        boxes = list(_BOX.finditer(text, *line.span()))
        starts = [line.start(), *(box.end() for box in boxes)]
        ends = [*(box.start() for box in boxes), line.end()]
        offset = bool(text[starts[-1] : ends[-1]].strip())
        for index, box in enumerate(boxes, start=offset):
            if box["empty"]:
                yield starts[index], ends[index]
