"""The training batches of a report network, and its loss."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from skpath._backend import Batch, apply_word_dropout, build_word_batch, to_tensor
from skpath._text import Tokens
from skpath._utils import select_segments
from skpath.neural_network._label_descriptions import CodeNames
from skpath.nn import HierarchyLoss, ReportNetwork, TokenBatch, compute_task_loss

_NAMES_PER_CODE = 30  # in an epoch, but never more names than reports
_PENALTY_INTERVAL = 8  # R is batch-independent and costly: compute it every 8 steps, scaled by 8


class NetworkInputs(NamedTuple):
    """The tokenized reports, code names and node descriptions, whose IDs index `vectors`.

    `encoder_params` are the encoder's constructor arguments, and `pretrained_weights` are
    parameters to load into it.
    """

    reports: Tokens
    names: Tokens
    descriptions: Tokens
    vectors: np.ndarray
    encoder_params: dict[str, Any]
    pretrained_weights: dict[str, Tensor] | None = None


class BatchInputs(NamedTuple):
    """A batch's reports and the hierarchy's descriptions, as indices into `word_ids`.

    The reports use the first `report_word_count` of these words. One lookup serves both, so that
    the word embeddings' gradient contains each row once. `embeddings` replaces `tokens` if the
    encoder is frozen.
    """

    word_ids: Tensor
    report_word_count: int
    tokens: TokenBatch
    descriptions: Tensor
    embeddings: Tensor | None


@dataclass(frozen=True, repr=False)
class ReportCollator:
    """Builds batches. In training it applies word dropout, and appends sampled code names.

    `embeddings`, of a frozen encoder, has a row for each report and then for each name.
    """

    inputs: NetworkInputs
    labels: np.ndarray
    weights: np.ndarray | None
    names: CodeNames
    word_dropout: float
    embeddings: np.ndarray | None
    device: torch.device

    def __call__(self, rows: np.ndarray, rng: np.random.Generator | None) -> Batch:
        ids, offsets = self._select_tokens(self.inputs.reports, rows)
        labels, name_indices = self.labels[rows], rows[:0]
        if rng is not None and self.word_dropout:
            ids = apply_word_dropout(ids, self.word_dropout, rng)
        if rng is not None and self.names.texts:
            fraction = min(1, _NAMES_PER_CODE * self.names.code_count / len(self.labels))
            name_indices = self.names.sample_indices(math.ceil(fraction * len(rows)), rng)
            name_ids, name_offsets = self._select_tokens(self.inputs.names, name_indices)
            offsets = np.concatenate([offsets, len(ids) + name_offsets[1:]])
            ids = np.concatenate([ids, name_ids])
            labels = np.concatenate([labels, self.names.labels[name_indices]])
        embeddings = weights = None
        if self.embeddings is not None:
            indices = np.concatenate([rows, len(self.labels) + name_indices])
            embeddings = to_tensor(self.embeddings[indices], self.device)
        if self.weights is not None:
            name_weights = np.ones(len(name_indices))
            weights = to_tensor(np.concatenate([self.weights[rows], name_weights]), self.device)
        word_ids, (words, report_offsets) = build_word_batch(
            np.concatenate([ids, self.inputs.descriptions.ids]), offsets, self.device
        )
        word_count = int(words[: len(ids)].max()) + 1 if len(ids) else 1
        tokens = TokenBatch(words[: len(ids)], report_offsets)
        inputs = BatchInputs(word_ids, word_count, tokens, words[len(ids) :], embeddings)
        return Batch(to_tensor(labels, self.device), inputs, weights)

    def _select_tokens(self, tokens: Tokens, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        positions, offsets = select_segments(
            tokens.offsets, rows if self.embeddings is None else rows[:0]
        )
        return tokens.ids[positions], offsets


class ReportLoss(nn.Module):
    """The tasks' cross-entropies, plus CE2 and λ·R. In eval mode, only the unsmoothed first."""

    def __init__(
        self,
        network: ReportNetwork,
        class_weights: list[Tensor],
        smoothing: float,
        hierarchy: HierarchyLoss | None,
        hierarchy_weight: float,
        matching_weight: float,
    ) -> None:
        super().__init__()
        self.network, self.class_weights, self.smoothing = network, class_weights, smoothing
        self.hierarchy = hierarchy
        self.hierarchy_weight, self.matching_weight = hierarchy_weight, matching_weight
        self.step_count = 0

    def forward(self, batch: Batch) -> tuple[list[Tensor], Tensor]:
        word_ids, report_word_count, tokens, descriptions, embeddings = batch.inputs
        vectors = self.network.word_embeddings(word_ids)
        if embeddings is None:
            embeddings = self.network.encoder(vectors[:report_word_count], tokens)
        logits = self.network.compute_logits(embeddings)
        smoothing = self.smoothing * self.training
        loss = compute_task_loss(logits, batch.labels, self.class_weights, smoothing, batch.weights)
        if self.hierarchy is None or not self.training:
            return logits, loss
        node_vectors = self.hierarchy.embed_nodes(vectors, descriptions)
        matching_loss = self.hierarchy.compute_matching_loss(
            node_vectors, self.network.dropout(embeddings), batch.labels, batch.weights
        )
        loss = loss + self.matching_weight * matching_loss / len(batch)
        self.step_count += 1
        if self.step_count % _PENALTY_INTERVAL == 0:
            penalty = self.hierarchy.compute_penalty(node_vectors, self.network.head.weight)
            loss = loss + _PENALTY_INTERVAL * self.hierarchy_weight * penalty
        return logits, loss

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.step_count)

    def set_extra_state(self, state: Tensor) -> None:
        self.step_count = int(state)
