"""Variable-length sequences, concatenated with offsets."""

from typing import NamedTuple

import torch
from torch import Tensor

LINE_BREAK = 0
"""The word index that ends a line. Only HiSAN's batches contain it."""


class TokenBatch(NamedTuple):
    """Reports concatenated with offsets, without padding.

    Attributes
    ----------
    words : int64 tensor of shape (tokens,)
        Each token's row in the word vectors that are passed with the batch.
    offsets : int64 tensor of shape (reports + 1,)
        Report r is ``words[offsets[r]:offsets[r + 1]]``. It may be empty.
    """

    words: Tensor
    offsets: Tensor


def compute_segment_ids(offsets: Tensor) -> Tensor:
    """Return the index of the sequence that contains each item."""
    return torch.repeat_interleave(offsets.diff())
