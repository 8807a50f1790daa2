"""`TransformerClassifier`."""

from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from skpath._backend import build_word_batch
from skpath._text import Tokens, find_token_spans, iter_text_chunks
from skpath._utils import (
    check_choice,
    check_count,
    check_number,
    compute_offsets,
    select_segments,
    split_by_size,
)
from skpath._validation import Reports
from skpath.base import TokenAttributions
from skpath.exceptions import InputError
from skpath.neural_network._base import NeuralClassifier
from skpath.neural_network._docstrings import add_shared_docstring
from skpath.neural_network._loss import NetworkInputs
from skpath.neural_network._pretrained import encode_subwords, load_pretrained_model
from skpath.nn import ReportNetwork

_NORMALIZATION_REPORTS = 128  # the sample that standardizes the features before fine-tuning
_MIN_WINDOW_SIZE = 8


@add_shared_docstring
@dataclass(repr=False, eq=False)
class TransformerClassifier(NeuralClassifier):
    """A multi-task network over a pretrained Hugging Face encoder. Needs the extra "transformers".

    A report is split into windows, so it is never truncated. Its embedding is the mean and the
    maximum of the hidden states of all its tokens. The fitted model contains the tokenizer and
    the weights, so it predicts without the network or the directory.

    Parameters
    ----------
    model_name : str or path
        The name of an encoder on the Hugging Face Hub, or its directory. Remote code is never run.
    fine_tune : bool, default=True
        Train the encoder too. If False it is frozen, and each report is encoded once.
    encoder_learning_rate : float, default=1e-4
        The peak learning rate of the pretrained weights. `learning_rate` is that of the others.
    window_size : int, default=256
        The maximum number of subwords in a window. It is lowered to the model's own limit.

    Examples
    --------
    >>> from skpath import TransformerClassifier
    >>> model = TransformerClassifier("sentence-transformers/all-MiniLM-L6-v2", fine_tune=False)
    >>> X, y = ["breast, ductal carcinoma", "lung, adenocarcinoma"] * 4, ["C50.9", "C34.9"] * 4
    >>> model.fit(X, y).predict(["adenocarcinoma of the lung"]).tolist()  # doctest: +SKIP
    ['C34.9']
    """

    model_name: str | PathLike[str]
    _: KW_ONLY
    fine_tune: bool = True
    encoder_learning_rate: float = 1e-4
    window_size: int = 256
    dropout: float = 0.1
    word_dropout: float = 0.0
    learning_rate: float = 1e-3
    max_epochs: int = 10
    batch_size: int = 16

    _encoder_name = "transformer"
    _max_batch_tokens = 32_768

    def _check_params(self) -> None:
        super()._check_params()
        check_choice("fine_tune", self.fine_tune, (False, True))
        check_number("encoder_learning_rate", self.encoder_learning_rate, "(0, inf)")
        check_count("window_size", self.window_size, min_value=_MIN_WINDOW_SIZE)
        if not isinstance(self.model_name, str | PathLike):
            message = "{parameter} must be the Hugging Face name or the directory of a model."
            raise InputError(message, parameter="model_name")

    def _prepare_inputs(
        self,
        reports: Reports,
        names: list[str],
        descriptions: list[str],
        previous: dict[str, Any],
        rng: np.random.Generator,
    ) -> NetworkInputs:
        if previous:
            self.tokenizer_, stored, weights = previous["tokenizer_"], previous["network_"], None
            vectors = stored.weights["word_embeddings.weight"].copy()
            params = stored.params["encoder_params"]
        else:
            model = load_pretrained_model(self.model_name, self.window_size)
            self.tokenizer_, weights = model.tokenizer, model.weights
            vectors, params = model.vectors, model.encoder_params
        tokens = self._encode_corpus(reports.texts), *map(self._encode_texts, (names, descriptions))
        return NetworkInputs(tokens[0], tokens[1], tokens[2], vectors, params, weights)

    @torch.no_grad()
    def _prepare_network(
        self, network: ReportNetwork, inputs: NetworkInputs, is_warm: bool, device: torch.device
    ) -> np.ndarray | None:
        encoder = network.encoder
        encoder.load_state_dict(encoder.state_dict() | (inputs.pretrained_weights or {}))
        network.to(device).eval()
        lengths = np.diff(inputs.reports.offsets)
        if self.fine_tune:
            if not is_warm:
                rows = np.flatnonzero(lengths)
                sample = rows[:: len(rows) // _NORMALIZATION_REPORTS + 1]
                encoder.fit_normalization(self._pool_tokens(network, inputs.reports, sample))
            return None
        encoder.requires_grad_(False)
        network.word_embeddings.requires_grad_(False)
        features = [
            self._pool_tokens(network, tokens, np.arange(len(tokens.offsets) - 1))
            for tokens in (inputs.reports, inputs.names)
        ]
        if not is_warm:
            encoder.fit_normalization(features[0][torch.from_numpy(lengths > 0)])
        is_nonempty = np.concatenate([lengths, np.diff(inputs.names.offsets)]) > 0
        encoder.cpu()  # the features of a large corpus need not fit on the GPU
        return encoder.normalize_features(
            torch.cat(features), torch.from_numpy(is_nonempty)
        ).numpy()

    def _pool_tokens(self, network: ReportNetwork, tokens: Tokens, rows: np.ndarray) -> Tensor:
        """Return the features of `rows` before normalization, on the CPU."""
        features, device = [], network.head.weight.device
        for chunk in split_by_size(np.diff(tokens.offsets)[rows], self._max_batch_tokens):
            positions, offsets = select_segments(tokens.offsets, rows[chunk])
            word_ids, batch = build_word_batch(tokens.ids[positions], offsets, device)
            features.append(
                network.encoder.pool_tokens(network.word_embeddings(word_ids), batch).cpu()
            )
        return torch.cat(features)

    def _get_learning_rate_scales(self, network: ReportNetwork) -> dict[Tensor, float]:
        pretrained = [*network.word_embeddings.parameters(), *network.encoder.parameters()]
        return dict.fromkeys(pretrained, self.encoder_learning_rate / self.learning_rate)

    def _encode_texts(self, texts: list[str]) -> Tokens:
        return encode_subwords(self.tokenizer_, texts)[0]

    def _encode_corpus(self, texts: pd.Series) -> Tokens:
        chunks = [self._encode_texts(chunk) for chunk in iter_text_chunks(texts)]
        lengths = np.concatenate([np.diff(chunk.offsets) for chunk in chunks])
        return Tokens([], np.concatenate([chunk.ids for chunk in chunks]), compute_offsets(lengths))

    def compute_token_attributions(
        self, texts: list[str], class_indices: np.ndarray, alone: bool = False
    ) -> TokenAttributions:
        """Add each subword's attribution to the first of skpath's tokens that it overlaps."""
        subwords = super().compute_token_attributions(texts, class_indices, alone)
        offsets = compute_offsets(np.array([len(find_token_spans(text)[0]) for text in texts]))
        _, token_indices = encode_subwords(self.tokenizer_, texts)
        starts = np.repeat(offsets[:-1], np.diff(subwords.offsets))
        weights = np.zeros((offsets[-1], class_indices.shape[1]), np.float32)
        np.add.at(weights, starts + token_indices, subwords.tokens)
        return TokenAttributions(weights, offsets, subwords.probabilities)

    def can_fine_tune(self) -> bool:
        return bool(self.fine_tune)
