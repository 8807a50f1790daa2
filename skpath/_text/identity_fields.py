"""Find the names and record numbers in reports, so that their words count once for each person.

A word enters a vocabulary if enough patients use it. Without IDs, or with accession numbers as
IDs, each report of a patient looks like another patient, and the name would qualify.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from skpath._text.cache import map_cached
from skpath._text.normalization import normalize_text
from skpath._text.tokenizer import Tokens, iter_text_chunks, tokenize
from skpath._utils import compute_segment_ids

_NAME_LABELS = (
    *("patient", "pt", "name", "surname", "re"),
    *("paciente", "nombre", "nome", "nom", "naam", "姓名", "氏名", "患者"),
)
_NUMBER_LABELS = ("mrn", "mr", "record", "ssn", "nhs", "number", "no", "no.", ":")
_NAMED_OBJECTS = (
    "specimen",
    "test",
    "procedure",
    "part",
    "antibody",
    "site",
    "tissue",
    "diagnosis",
)
_NON_LABELS = ("the patient", *(f"{word} name" for word in _NAMED_OBJECTS))


def _build_lookbehind(labels: tuple[str, ...]) -> str:
    """Return a pattern that matches after one of `labels`, an optional space and a separator."""
    variants = (re.escape(label) + space for label in labels for space in ("", " "))
    return "|".join(rf"(?<=(?<![a-z]){variant}.)" for variant in variants)


_WORD = r"[^\s:;]{1,40}+"
# The pattern starts with a literal and looks behind it, which makes the search much faster.
# It reads "#" as ":", so the label ":" matches "record #:".
_LABELED_FIELD = re.compile(
    (
        rf":(?:(?P<name>{_build_lookbehind(_NAME_LABELS)})|{_build_lookbehind(_NUMBER_LABELS)})"
        rf"(?!{_build_lookbehind(_NON_LABELS)})"
        rf"[ :]*+\n? *+(?P<value>{_WORD}(?: ++{_WORD}){{0,3}})"
    ).encode()
)
_NUMBER = re.compile(rb"[^ ]*?[0-9][0-9-]{3}[^ ]*")
_RECORD_NUMBER = re.compile(rb"(?<![0-9.])(?!([0-9])\1{5})[0-9]{6,}")  # not OCR's 111111
_KEY_WORD = re.compile(rb"[a-z0-9\x80-\xff]+")

# These read the original text, in which a name is capitalized. Most start with a literal too.
_NAME = r"[A-ZÀ-Þ](?:['’][A-Z])?[a-zß-ÿ]++(?:-?[A-Z][a-zß-ÿ]++)?"
_FULL_NAME = rf"{_NAME},? (?:[A-Z]\.? )?{_NAME}(?: {_NAME})?"
_NAMES_AFTER_CUES = (
    re.compile(rf"M(?<!\wM)(?:rs?|s|iss)\.? (?P<name>{_FULL_NAME}|{_NAME})"),
    re.compile(r"M(?<!\wM)(?:R\.|RS\.?) (?P<name>[A-Z]{3,}+(?: [A-Z]{3,}+)?)"),
    re.compile(rf"atient(?:,| named|(?:.s)? name(?: is|,)?)? [(\"]?(?P<name>{_FULL_NAME})"),
)
_AGE = re.compile(r"year.old")
_NAME_BEFORE_AGE = re.compile(rf"(?P<name>{_FULL_NAME})(?:,| is| was) an? [0-9]+.$")
_MAX_INTRODUCTION_LENGTH = 80
_NON_NAME = re.compile(rb"patient|name|identif|result|report|status|history|\bcare\b|\bsex\b")
_HEADER_BYTES = 200  # later in a report, an unlabeled long number is usually a concept code
_NEIGHBOR_COUNT = 5
_MIN_PLACEHOLDER_COUNT = 10


@dataclass(frozen=True, repr=False)
class IdentityFields:
    """The fields of a corpus that identify a person. Each array has one entry for each field.

    Attributes
    ----------
    tokens : Tokens
        The fields' text.
    rows : ndarray of int
        The report that holds the field.
    keys : ndarray of int
        Equal for fields with the same name or number.
    """

    tokens: Tokens
    rows: np.ndarray
    keys: np.ndarray

    @classmethod
    def from_texts(cls, texts: pd.Series) -> Self:
        """Find the fields. A value that most reports have is a placeholder, and is omitted."""
        reports = (text for chunk in iter_text_chunks(texts) for text in chunk)
        records = [
            (row, *field)
            for row, report_fields in enumerate(map_cached(_list_fields, reports))
            for field in report_fields
        ]
        fields = pd.DataFrame(records, columns=["row", "key", "text"], dtype=object)
        row_counts = fields.groupby("key")["row"].transform("nunique")
        fields = fields[row_counts <= max(_MIN_PLACEHOLDER_COUNT, len(texts) / 2)]
        tokens = tokenize([text.decode(errors="ignore") for text in fields["text"]])
        return cls(tokens, fields["row"].to_numpy(np.int64), pd.factorize(fields["key"])[0])

    def count_duplicate_users(self, items: np.ndarray, users: np.ndarray, size: int) -> np.ndarray:
        """Return, for each of `size` items, by how much its user count exceeds its person count.

        `items` has shape (tokens, k): the words or n-grams that start at each token, or -1.
        `users` has the patient of each report, or -1 for a report that is not counted.
        """
        fields = np.repeat(compute_segment_ids(self.tokens.offsets), items.shape[1])
        uses = pd.DataFrame(
            {"item": items.ravel(), "user": users[self.rows[fields]], "key": self.keys[fields]}
        )
        uses = uses[(uses["item"] >= 0) & (uses["user"] >= 0)].drop_duplicates()
        # A name may be next to both a record number and an accession number: use the commoner key.
        key_counts = uses.groupby(["item", "key"])["user"].transform("size").to_numpy()
        uses = uses.iloc[np.argsort(-key_counts, kind="stable")].drop_duplicates(["item", "user"])
        return np.bincount(uses["item"][uses.duplicated(["item", "key"])], minlength=size)


def _list_fields(text: str) -> list[tuple[bytes, bytes]]:
    return [*_iter_fields(text), *_iter_prose_names(text)]


def _iter_prose_names(text: str) -> Iterator[tuple[bytes, bytes]]:
    """Yield each word of a name in running text, as both key and text."""
    matches = [match for pattern in _NAMES_AFTER_CUES for match in pattern.finditer(text)]
    for age in _AGE.finditer(text):
        start = max(0, age.start() - _MAX_INTRODUCTION_LENGTH)
        matches.extend(_NAME_BEFORE_AGE.finditer(text, start, age.start()))
    for match in matches:
        if not _NON_NAME.search(name := normalize_text(match["name"])):
            yield from ((word, word) for word in _KEY_WORD.findall(name) if len(word) > 1)


def _iter_fields(text: str) -> Iterator[tuple[bytes, bytes]]:
    """Yield the key and text of each labeled field, and of each long number in the header."""
    data = normalize_text(text)
    for match in _LABELED_FIELD.finditer(data.replace(b"#", b":")):
        field = data[match.start() : match.end()]
        if number := _NUMBER.match(match["value"]):
            yield b"".join(_KEY_WORD.findall(number[0])), field
        elif match["name"] is not None and (words := _KEY_WORD.findall(match["value"])):
            yield b" ".join(words[:2]), field
    for match in _RECORD_NUMBER.finditer(data, 0, _HEADER_BYTES):
        before = data[: match.start()].rpartition(b"\n")[2].split(b" ")[-_NEIGHBOR_COUNT:]
        after = data[match.start() :].partition(b"\n")[0].split(b" ", _NEIGHBOR_COUNT)
        yield match[0], b" ".join(before) + b" ".join(after[:_NEIGHBOR_COUNT])
