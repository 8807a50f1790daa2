"""TF-IDF over word n-grams. An n-gram is its word IDs, packed into one integer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, vstack

from skpath._text.tokenizer import iter_text_chunks
from skpath._text.vocabulary import (
    FIRST_WORD_ID,
    Corpus,
    count_document_frequencies,
    encode_texts,
    map_token_ids,
)
from skpath._utils import compile_kernel, select_segments, split_by_size
from skpath.exceptions import InputError

MAX_NGRAM_SIZE = 3
_BITS = 21
_MAX_SAMPLE_TOKENS = 20_000_000  # a larger corpus selects its n-grams from evenly spaced reports
_CHUNK_TOKENS = 2_000_000
_NO_KEYS = np.array([1])  # one column that is always 0: the solvers and the look-up need one


@dataclass(frozen=True, repr=False)
class NGrams:
    """The selected n-grams. Column j of a matrix is ``keys[j]``, in alphabetical order."""

    words: dict[str, int]
    sizes: list[int]
    keys: np.ndarray
    idf: np.ndarray

    @classmethod
    def learn(
        cls, corpus: Corpus, sizes: list[int], min_tumors: int, max_features: int
    ) -> tuple[Self, csr_matrix]:
        """Select the n-grams that most patients use. Return them and the corpus's matrix."""
        if len(corpus.tokens.words) >= 2**_BITS:
            raise InputError(
                f"The reports have over {2**_BITS:,} words; raise {{parameter}}.",
                parameter="min_tumors",
            )
        keys = _select_keys(corpus, sizes, min_tumors, max_features)
        ids, offsets = corpus.tokens.ids, corpus.tokens.offsets
        parts = []
        for chunk in split_by_size(np.diff(offsets), _CHUNK_TOKENS):
            bounds = offsets[chunk.start : chunk.stop + 1]
            parts.append(
                _count_ngrams(ids[bounds[0] : bounds[-1]], bounds - bounds[0], sizes, keys)
            )
        document_counts = sum(np.bincount(part.indices, minlength=len(keys)) for part in parts)
        idf = (1 + np.log(len(offsets) / (1 + document_counts))).astype(np.float32)
        ngrams = cls(corpus.vocabulary, sizes, keys, idf)
        return ngrams, vstack([ngrams._apply_tfidf(part) for part in parts], format="csr")

    def iter_matrices(self, texts: pd.Series) -> Iterator[csr_matrix]:
        """Yield the TF-IDF rows of `texts`, a chunk at a time."""
        return map(self.build_matrix, iter_text_chunks(texts))

    def build_matrix(self, texts: list[str]) -> csr_matrix:
        """Return rows of unit length: (1 + log count) × idf. Indices are not sorted."""
        return self._apply_tfidf(
            _count_ngrams(*encode_texts(texts, self.words), self.sizes, self.keys)
        )

    def find_columns(self, ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Return shape (tokens, sizes): the column of the n-gram from each token, or -1."""
        return _look_up_keys(_pack_ngrams(ids, offsets, np.array(self.sizes)), self.keys)

    def select(self, mask: np.ndarray) -> NGrams:
        """Return the n-grams in `mask`."""
        if not mask.any():
            return NGrams(self.words, self.sizes, _NO_KEYS, self.idf[:1])
        return NGrams(self.words, self.sizes, self.keys[mask], self.idf[mask])

    def get_names(self) -> list[str]:
        """Return the n-grams as text, with a space between words."""
        words = np.array([""] * FIRST_WORD_ID + list(self.words), dtype=object)
        columns = (
            words[(self.keys >> _BITS * index) % 2**_BITS]
            for index in reversed(range(MAX_NGRAM_SIZE))
        )
        return [" ".join(parts).rstrip() for parts in zip(*columns, strict=True)]

    def _apply_tfidf(self, counts: csr_matrix) -> csr_matrix:
        _apply_tfidf_in_place(counts.data, counts.indices, counts.indptr, self.idf)
        return counts


def _select_keys(
    corpus: Corpus, sizes: list[int], min_tumors: int, max_features: int
) -> np.ndarray:
    tokens = corpus.tokens
    sample = np.arange(0, len(corpus.users), 1 + len(tokens.ids) // _MAX_SAMPLE_TOKENS)
    positions, offsets = select_segments(tokens.offsets, sample)
    ids, keys = pd.factorize(_pack_ngrams(tokens.ids[positions], offsets, np.array(sizes)).ravel())
    user_counts, _ = count_document_frequencies(
        ids, offsets * len(sizes), corpus.users[sample], len(keys)
    )
    is_common = (keys > 0) & (user_counts >= min_tumors)
    keys, user_counts = keys[is_common], user_counts[is_common]
    if len((fields := corpus.identity_fields).rows):
        field_ids = map_token_ids(fields.tokens, corpus.vocabulary)
        field_keys = _pack_ngrams(field_ids, fields.tokens.offsets, np.array(sizes))
        items = pd.Index(keys).get_indexer(field_keys.ravel()).reshape(field_keys.shape)
        sampled_users = np.full(len(corpus.users), -1)
        sampled_users[sample] = corpus.users[sample]
        user_counts -= fields.count_duplicate_users(items, sampled_users, len(keys))
    is_common = user_counts >= min_tumors
    ranked = np.lexsort((keys[is_common], -user_counts[is_common]))
    selected = np.sort(keys[is_common][ranked[:max_features]])
    return selected if len(selected) else _NO_KEYS


def _count_ngrams(
    ids: np.ndarray, offsets: np.ndarray, sizes: list[int], keys: np.ndarray
) -> csr_matrix:
    columns = _look_up_keys(_pack_ngrams(ids, offsets, np.array(sizes)), keys)
    arrays = _build_count_matrix(columns.ravel(), offsets * len(sizes), len(keys))
    return csr_matrix(arrays, shape=(len(offsets) - 1, len(keys)))


@compile_kernel
def _pack_ngrams(ids: np.ndarray, offsets: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the n-gram keys from each token: 0 past a report's end or with an unknown word."""
    keys = np.zeros((len(ids), len(sizes)), np.int64)
    for report in range(len(offsets) - 1):
        for index in range(offsets[report], offsets[report + 1]):
            key = np.int64(0)
            for position in range(min(sizes[-1], offsets[report + 1] - index)):
                if ids[index + position] < FIRST_WORD_ID:
                    break
                key |= np.int64(ids[index + position]) << _BITS * (MAX_NGRAM_SIZE - 1 - position)
                if position + 1 >= sizes[0]:
                    keys[index, position + 1 - sizes[0]] = key
    return keys


@compile_kernel
def _look_up_keys(queries: np.ndarray, keys: np.ndarray) -> np.ndarray:
    shift = _BITS * (MAX_NGRAM_SIZE - 1)
    ranges = np.zeros((keys[-1] >> shift) + 2, np.int32)  # of the keys with each first word
    for key in keys:
        ranges[(key >> shift) + 1] += 1
    ranges = np.cumsum(ranges)
    columns = np.full(queries.shape, -1, np.int32)
    for index in range(queries.shape[0]):
        for size in range(queries.shape[1]):
            key = queries[index, size]
            if key == 0 or key > keys[-1]:
                continue
            low = ranges[key >> shift]
            span = ranges[(key >> shift) + 1] - low
            while span > 1 and keys[low] != key:
                low += span // 2 if keys[low + span // 2] <= key else 0
                span -= span // 2
            if keys[low] == key:
                columns[index, size] = low
    return columns


@compile_kernel
def _build_count_matrix(
    columns: np.ndarray, offsets: np.ndarray, n_columns: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    counts, indices = np.empty(len(columns), np.float32), np.empty(len(columns), np.int32)
    indptr, last_entry = np.zeros(len(offsets), np.int32), np.full(n_columns, -1, np.int32)
    entry_count = 0
    for report in range(len(offsets) - 1):
        for column in columns[offsets[report] : offsets[report + 1]]:
            if column < 0:
                continue
            if last_entry[column] < indptr[report]:
                last_entry[column], indices[entry_count], counts[entry_count] = (
                    entry_count,
                    column,
                    0,
                )
                entry_count += 1
            counts[last_entry[column]] += 1
        indptr[report + 1] = entry_count
    return counts[:entry_count].copy(), indices[:entry_count].copy(), indptr


@compile_kernel
def _apply_tfidf_in_place(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, idf: np.ndarray
) -> None:
    for report in range(len(indptr) - 1):
        squares = 0.0
        for index in range(indptr[report], indptr[report + 1]):
            data[index] = (1 if data[index] == 1 else 1 + np.log(data[index])) * idf[indices[index]]
            squares += data[index] ** 2
        data[indptr[report] : indptr[report + 1]] /= np.float32(np.sqrt(squares))
