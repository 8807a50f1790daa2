"""Select the words that a model may store, and encode reports by them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skpath._text.duplicates import EMPTY_DIGEST, compute_token_digests
from skpath._text.identity_fields import IdentityFields
from skpath._text.tokenizer import Tokens, iter_text_chunks, merge_words, tokenize
from skpath._utils import compile_kernel
from skpath._validation import Reports
from skpath.exceptions import warn

LINE_BREAK_ID, UNKNOWN_ID, FIRST_WORD_ID = 0, 1, 2
"""Word IDs: the line break, any word outside the vocabulary, and the vocabulary's first word."""

type Tokenizer = Callable[[list[str]], Tokens]


@dataclass(frozen=True, repr=False)
class Corpus:
    """Training reports, encoded by the vocabulary that was learned from them.

    Attributes
    ----------
    vocabulary : dict of str to int
        The words, in alphabetical order, numbered from `FIRST_WORD_ID`.
    tokens : Tokens
        The reports.
    users : ndarray of int
        The patient that each report counts for in document frequencies; -1 for a copy.
    identity_fields : IdentityFields
        The names and record numbers in the reports.
    """

    vocabulary: dict[str, int]
    tokens: Tokens
    users: np.ndarray
    identity_fields: IdentityFields


def learn_vocabulary(
    reports: Reports,
    min_tumors: int,
    *,
    given: Iterable[str] | None = None,
    extra: Iterable[str] = (),
    split: Tokenizer = tokenize,
) -> Corpus:
    """Keep the words that `min_tumors` patients use (or the `given` ones), and any `extra`."""
    tokens, fields = tokenize_corpus(reports.texts, split), IdentityFields.from_texts(reports.texts)
    users, common_words = _select_common_words(tokens, fields, reports, min_tumors)
    words = sorted({*(common_words if given is None else given), *extra} - {"\n"})
    if not words:
        warn(
            f"No word is used by {{parameter}}={min_tumors} tumors, so the vocabulary is empty. "
            "Pass more reports, or lower {parameter}.",
            parameter="min_tumors",
        )
    vocabulary = {word: word_id for word_id, word in enumerate(words, FIRST_WORD_ID)}
    _remap_in_place(tokens.ids, _look_up_words(tokens.words, vocabulary))
    return Corpus(vocabulary, Tokens(["\n", "", *words], tokens.ids, tokens.offsets), users, fields)


def find_common_words(reports: Reports, min_tumors: int) -> set[str]:
    """Return the words that `learn_vocabulary` would keep."""
    tokens = tokenize_corpus(reports.texts, tokenize)
    fields = IdentityFields.from_texts(reports.texts)
    return set(_select_common_words(tokens, fields, reports, min_tumors)[1])


def find_duplicate_texts(reports: Reports, min_tumors: int) -> np.ndarray:
    """Return a mask of the texts that several patients hold and a vocabulary counts only once."""
    tokens = tokenize_corpus(reports.texts, tokenize)
    digests = compute_token_digests(tokens)
    users, _ = _count_word_users(tokens, reports, min_tumors)
    holder_counts = pd.Series(reports.patients).groupby(digests).transform("nunique").to_numpy()
    return np.isin(digests, digests[users < 0]) & (digests != EMPTY_DIGEST) & (holder_counts > 1)


def encode_texts(texts: list[str], vocabulary: Mapping[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the `ids` and `offsets` of `texts` under a vocabulary."""
    tokens = tokenize(texts)
    return map_token_ids(tokens, vocabulary), tokens.offsets


def map_token_ids(tokens: Tokens, vocabulary: Mapping[str, int]) -> np.ndarray:
    """Return the ID of each token in `vocabulary`."""
    return _look_up_words(tokens.words, vocabulary)[tokens.ids]


def _look_up_words(words: list[str], vocabulary: Mapping[str, int]) -> np.ndarray:
    return np.array(
        [LINE_BREAK_ID, *(vocabulary.get(word, UNKNOWN_ID) for word in words[1:])], np.int32
    )


def tokenize_corpus(texts: pd.Series, split: Tokenizer) -> Tokens:
    """Tokenize chunk by chunk into one array, which is resized in place to avoid a copy."""
    id_by_word: dict[str, int] = {}
    ids, lengths = np.empty(0, np.int32), [np.zeros(1, np.int64)]
    for chunk in iter_text_chunks(texts):
        tokens, start = split(chunk), len(ids)
        ids.resize(start + len(tokens.ids), refcheck=False)
        ids[start:] = merge_words(tokens, id_by_word)
        lengths.append(np.diff(tokens.offsets))
    return Tokens(list(id_by_word), ids, np.cumsum(np.concatenate(lengths)))


def _select_common_words(
    tokens: Tokens, fields: IdentityFields, reports: Reports, min_count: int
) -> tuple[np.ndarray, list[str]]:
    """Return `Corpus.users`, and the words that at least `min_count` persons use."""
    users, user_counts = _count_word_users(tokens, reports, min_count)
    if len(fields.rows):
        id_by_word = {word: word_id for word_id, word in enumerate(tokens.words)}
        ids = np.array([id_by_word.get(word, -1) for word in fields.tokens.words])
        items = ids[fields.tokens.ids, None]
        user_counts -= fields.count_duplicate_users(items, users, len(tokens.words))
    return users, [tokens.words[word] for word in np.flatnonzero(user_counts >= min_count)]


def _count_word_users(
    tokens: Tokens, reports: Reports, min_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return `Corpus.users`, and the number of users of each word.

    Identical texts count once, since one report is often filed under several IDs. The exception
    is a corpus of a few stock sentences, where that rule would put most tokens out of vocabulary:
    there a text under another patient's ID counts again.
    """
    is_copy = pd.Series(compute_token_digests(tokens)).duplicated().to_numpy()
    is_repetitive = 2 * is_copy.sum() > len(is_copy)
    for is_excluded in (is_copy, is_copy & ~reports.identified):
        users = np.where(is_excluded, -1, reports.patients)
        user_counts, token_counts = count_document_frequencies(
            tokens.ids, tokens.offsets, users, len(tokens.words)
        )
        token_counts[LINE_BREAK_ID] = 0
        if (
            not is_repetitive
            or 2 * token_counts[user_counts >= min_count].sum() >= token_counts.sum()
        ):
            break
    return users, user_counts


@compile_kernel
def count_document_frequencies(
    ids: np.ndarray, offsets: np.ndarray, users: np.ndarray, word_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Count each word's distinct `users` other than -1, and its occurrences."""
    user_counts, token_counts = np.zeros(word_count, np.int64), np.zeros(word_count, np.int64)
    last_user = np.full(word_count, -1, np.int64)
    for report in np.argsort(users):
        for word in ids[offsets[report] : offsets[report + 1]]:
            token_counts[word] += 1
            user_counts[word] += last_user[word] != users[report]
            last_user[word] = users[report]
    return user_counts, token_counts


@compile_kernel
def _remap_in_place(ids: np.ndarray, mapping: np.ndarray) -> None:
    for index in range(len(ids)):
        ids[index] = mapping[ids[index]]
