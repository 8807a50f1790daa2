"""Train context layers, on an encoder's outputs or end to end with it, and apply them."""

from dataclasses import dataclass, replace
from functools import cached_property
from inspect import signature
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skpath._backend import (
    MODULES,
    Batch,
    Examples,
    StoredModule,
    TrainingConfig,
    isolate_torch,
    normalize_weights,
    seed_torch,
    to_tensor,
    train_module,
)
from skpath._utils import select_segments
from skpath.nn import ContextLayer, EvidenceContext, ReportNetwork, compute_task_loss

EMBEDDING, EVIDENCE, MAXIMUM = "embedding_context", "evidence_context", "maximum_context"

_LEARNING_RATE_SCALES = {EMBEDDING: 1, EVIDENCE: 3, MAXIMUM: 5}
_MAX_BATCH_REPORTS = 2_000
_FINE_TUNING_EPOCHS = 3
_FINE_TUNING_RATE_SCALE = 0.2  # relative to the encoder's learning_rate


@dataclass(frozen=True)
class Cases:
    """Training tumors: tumor t is ``rows[offsets[t]:offsets[t + 1]]`` of `labels` and `weights`."""

    rows: np.ndarray
    offsets: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None = None

    @cached_property
    def normalized_weights(self) -> np.ndarray | None:
        return normalize_weights(self.weights)

    def select_tumors(self, tumors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and offsets of `tumors`."""
        positions, offsets = select_segments(self.offsets, tumors)
        return self.rows[positions], offsets


@dataclass(frozen=True)
class ContextTrainer:
    """Trains layers that have the same `params`: mixer, crf and online.

    `counts` holds each task's number of reports in each class.
    """

    params: dict[str, Any]
    counts: list[np.ndarray]
    config: TrainingConfig
    device: torch.device
    rng: np.random.Generator

    def fit(
        self, kind: str, features: np.ndarray, cases: Cases, sources: np.ndarray | None = None
    ) -> tuple[StoredModule, list[dict[str, float]]]:
        """Train a layer on fixed `features`. Return it and its history.

        `sources` holds each report's row of `features`, if reports share rows.
        """

        def collate(tumors: np.ndarray, rng: np.random.Generator | None) -> Batch:
            rows, offsets = cases.select_tumors(tumors)
            inputs = to_tensor(features[rows if sources is None else sources[rows]], self.device)
            return self._build_batch(inputs, cases, rows, offsets)

        class_counts = [len(count) for count in self.counts]
        arguments = {"input_dim": features.shape[1], "class_counts": class_counts, **self.params}
        params = {name: arguments[name] for name in signature(MODULES[kind]).parameters}
        learning_rate = _LEARNING_RATE_SCALES[kind] * self.config.learning_rate
        with seed_torch(int(self.rng.integers(2**63)), self.device):
            layer: Any = MODULES[kind](**params)
            if isinstance(layer, EvidenceContext):
                priors = [np.log((count + 1) / (count + 1).sum()) for count in self.counts]
                layer.log_prior.copy_(torch.from_numpy(np.concatenate(priors)))
            examples = Examples(np.diff(cases.offsets), _MAX_BATCH_REPORTS, collate)
            config = replace(self.config, learning_rate=learning_rate)
            history = self._train_module(_ContextLoss(layer), examples, config)
        return StoredModule.from_module(kind, params, layer), history

    def fit_end_to_end(
        self, encoder: Any, texts: Any, stored: StoredModule, cases: Cases
    ) -> StoredModule:
        """Fine-tune a fitted encoder, in place, with its trained layer. Return the new layer."""
        session, layer = encoder.start_fine_tuning(texts, self.device), stored.build(self.device)

        def collate(tumors: np.ndarray, rng: np.random.Generator | None) -> Batch:
            rows, offsets = cases.select_tumors(tumors)
            inputs = session.build_inputs(rows, rng or self.rng)
            return self._build_batch(inputs, cases, rows, offsets)

        costs = np.add.reduceat(session.token_counts[cases.rows], cases.offsets[:-1])
        config = replace(
            self.config,
            learning_rate=_FINE_TUNING_RATE_SCALE * session.config.learning_rate,
            learning_rate_scales=session.config.learning_rate_scales,
            max_epochs=min(_FINE_TUNING_EPOCHS, session.config.max_epochs),
            label="end to end",
        )
        with seed_torch(int(self.rng.integers(2**63)), self.device):
            examples = Examples(costs, session.max_tokens, collate)
            self._train_module(_JointLoss(session.network, layer), examples, config)
        session.commit()
        return StoredModule.from_module(stored.kind, stored.params, layer)

    def _build_batch(
        self, inputs: Any, cases: Cases, rows: np.ndarray, offsets: np.ndarray
    ) -> Batch:
        weights = cases.normalized_weights
        return Batch(
            to_tensor(cases.labels[rows], self.device),
            (inputs, to_tensor(offsets, self.device)),
            None if weights is None else to_tensor(weights[rows], self.device),
        )

    def _train_module(
        self, module: nn.Module, examples: Examples, config: TrainingConfig
    ) -> list[dict[str, float]]:
        validation_mask = np.zeros(len(examples.costs), dtype=bool)
        return train_module(module, examples, validation_mask, config, self.device, self.rng)


@isolate_torch()
@torch.no_grad()
def apply_layers(
    layers: list[StoredModule],
    log_proba: list[np.ndarray],
    embeddings: np.ndarray,
    offsets: np.ndarray,
    device: torch.device,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the mean of the layers' log-probabilities, and their concatenated states."""
    tumor_offsets, outputs, states = to_tensor(offsets, device), [], []
    for stored in layers:
        layer = stored.get_module(device)
        features = np.hstack(log_proba) if stored.kind == EVIDENCE else embeddings
        logits, state = layer(to_tensor(features, device), tumor_offsets)
        outputs.append(layer.compute_log_proba(logits, tumor_offsets))
        states.append(state)
    means = (torch.stack(task).mean(dim=0) for task in zip(*outputs, strict=True))
    log_proba = [mean.log_softmax(dim=1).cpu().numpy() for mean in means]
    return log_proba, torch.cat(states, dim=1).cpu().numpy()


class _ContextLoss(nn.Module):
    def __init__(self, layer: ContextLayer) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, batch: Batch) -> tuple[list[Tensor], Tensor]:
        features, offsets = batch.inputs
        logits, _ = self.layer(features, offsets)
        return logits, self.layer.compute_loss(logits, batch.labels, offsets, batch.weights)


class _JointLoss(_ContextLoss):
    """Adds the encoder's own loss, because its probabilities are still used."""

    def __init__(self, network: ReportNetwork, layer: ContextLayer) -> None:
        super().__init__(layer)
        self.network = network

    def forward(self, batch: Batch) -> tuple[list[Tensor], Tensor]:
        words, offsets = batch.inputs
        embeddings = self.network(words)
        logits, loss = super().forward(replace(batch, inputs=(embeddings, offsets)))
        own_logits = self.network.compute_logits(embeddings)
        own_loss = compute_task_loss(own_logits, batch.labels, sample_weight=batch.weights)
        return logits, loss + own_loss
