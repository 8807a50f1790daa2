"""A bidirectional LSTM, max-pooled over the report.

Reports are sorted by length and processed in blocks of time steps. A block contains only the
reports that have not ended, so it has nearly as little padding as a `PackedSequence`. But it is a
dense tensor, which oneDNN's fused kernel requires and cuDNN's accepts. The state is carried from
block to block, so the result equals that of a single pass.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from skpath._utils import split_by_size
from skpath.nn._kernels.determinism import disable_tf32
from skpath.nn.batch import TokenBatch
from skpath.nn.ragged import create_zero_embeddings, run_checkpointed

# The min_tokens, max_tokens and min_fill of `_iter_blocks`.
_CPU_BLOCK_LIMITS = (512, 4_096, 0.8)
_GPU_BLOCK_LIMITS = (8_192, 32_768, 0.5)
_CHUNK_TOKENS = 40_000  # only a batch's first chunk stores activations; the others recompute them

_Block = tuple[int, int, int]  # the start step, the stop step, and the number of active reports


class LSTMEncoder(nn.Module):
    """An LSTM in each direction, with each unit max-pooled. An empty report maps to zeros.

    Parameters
    ----------
    dim : int
        The size of a word vector.
    hidden_size : int
        The size of each direction's state. `output_dim` is twice that.
    """

    def __init__(self, dim: int, hidden_size: int) -> None:
        super().__init__()
        self.output_dim = 2 * hidden_size
        self.forward_lstm = nn.LSTM(dim, hidden_size)
        self.backward_lstm = nn.LSTM(dim, hidden_size)

    def train(self, mode: bool = True) -> Self:
        """Set only this module's flag: cuDNN cannot differentiate an LSTM in eval mode."""
        self.training = mode
        return self

    def forward(self, vectors: Tensor, batch: TokenBatch) -> Tensor:
        """Map (words, dim) vectors and a batch to (reports, output_dim) embeddings."""
        lengths, order = batch.offsets.diff().sort(descending=True, stable=True)
        starts = batch.offsets[order]
        directions = (
            _Direction(self.forward_lstm, batch.words, starts, 1, lengths),
            _Direction(self.backward_lstm, batch.words, starts + lengths - 1, -1, lengths),
        )
        maxima = torch.cat([direction.pool_states(vectors) for direction in directions], dim=1)
        return maxima.index_select(0, order.argsort())


class _Direction(NamedTuple):
    """One pass over reports of descending `lengths`. Step t is token ``starts + stride * t``."""

    lstm: nn.LSTM
    words: Tensor
    starts: Tensor
    stride: int
    lengths: Tensor

    def pool_states(self, vectors: Tensor) -> Tensor:
        """Return the maximum of each report's hidden states."""
        shape = len(self.lengths), self.lstm.hidden_size
        maxima = create_zero_embeddings(vectors, *shape)
        maxima = maxima.masked_fill(self.lengths[:, None] > 0, -torch.inf)
        zeros = vectors.new_zeros(1, *shape)
        state: tuple[Tensor, ...] = (maxima, zeros, zeros)
        limits = _CPU_BLOCK_LIMITS if vectors.is_cpu else _GPU_BLOCK_LIMITS
        blocks = list(_iter_blocks(self.lengths.cpu().numpy(), *limits))
        sizes = np.array([(stop - start) * count for start, stop, count in blocks])
        for chunk in split_by_size(sizes, _CHUNK_TOKENS):
            run_chunk = partial(self.run_blocks, blocks[chunk])
            if chunk.start == 0 or not torch.is_grad_enabled():
                state = run_chunk(vectors, *state)
            else:
                state = run_checkpointed(run_chunk, self.lstm, vectors, *state)
        return state[0]

    def run_blocks(
        self, blocks: list[_Block], vectors: Tensor, maxima: Tensor, hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Update the maxima and the LSTM's state over consecutive blocks."""
        for start, stop, count in blocks:
            steps = torch.arange(start, stop, device=vectors.device)[:, None]
            last_steps = self.lengths[:count] - 1
            tokens = self.words[self.starts[:count] + self.stride * steps.minimum(last_steps)]
            inputs = embedding(tokens, vectors)
            with disable_tf32(inputs):
                states, (hidden, cell) = self.lstm(inputs, (hidden[:, :count], cell[:, :count]))
            states = states.masked_fill((steps > last_steps)[..., None], -torch.inf)
            block_maxima = states.max(0).values if states.requires_grad else states.amax(0)
            maxima = torch.cat([maxima[:count].maximum(block_maxima), maxima[count:]])
        return maxima, hidden, cell


def _iter_blocks(
    lengths: np.ndarray, min_tokens: int, max_tokens: int, min_fill: float
) -> Iterator[_Block]:
    """Split the steps of reports of descending `lengths` into blocks.

    Within the limits on tokens, a block stops when less than `min_fill` of its reports are active.
    """
    start = 0
    while count := int(np.count_nonzero(lengths > start)):
        step_count = lengths[int(min_fill * count)] - start
        step_count = np.clip(step_count, min_tokens // count, max(1, max_tokens // count))
        stop = int(min(start + step_count, lengths[0]))
        yield start, stop, count
        start = stop
