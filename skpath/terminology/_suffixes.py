"""Learn the part of a code after its slash from the words around a mention.

Some registries code a metastasis as /6 or append a grade digit, as in 8140/32. Their combinations
with histologies are too many for each to have a learned term.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.feature_extraction.text import CountVectorizer

from skpath._validation import take_texts
from skpath.terminology._correction import fit_correction
from skpath.terminology._scanner import fold_word

_WORD = re.compile(r"\w+")
_STANDARD_SUFFIXES = ("0", "1", "2", "3")
_NEAR_LENGTH, _FAR_LENGTH, _STEM_LENGTH = 50, 400, 7
_MIN_PROBABILITY, _PENALTY = 0.002, 8.0


@dataclass(frozen=True, repr=False)
class SuffixModel:
    """A softmax regression from `features`, which are stems of learned terms, to `suffixes`."""

    features: list[str]
    suffixes: list[str]
    coefficients: np.ndarray

    def propose_codes(self, mentions: pd.DataFrame, texts: pd.Series) -> pd.DataFrame:
        """Return copies of histology `mentions` with each other suffix that is probable enough."""
        best = _select_spans(mentions[~mentions["nested"]])
        matrix = _encode_contexts(best, texts, self.features)
        probabilities = softmax(matrix @ self.coefficients, axis=1)
        rows, columns = np.nonzero(probabilities >= _MIN_PROBABILITY)
        proposals, suffixes = best.iloc[rows], np.array(self.suffixes, dtype=object)[columns]
        return proposals.assign(
            code=proposals["code"].str[: len("8140/")] + suffixes,
            score=proposals["score"] * probabilities[rows, columns],
        )


def fit_suffix_model(
    mentions: pd.DataFrame, spans: pd.DataFrame, texts: pd.Series, wordings: list[str]
) -> SuffixModel | None:
    """Fit on the `mentions` that overlap coded `spans`. Return None if no suffix is nonstandard."""
    # Each training span has its own term, so the shorter terms inside it show what new text needs.
    pairs = _select_spans(mentions).merge(spans, on="row", suffixes=("", "_true"))
    pairs = pairs[
        (pairs["start"] < pairs["end_true"])
        & (pairs["start_true"] < pairs["end"])
        & (pairs["code"].str[:4] == pairs["code_true"].str[:4])
    ]
    labels, suffixes = pd.factorize(pairs["code_true"].str[len("8140/") :], sort=True)
    if suffixes.isin(_STANDARD_SUFFIXES).all():
        return None
    stems = sorted({stem for wording in wordings for stem in _iter_stems(wording)})
    features = [f"{scope}:{stem}" for scope in ("inside", "near", "far") for stem in stems]
    features += ["intercept", "generic", *(f"suffix:{suffix}" for suffix in suffixes)]
    matrix, offsets = (
        _encode_contexts(pairs, texts, features),
        np.zeros((len(pairs), len(suffixes))),
    )
    coefficients = fit_correction(matrix, offsets, labels, np.ones(len(pairs)), _PENALTY)
    return SuffixModel(features, suffixes.tolist(), coefficients)


def _select_spans(mentions: pd.DataFrame) -> pd.DataFrame:
    """Return the best code of each histology span, with the total score of its codes."""
    named = mentions[mentions["kind"] == "histology"]
    totals = named.groupby(["row", "start", "end"])["score"].transform("sum").clip(upper=1)
    order = np.argsort(-named["score"].to_numpy(), kind="stable")
    return named.assign(score=totals).iloc[order].drop_duplicates(["row", "start", "end"])


def _encode_contexts(mentions: pd.DataFrame, texts: pd.Series, features: list[str]) -> csr_matrix:
    columns = mentions["start"], mentions["end"], mentions["code"]
    contexts = zip(take_texts(texts, mentions["row"].tolist()), *columns, strict=True)
    vectorizer = CountVectorizer(analyzer=_iter_features, vocabulary=features, binary=True)
    return vectorizer.transform(contexts).astype(np.float32)


def _iter_features(context: tuple[str, int, int, str]) -> Iterator[str]:
    text, start, end, code = context
    yield from ("intercept", f"suffix:{code[len('8140/') :]}")
    if code.startswith("800"):  # "tumor" and "metastasis" keep their own suffix
        yield "generic"
        scopes = {"inside": 0}
    else:
        scopes = {"inside": 0, "near": _NEAR_LENGTH, "far": _FAR_LENGTH}
    for scope, length in scopes.items():
        yield from (
            f"{scope}:{s}" for s in _iter_stems(text[max(start - length, 0) : end + length])
        )


def _iter_stems(text: str) -> Iterator[str]:
    return (fold_word(word)[:_STEM_LENGTH] for word in _WORD.findall(text))
