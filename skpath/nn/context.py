"""Layers that classify a report with its case, from embeddings or from log-probabilities."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from skpath.nn.batch import compute_segment_ids
from skpath.nn.crf import CRF
from skpath.nn.mixers import (
    MIXERS,
    build_attention_mask,
    build_case_buckets,
    compute_running_maximum,
    count_neighbors,
    scatter_reports,
)
from skpath.nn.network import Dropout, average_per_label, compute_task_loss

_EMBEDDING_STATE_DIM = 300  # as in the paper
_EVIDENCE_STATE_DIM = 48
_MIN_LOG_PROBA = -15.0  # lower values carry no further information


class ContextLayer(nn.Module):
    """The output stage of a context layer: a softmax or a CRF for each task.

    Subclasses map (reports, features) and the tumors' `offsets` to each task's logits, and to
    the (reports, dim) hidden states that they are computed from.
    """

    def __init__(self, class_counts: Sequence[int], crf: bool, online: bool) -> None:
        super().__init__()
        self.class_counts, self.online = list(class_counts), online
        self.crfs: Any = nn.ModuleList(CRF(count) for count in class_counts if crf)

    def compute_loss(
        self,
        logits: list[Tensor],
        labels: Tensor,
        offsets: Tensor,
        sample_weight: Tensor | None = None,
    ) -> Tensor:
        """Sum each task's negative log-likelihood per label.

        A CRF scores whole tumors, so each has the mean `sample_weight` of its reports.
        """
        if not self.crfs:
            return compute_task_loss(logits, labels, sample_weight=sample_weight)
        if sample_weight is not None:
            means = torch.segment_reduce(sample_weight, "mean", offsets=offsets)
            sample_weight = means[compute_segment_ids(offsets)]
        losses = [
            crf.compute_loss(scores, column, offsets, sample_weight)
            for crf, scores, column in zip(self.crfs, logits, labels.T, strict=True)
        ]
        return average_per_label(losses, labels)

    def compute_log_proba(self, logits: list[Tensor], offsets: Tensor) -> list[Tensor]:
        """Return each task's (reports, classes) log-probabilities."""
        if not self.crfs:
            return [scores.log_softmax(dim=1) for scores in logits]
        tasks = zip(self.crfs, logits, strict=True)
        return [crf.compute_log_marginals(scores, offsets, self.online) for crf, scores in tasks]

    def _split_tasks(self, columns: Tensor) -> list[Tensor]:
        return list(columns.split(self.class_counts, dim=1))


class EmbeddingContext(ContextLayer):
    """The layer of Gao et al. (2020), with a residual connection, over report embeddings."""

    def __init__(
        self, input_dim: int, class_counts: Sequence[int], mixer: str, crf: bool, online: bool
    ) -> None:
        super().__init__(class_counts, crf, online)
        dim = _EMBEDDING_STATE_DIM
        self.input_projection = nn.Sequential(Dropout(0.5), nn.Linear(input_dim, dim))
        self.mixer = MIXERS[mixer](dim, online)
        self.head = nn.Sequential(Dropout(0.1), nn.Linear(dim, sum(class_counts)))

    def forward(self, embeddings: Tensor, offsets: Tensor) -> tuple[list[Tensor], Tensor]:
        states = self.mixer(self.input_projection(embeddings), offsets)
        return self._split_tasks(self.head(states)), states


class MaximumContext(ContextLayer):
    """An output layer over the elementwise maximum of the case's embeddings.

    For a max-pooled encoder this approximates the embedding of the concatenated reports, at a
    cost that is linear in the case's length even with `online`.
    """

    def __init__(self, input_dim: int, class_counts: Sequence[int], online: bool) -> None:
        super().__init__(class_counts, False, online)
        self.head = nn.Sequential(Dropout(0.5), nn.Linear(input_dim, sum(class_counts)))

    def forward(self, embeddings: Tensor, offsets: Tensor) -> tuple[list[Tensor], Tensor]:
        if self.online:
            states = compute_running_maximum(embeddings, offsets)
            return self._split_tasks(self.head(states)), states
        # Ties are common, and segment_reduce would pass a negative gradient to each tied report.
        tumors = compute_segment_ids(offsets)
        cases = embeddings.new_full((len(offsets) - 1, embeddings.shape[1]), -torch.inf)
        cases = cases.scatter_reduce(0, tumors[:, None].expand_as(embeddings), embeddings, "amax")
        states = embedding(tumors, cases)  # the gradient of indexing is nondeterministic
        # In training, each report has its own dropout mask.
        logits = self.head(states) if self.training else self.head(cases)[tumors]
        return self._split_tasks(logits), states


class EvidenceContext(ContextLayer):
    """Pools the encoder's log-probabilities, with a learned weight for each report.

    A report's evidence for a code is its log-probability minus the code's log prior. For each
    report and task, the mixer outputs a pooling score, and gates on the pooled evidence, the
    report's own evidence and the prior. These are shared by all codes, so they apply to rare ones
    too. A linear correction from the mixer's state adds code-specific effects, such as a code's
    usual position in a case.
    """

    log_prior: Tensor

    def __init__(self, class_counts: Sequence[int], mixer: str, crf: bool, online: bool) -> None:
        super().__init__(class_counts, crf, online)
        dim, class_count, task_count = _EVIDENCE_STATE_DIM, sum(class_counts), len(class_counts)
        self.register_buffer("log_prior", torch.zeros(class_count))
        self.probability_projection = nn.Sequential(Dropout(0.2), nn.Linear(class_count, dim))
        self.confidence_projection = nn.Linear(3 * task_count + 1, dim)
        self.mixer = MIXERS[mixer](dim, online)
        self.gates = nn.Linear(dim, 4 * task_count)
        self.correction = nn.Sequential(Dropout(0.2), nn.Linear(dim, class_count))
        for parameter in (*self.gates.parameters(), *self.correction.parameters()):
            nn.init.zeros_(parameter)  # untrained, the layer is the mean of the log-probabilities

    def forward(self, log_proba: Tensor, offsets: Tensor) -> tuple[list[Tensor], Tensor]:
        log_proba = log_proba.clamp(min=_MIN_LOG_PROBA)
        proba, evidence = log_proba.exp(), log_proba - self.log_prior
        features = self.probability_projection(proba) + self.confidence_projection(
            self._compute_confidence_features(proba, evidence, offsets)
        )
        states = self.mixer(features.tanh(), offsets)
        pooling_scores, case_gates, own_gates, prior_gates = self.gates(states.tanh()).chunk(4, 1)
        logits = self._split_tasks(self.correction(states))
        for gates, terms in (
            (1 + case_gates, self._pool_evidence(evidence, pooling_scores, offsets)),
            (own_gates, evidence),
            (1 + prior_gates, self.log_prior[None]),
        ):
            tasks = zip(logits, gates.split(1, dim=1), self._split_tasks(terms), strict=True)
            logits = [total.addcmul(gate, term) for total, gate, term in tasks]
        return logits, states

    def _compute_confidence_features(
        self, proba: Tensor, evidence: Tensor, offsets: Tensor
    ) -> Tensor:
        """Return the log-count of visible reports, and each task's confidence and KL divergence."""
        earlier_count, later_count = count_neighbors(offsets)
        features = [(1 + earlier_count + (0 if self.online else later_count)).clamp(max=16).log()]
        for task_proba, task_evidence in zip(
            self._split_tasks(proba), self._split_tasks(evidence), strict=True
        ):
            max_proba = task_proba.amax(dim=1)
            divergence = (task_proba * task_evidence).sum(dim=1)
            features += [max_proba, -(1.001 - max_proba).log() / 4, divergence / 2]
        return torch.stack(features, dim=1)

    def _pool_evidence(self, evidence: Tensor, pooling_scores: Tensor, offsets: Tensor) -> Tensor:
        """Average each task's evidence over the visible reports, by softmax of `pooling_scores`."""
        buckets, results = build_case_buckets(offsets), []
        for bucket in buckets:
            scores = pooling_scores[bucket.positions].permute(2, 0, 1)[:, :, None]
            attention_mask = build_attention_mask(bucket, self.online)
            weights = torch.where(attention_mask, scores, -torch.inf).softmax(dim=-1)
            tasks = evidence[bucket.positions].split(self.class_counts, dim=2)
            pooled = torch.cat([w @ task for w, task in zip(weights, tasks, strict=True)], dim=2)
            results.append(pooled.expand(-1, bucket.mask.shape[1], -1)[bucket.mask])
        return scatter_reports(results, buckets, evidence)
