"""Convert token indices to batches of tensors, and iterate over the batches of an epoch."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from skpath._text import LINE_BREAK_ID, UNKNOWN_ID
from skpath._utils import split_by_size
from skpath.nn import TokenBatch, WordBatch

_MIN_BATCH_COUNT = 16  # a tiny corpus gets smaller batches, or an epoch would be a single step


@dataclass(frozen=True, repr=False)
class Batch:
    """Class indices of shape (reports, tasks), the module's inputs, and the sample weights."""

    labels: Tensor
    inputs: Any
    weights: Tensor | None = None

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True, repr=False)
class Examples:
    """The training examples, which are reports or tumors.

    Attributes
    ----------
    costs : ndarray of int
        The memory cost of each example.
    max_cost : int
        A batch is split where the cumulative cost exceeds this.
    collate : callable
        Builds a batch from example indices and a generator, which is None in evaluation.
    digest : str
        Identifies the data in a checkpoint.
    """

    costs: np.ndarray
    max_cost: int
    collate: Callable[[np.ndarray, np.random.Generator | None], Batch]
    digest: str = ""


@dataclass(repr=False)
class BatchLoader:
    """Yields one epoch of ``(X, y)`` pairs. With `rng`, each iteration is shuffled anew."""

    examples: Examples
    indices: np.ndarray
    batch_size: int
    rng: np.random.Generator | None
    yielded_count: int = 0

    def __len__(self) -> int:
        """Return the number of examples: skorch's callbacks receive the loader as a dataset."""
        return len(self.indices)

    def __iter__(self) -> Iterator[tuple[Batch, Tensor]]:
        count = len(self.indices)
        batch_count = max(math.ceil(count / self.batch_size), min(_MIN_BATCH_COUNT, count))
        order = self.indices if self.rng is None else self.rng.permutation(self.indices)
        for indices in np.array_split(order, batch_count):
            for chunk in split_by_size(self.examples.costs[indices], self.examples.max_cost):
                self.yielded_count += len(indices[chunk])
                batch = self.examples.collate(indices[chunk], self.rng)
                yield batch, batch.labels


def to_tensor(values: np.ndarray, device: torch.device) -> Tensor:
    """Copy an array to `device`, as int64 or float32."""
    dtype = np.float32 if values.dtype.kind == "f" else np.int64
    return torch.from_numpy(np.require(values, dtype, ["C", "W"])).to(device)


def build_word_batch(ids: np.ndarray, offsets: np.ndarray, device: torch.device) -> WordBatch:
    """Index a batch's distinct words from 0, which remains the line break."""
    words, word_ids = pd.factorize(np.concatenate([[LINE_BREAK_ID], ids], dtype=np.int32))
    tokens = TokenBatch(to_tensor(words[1:], device), to_tensor(offsets, device))
    return WordBatch(to_tensor(word_ids, device), tokens)


def apply_word_dropout(ids: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Replace a fraction `rate` of the words by the unknown word."""
    is_dropped = (rng.random(len(ids), dtype=np.float32) < rate) & (ids != LINE_BREAK_ID)
    return np.where(is_dropped, UNKNOWN_ID, ids)


def normalize_weights(sample_weight: np.ndarray | None) -> np.ndarray | None:
    """Scale `sample_weight` to a mean of 1, so that its unit does not affect the regularization."""
    return None if sample_weight is None else sample_weight / sample_weight.mean()
