"""Tokens, vocabularies and n-grams."""

from skpath._text.cache import cache_texts
from skpath._text.duplicates import (
    EMPTY_DIGEST,
    compute_split_groups,
    compute_text_digests,
    compute_token_digests,
)
from skpath._text.line_splitting import split_lines
from skpath._text.ngrams import MAX_NGRAM_SIZE, NGrams
from skpath._text.normalization import map_to_source, normalize_text
from skpath._text.occlusion import compute_occlusion_weights
from skpath._text.scanner import SPECIAL_TOKENS
from skpath._text.sketch import TrainingRecord
from skpath._text.tokenizer import Tokens, find_token_spans, is_word, iter_text_chunks, tokenize
from skpath._text.vocabulary import (
    FIRST_WORD_ID,
    LINE_BREAK_ID,
    UNKNOWN_ID,
    encode_texts,
    find_common_words,
    find_duplicate_texts,
    learn_vocabulary,
    map_token_ids,
    tokenize_corpus,
)

__all__ = [
    "EMPTY_DIGEST",
    "FIRST_WORD_ID",
    "LINE_BREAK_ID",
    "MAX_NGRAM_SIZE",
    "SPECIAL_TOKENS",
    "UNKNOWN_ID",
    "NGrams",
    "Tokens",
    "TrainingRecord",
    "cache_texts",
    "compute_occlusion_weights",
    "compute_split_groups",
    "compute_text_digests",
    "compute_token_digests",
    "encode_texts",
    "find_common_words",
    "find_duplicate_texts",
    "find_token_spans",
    "is_word",
    "iter_text_chunks",
    "learn_vocabulary",
    "map_to_source",
    "map_token_ids",
    "normalize_text",
    "split_lines",
    "tokenize",
    "tokenize_corpus",
]
