"""Read "adenocarcinoma with mucinous features" as a possible mucinous adenocarcinoma.

The phrase is no diagnosis of the variant, but some registries code it as one.
"""

import re
from collections.abc import Iterable, Iterator

from skpath.terminology import TermMatcher

_MODIFIER = re.compile(
    r"with\W{1,5}((?:\w{1,30}\W{1,5}){1,4}?)(?:features?|differentiation|components?)\b"
)
_HEAD = re.compile(r"\b\w+oma\b")
_MAX_HEAD_DISTANCE = 80


def find_variant_histologies(matcher: TermMatcher, texts: Iterable[str]) -> list[tuple[str, ...]]:
    """Return the codes of the variants whose features each English text describes."""
    names = ["; ".join(_iter_variant_names(text.lower())) for text in texts]
    distinct_names = list(filter(None, dict.fromkeys(names)))
    codes = matcher.summarize_reports(distinct_names)["histologies"] if distinct_names else []
    codes_by_name = dict(zip(distinct_names, codes, strict=True))
    return [codes_by_name.get(name, ()) for name in names]


def _iter_variant_names(text: str) -> Iterator[str]:
    for match in _MODIFIER.finditer(text):
        if heads := _HEAD.findall(text, max(match.start() - _MAX_HEAD_DISTANCE, 0), match.start()):
            yield " ".join([*re.findall(r"\w+", match[1]), heads[-1]])
