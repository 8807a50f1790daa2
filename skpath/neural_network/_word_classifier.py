"""The base class of the networks that learn a vocabulary of words."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skpath._text import (
    FIRST_WORD_ID,
    Tokens,
    learn_vocabulary,
    map_token_ids,
    tokenize,
    tokenize_corpus,
)
from skpath._utils import check_count
from skpath._validation import Reports
from skpath.exceptions import InputError
from skpath.neural_network._base import NeuralClassifier
from skpath.neural_network._loss import NetworkInputs
from skpath.neural_network._warm_start import create_architecture_error, extend_word_vectors
from skpath.neural_network._word_vectors import load_word_vectors


@dataclass(kw_only=True, repr=False, eq=False)
class WordClassifier(NeuralClassifier):
    """A network over word vectors. Subclasses define the encoder's name and parameters."""

    embedding_dim: int = 128
    embeddings: Any = None
    vocabulary: Any = None
    min_tumors: int = 3

    def _get_encoder_params(self) -> dict[str, Any]:
        """Validate the encoder's parameters, and return its constructor's arguments."""
        raise NotImplementedError

    def _tokenize(self, texts: list[str]) -> Tokens:
        return tokenize(texts)

    def _check_params(self) -> None:
        super()._check_params()
        check_count("embedding_dim", self.embedding_dim)
        check_count("min_tumors", self.min_tumors)

    def _prepare_inputs(
        self,
        reports: Reports,
        names: list[str],
        descriptions: list[str],
        previous: dict[str, Any],
        rng: np.random.Generator,
    ) -> NetworkInputs:
        encoder_params = self._get_encoder_params()
        name_tokens, description_tokens = tokenize(names), tokenize(descriptions)
        extra_words = [word for text in (*name_tokens, *description_tokens) for word in text]
        corpus = learn_vocabulary(
            reports,
            self.min_tumors,
            given=self._get_given_words(),
            extra=[*extra_words, *previous.get("vocabulary_", ())],
            split=self._tokenize,
        )
        self.vocabulary_ = corpus.vocabulary
        if previous:
            vectors = extend_word_vectors(previous, corpus.tokens.words)
            if self.embeddings is None and vectors.shape[1] != self.embedding_dim:
                raise create_architecture_error()
        else:
            vectors = self._initialize_vectors(corpus.tokens, rng)
        name_tokens, description_tokens = map(self._map_tokens, (name_tokens, description_tokens))
        return NetworkInputs(
            corpus.tokens, name_tokens, description_tokens, vectors, encoder_params
        )

    def _get_given_words(self) -> list[str] | None:
        if self.vocabulary is None:
            return None
        is_list = isinstance(self.vocabulary, Collection) and not isinstance(self.vocabulary, str)
        words = list(self.vocabulary) if is_list else []
        if not (words and all(isinstance(word, str) for word in words)):
            message = "{parameter} must be a list of words, or None to learn one."
            raise InputError(message, parameter="vocabulary")
        return [word for entry in tokenize(words) for word in entry]

    def _initialize_vectors(self, tokens: Tokens, rng: np.random.Generator) -> np.ndarray:
        """Return a vector for each word index. The entries have a standard deviation of 0.1."""
        if self.embeddings is None:
            return 0.1 * rng.standard_normal((len(tokens.words), self.embedding_dim), np.float32)
        words, seed = tokens.words[FIRST_WORD_ID:], int(rng.integers(2**31))
        loaded, found = load_word_vectors(self.embeddings, words, tokens, self.embedding_dim, seed)
        vectors = rng.standard_normal((len(tokens.words), loaded.shape[1]), np.float32)
        vectors[FIRST_WORD_ID:][found] = loaded[found] / (loaded[found].std() or 1)
        return 0.1 * vectors

    def _map_tokens(self, tokens: Tokens) -> Tokens:
        return Tokens([], map_token_ids(tokens, self.vocabulary_), tokens.offsets)

    def _encode_texts(self, texts: list[str]) -> Tokens:
        return self._map_tokens(self._tokenize(texts))

    def _encode_corpus(self, texts: pd.Series) -> Tokens:
        return self._map_tokens(tokenize_corpus(texts, self._tokenize))

    def get_vocabulary(self) -> set[str]:
        return set(self.vocabulary_)
