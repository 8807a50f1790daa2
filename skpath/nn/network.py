"""The multi-task network around an encoder: word indices in, each task's logits out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from skpath.nn.batch import TokenBatch
from skpath.nn.cnn import CNNEncoder
from skpath.nn.custom import CustomEncoder
from skpath.nn.hisan import HiSANEncoder
from skpath.nn.lstm import LSTMEncoder
from skpath.nn.transformer import TransformerEncoder

ENCODERS: dict[str, Any] = {
    "cnn": CNNEncoder,
    "lstm": LSTMEncoder,
    "hisan": HiSANEncoder,
    "custom": CustomEncoder,
    "transformer": TransformerEncoder,
}


class WordBatch(NamedTuple):
    """Reports whose `tokens.words` index `word_ids`, the batch's distinct vocabulary indices."""

    word_ids: Tensor
    tokens: TokenBatch


class ReportNetwork(nn.Module):
    """Word embeddings, an encoder, and one output row for each class of each task."""

    def __init__(
        self,
        vocabulary_size: int,
        embedding_dim: int,
        encoder: str,
        encoder_params: dict[str, Any],
        class_counts: Sequence[int],
        dropout: float,
    ) -> None:
        super().__init__()
        self.class_counts = list(class_counts)
        # With sparse gradients, the cost of a training step is independent of vocabulary_size.
        self.word_embeddings = nn.Embedding.from_pretrained(
            torch.zeros(vocabulary_size, embedding_dim), freeze=False, sparse=True
        )
        self.encoder = ENCODERS[encoder](embedding_dim, **encoder_params)
        self.dropout = Dropout(dropout)
        self.head = nn.Linear(self.encoder.output_dim, sum(class_counts))

    def forward(self, batch: WordBatch) -> Tensor:
        """Return the (reports, output_dim) embeddings."""
        return self.encoder(self.word_embeddings(batch.word_ids), batch.tokens)

    def compute_logits(self, embeddings: Tensor) -> list[Tensor]:
        """Return each task's (reports, classes) logits."""
        return list(self.head(self.dropout(embeddings)).split(self.class_counts, dim=1))


class Dropout(nn.Dropout):
    """Dropout from uniform noise, which a CPU samples several times faster than Bernoulli noise."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.p:
            return values
        return values * ((torch.rand_like(values) >= self.p) / (1 - self.p))


def compute_task_loss(
    logits: Sequence[Tensor],
    labels: Tensor,
    class_weights: Sequence[Tensor] = (),
    smoothing: float = 0.0,
    sample_weight: Tensor | None = None,
) -> Tensor:
    """Sum each task's mean cross-entropy over its labeled reports. A label of -1 is missing.

    A report has the weight of its own class. torch's ``weight=`` would also weight the smoothed
    fraction of a label by the class that receives it, which biases every report to rare classes.
    """
    sums = []
    for task, (scores, column) in enumerate(zip(logits, labels.T, strict=True)):
        losses = cross_entropy(
            scores, column, ignore_index=-1, reduction="none", label_smoothing=smoothing
        )
        if sample_weight is not None:
            losses = sample_weight * losses
        sums.append((class_weights[task][column] * losses if class_weights else losses).sum())
    return average_per_label(sums, labels)


def average_per_label(sums: list[Tensor], labels: Tensor) -> Tensor:
    """Divide each task's summed loss by its label count, which may be 0, and sum the results."""
    return (torch.stack(sums) / (labels >= 0).sum(dim=0).clamp(min=1)).sum()
