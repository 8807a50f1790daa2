"""The tokenizer: steps 1 to 10 of Gao et al. (2020), with each token's span in its input."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from skpath._text.cache import TextCache, compute_text_key, get_text_cache
from skpath._text.normalization import map_to_source, normalize_text
from skpath._text.scanner import SPECIAL_TOKENS, factorize_tokens, find_tokens, renumber_in_place
from skpath._utils import compute_offsets, split_by_size

_CHUNK_CHARACTERS = 4_000_000
_MAX_CACHED_TOKEN_COUNT = 40_000_000  # 160 MB


@dataclass(frozen=True, repr=False)
class Tokens:
    """Tokenized reports, concatenated with offsets.

    Report r is ``words[i] for i in ids[offsets[r]:offsets[r + 1]]``. ``words[0]`` is the line
    break.
    """

    words: list[str]
    ids: np.ndarray
    offsets: np.ndarray

    def __iter__(self) -> Iterator[list[str]]:
        words = np.array(self.words, dtype=object)
        for start, end in zip(self.offsets[:-1], self.offsets[1:], strict=True):
            yield words[self.ids[start:end]].tolist()


def tokenize(texts: Sequence[str], lines: bool = False) -> Tokens:
    """Split reports into tokens. With `lines`, a line-break token separates two lines."""
    cache = get_text_cache()
    if cache is None or lines or not len(texts):
        return _scan_texts(texts, lines)
    return _tokenize_with_cache(texts, cache)


def merge_words(tokens: Tokens, id_by_word: dict[str, int]) -> np.ndarray:
    """Add `tokens.words` to `id_by_word`, and return each token's ID there."""
    mapping = [id_by_word.setdefault(word, len(id_by_word)) for word in tokens.words]
    return np.array(mapping, np.int32)[tokens.ids]


def _tokenize_with_cache(texts: Sequence[str], cache: TextCache) -> Tokens:
    keys = list(map(compute_text_key, texts))
    new = {key: text for key, text in zip(keys, texts, strict=True) if key not in cache.token_ids}
    if new:
        if cache.token_count > _MAX_CACHED_TOKEN_COUNT:
            return _scan_texts(texts, False)
        tokens = _scan_texts(list(new.values()), False)
        ids = merge_words(tokens, cache.id_by_word)
        for key, (start, end) in zip(new, pairwise(tokens.offsets.tolist()), strict=True):
            cache.token_ids[key] = ids[start:end]
        cache.token_count += len(ids)
        if len(new) == len(keys):
            return tokens
    parts = [cache.token_ids[key] for key in keys]
    ids, words = np.concatenate(parts), list(cache.id_by_word)
    word_ids = renumber_in_place(ids, len(words)).tolist()
    offsets = compute_offsets(np.fromiter(map(len, parts), np.int64, len(parts)))
    return Tokens([words[word_id] for word_id in word_ids], ids, offsets)


def _scan_texts(texts: Sequence[str], lines: bool) -> Tokens:
    data, bounds = _concatenate_texts(texts)
    starts, ends, kinds, offsets = find_tokens(data, bounds, lines)
    ids, word_bytes = factorize_tokens(data, starts, ends, kinds)
    return Tokens([*SPECIAL_TOKENS, *word_bytes.tobytes().decode().split()], ids, offsets)


def find_token_spans(text: str) -> tuple[np.ndarray, np.ndarray]:
    """Return `starts, ends`: token i of ``tokenize([text])`` came from text[starts[i]:ends[i]]."""
    starts, ends, _, _ = find_tokens(*_concatenate_texts([text]), False)
    return map_to_source(text, starts, ends)


def is_word(token: str) -> bool:
    """Return whether a token has a letter, unlike a number, a placeholder or punctuation."""
    return token not in SPECIAL_TOKENS and (token.islower() or not token.isascii())


def iter_text_chunks(texts: pd.Series) -> Iterator[list[str]]:
    """Yield the reports in chunks of a few million characters, which bounds working memory."""
    for chunk in split_by_size(texts.str.len().to_numpy(dtype=np.int64) + 256, _CHUNK_CHARACTERS):
        yield texts.iloc[chunk].tolist()


def _concatenate_texts(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    parts = [normalize_text(text) for text in texts]
    bounds = np.cumsum([0, *(len(part) + 2 for part in parts)])
    return np.frombuffer(b"\n\n".join([*parts, b""]), dtype=np.uint8), bounds
