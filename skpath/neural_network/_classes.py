"""The three built-in networks. They differ only in their encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skpath._text import Tokens, split_lines, tokenize
from skpath._utils import check_choice, check_count
from skpath.exceptions import InputError
from skpath.neural_network._docstrings import add_shared_docstring
from skpath.neural_network._word_classifier import WordClassifier


@add_shared_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class CNNClassifier(WordClassifier):
    """A multi-task text CNN (Kim 2014). It encodes whole reports, without padding or truncation.

    Parameters
    ----------
    filter_sizes : sequence of int, default=(1, 3, 5)
        The widths of the convolutions, in tokens.
    n_filters : int, default=300
        The number of filters of each width.
    mixed_precision : bool, default=True
        In training, multiply in bfloat16 on a CPU that has instructions for it. Weights,
        gradients and all predictions are float32 either way.

    Examples
    --------
    >>> from skpath import CNNClassifier
    >>> X, y = ["breast, ductal carcinoma", "lung, adenocarcinoma"] * 4, ["C50.9", "C34.9"] * 4
    >>> model = CNNClassifier(n_filters=16, min_tumors=1, random_state=0)
    >>> model.fit(X, y).predict(["lung, adenocarcinoma"]).tolist()
    ['C34.9']
    """

    filter_sizes: Sequence[int] = (1, 3, 5)
    n_filters: int = 300
    mixed_precision: bool = True

    _encoder_name = "cnn"
    _max_batch_tokens = 1_000_000

    def _get_encoder_params(self) -> dict[str, Any]:
        if np.ndim(self.filter_sizes) != 1 or not len(self.filter_sizes):
            message = f"{{parameter}} must be a list of widths; got {self.filter_sizes!r}."
            raise InputError(message, parameter="filter_sizes")
        for size in self.filter_sizes:
            check_count("Each of filter_sizes", size)
        check_count("n_filters", self.n_filters)
        check_choice("mixed_precision", self.mixed_precision, (False, True))
        return {
            "filter_sizes": [int(size) for size in self.filter_sizes],
            "n_filters": int(self.n_filters),
            "mixed_precision": bool(self.mixed_precision),
        }


@add_shared_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class LSTMClassifier(WordClassifier):
    """A multi-task bidirectional LSTM, max-pooled over the report (Rios et al. 2021).

    Parameters
    ----------
    hidden_size : int, default=64
        The size of the state in each direction.

    Examples
    --------
    >>> from skpath import LSTMClassifier
    >>> X, y = ["breast, ductal carcinoma", "lung, adenocarcinoma"] * 4, ["C50.9", "C34.9"] * 4
    >>> model = LSTMClassifier(hidden_size=16, min_tumors=1, random_state=0)
    >>> model.fit(X, y).predict(["lung, adenocarcinoma"]).tolist()
    ['C34.9']
    """

    hidden_size: int = 64
    dropout: float = 0.2
    learning_rate: float = 1e-2

    _encoder_name = "lstm"

    def _get_encoder_params(self) -> dict[str, Any]:
        check_count("hidden_size", self.hidden_size)
        return {"hidden_size": int(self.hidden_size)}


@add_shared_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class HiSANClassifier(WordClassifier):
    """A multi-task hierarchical self-attention network: words into lines, lines into a report.

    Lines are split as in steps 12 to 14 of Gao et al. (2020), and contain at most 50 tokens.

    Parameters
    ----------
    attention_dim : int, default=128
        The width of the attention layers, and of the report embedding.
    n_heads : int, default=8
        The number of attention heads. It must divide `attention_dim`.

    Examples
    --------
    >>> from skpath import HiSANClassifier
    >>> X, y = ["breast, ductal carcinoma", "lung, adenocarcinoma"] * 4, ["C50.9", "C34.9"] * 4
    >>> model = HiSANClassifier(attention_dim=16, n_heads=2, min_tumors=1, random_state=0)
    >>> model.fit(X, y).predict(["lung, adenocarcinoma"]).tolist()
    ['C34.9']
    """

    attention_dim: int = 128
    n_heads: int = 8
    dropout: float = 0.2
    learning_rate: float = 4e-3
    max_epochs: int = 10

    _encoder_name = "hisan"

    def _get_encoder_params(self) -> dict[str, Any]:
        check_count("attention_dim", self.attention_dim)
        check_count("n_heads", self.n_heads)
        if self.attention_dim % self.n_heads:
            raise InputError(
                f"{{parameter}} must divide attention_dim; got {self.n_heads} and "
                f"{self.attention_dim}.",
                parameter="n_heads",
            )
        sizes = {"attention_dim": int(self.attention_dim), "n_heads": int(self.n_heads)}
        return {**sizes, "dropout": float(self.dropout)}

    def _tokenize(self, texts: list[str]) -> Tokens:
        tokens = tokenize(texts, lines=True)
        return Tokens(tokens.words, *split_lines(tokens.ids, tokens.offsets, tokens.words))
