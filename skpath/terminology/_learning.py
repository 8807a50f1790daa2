"""Learn a registry's own wording, and how often each term means its code, from coded spans."""

import re
from typing import Any

import numpy as np
import pandas as pd

from skpath._utils import format_value
from skpath._validation import is_frame, take_texts, to_pandas
from skpath.exceptions import InputError, warn
from skpath.icdo import CodeBook, parse_code
from skpath.terminology._lexicon import Lexicon
from skpath.terminology._reader import get_reader
from skpath.terminology._terms import LearnedTerms, parse_numbers

MAX_WORDING_LENGTH = 200
_COLUMNS = ["row", "start", "end", "code"]
_IDENTIFIER = re.compile(r"\d{4}")
_PRIOR_COUNT = 1.0


def check_mentions(mentions: Any, texts: pd.Series) -> pd.DataFrame:
    """Return the columns of `mentions`, validated against `texts`, with standard codes."""
    table = to_pandas(mentions) if is_frame(mentions) else None
    if table is None or not set(_COLUMNS) <= set(table.columns):
        message = f"{{parameter}} must be a frame with the columns {_COLUMNS}."
        raise InputError(message, parameter="mentions")
    numbers = table[_COLUMNS[:3]].apply(pd.to_numeric, errors="coerce")
    rows, starts, ends = numbers.to_numpy(dtype=np.float64, na_value=np.nan).T
    _raise_for(~((rows >= 0) & (rows < len(texts)) & (rows % 1 == 0)), "row", "a position in X")
    lengths = texts.str.len().to_numpy()[rows.astype(np.int64)]
    _raise_for(~((starts >= 0) & (starts % 1 == 0)), "start", "a character offset")
    is_valid = (starts < ends) & (ends <= lengths) & (ends % 1 == 0)
    _raise_for(~is_valid, "end", "a character offset after start, within its report")
    codes = np.array([_standardize_code(label) for label in table["code"]], dtype=object)
    _raise_for(pd.isna(codes), "code", "an ICD-O subsite or histology")
    return numbers.astype(np.int64).reset_index(drop=True).assign(code=codes)


def learn_terms(
    texts: pd.Series, mentions: pd.DataFrame, lexicon: Lexicon | None, code_book: CodeBook | None
) -> LearnedTerms:
    """Return the wording of `mentions`, and each matched term's smoothed precision in `texts`."""
    spans = zip(
        take_texts(texts, mentions["row"].tolist()), mentions["start"], mentions["end"], strict=True
    )
    wordings = [" ".join(text[start:end].lower().split()) for text, start, end in spans]
    is_unsafe = [
        len(text) > MAX_WORDING_LENGTH or bool(_IDENTIFIER.search(text)) for text in wordings
    ]
    if any(is_unsafe):
        warn(
            f"The spans of {{parameter}} in {{rows}} are not learned: a span of over "
            f"{MAX_WORDING_LENGTH} characters, or with four adjacent digits, may be an ID.",
            parameter="mentions",
            rows=is_unsafe,
        )
    candidates: LearnedTerms = {}
    for wording, code, is_skipped in zip(wordings, mentions["code"], is_unsafe, strict=True):
        if not is_skipped:
            candidates.setdefault(wording, {})[code] = 0.5

    reader = get_reader(lexicon, code_book, candidates)
    index = reader.index
    matches = pd.concat(reader.iter_mentions(texts))
    # A term's precision counts the spans that it wins, which are those that it will be scored on.
    matches = matches[~matches["nested"] | matches["alternative"]].reset_index(drop=True)
    matches["code"] = index.codes[matches["term"]]
    pairs = matches.reset_index().merge(mentions, on=["row", "code"], suffixes=("", "_true"))
    is_overlap = (pairs["start"] < pairs["end_true"]) & (pairs["start_true"] < pairs["end"])
    matches["is_correct"] = matches.index.isin(pairs["index"][is_overlap])
    coded_kinds = {parse_numbers(code)[0] < 0 for code in mentions["code"]}
    matches = matches[
        matches["is_histology"].isin(coded_kinds) & matches["row"].isin(mentions["row"])
    ]
    # Each report counts once, however often it repeats a term.
    counts = (
        matches.groupby(["term", "row"])["is_correct"].max().groupby("term").agg(["sum", "size"])
    )

    scores = dict.fromkeys(np.flatnonzero(index.is_learned).tolist(), 0.5)
    precisions = (counts["sum"] + _PRIOR_COUNT * 0.4) / (counts["size"] + _PRIOR_COUNT)
    scores |= precisions.to_dict()
    learned: LearnedTerms = {}
    for term, score in scores.items():
        if index.texts[term]:  # a variant of another term has no wording of its own
            learned.setdefault(index.texts[term], {})[index.codes[term]] = round(float(score), 4)
    return learned


def _standardize_code(label: object) -> str | None:
    """Return a code with its behavior, /3 by default. A suffix such as a grade digit is kept."""
    text = format_value(label)
    code = parse_code(text)
    if re.fullmatch(r"[89]\d{3}/\d[\dA-Z/]{1,4}", text):
        return text
    if code is None or code.kind == "subsite":
        return code.text if code else None
    return f"{code.text}/{code.behavior or 3}"


def _raise_for(is_invalid: np.ndarray, column: str, expected: str) -> None:
    if is_invalid.any():
        raise InputError(
            f"{{parameter}}[{column!r}] must be {expected}; it is not in {{rows}}.",
            parameter="mentions",
            column=column,
            rows=is_invalid,
        )
