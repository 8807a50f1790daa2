"""The text CNN of Kim (2014), computed by table lookup.

The product of a filter's tap and a word vector does not depend on the word's position. So one
matrix product tabulates the batch's distinct words against all taps, and a window's activation is
a sum of table rows. Only a filter's maximal window has a gradient. The result equals `Conv1d` and
max-pooling, with a window starting at every token and zero padding after the report's end.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from skpath.nn._kernels.conv_max_pool import (
    WindowLayout,
    build_layout,
    compute_window_gradients,
    find_max_windows,
)
from skpath.nn._kernels.matmul import apply_linear_in_chunks, pad_rows
from skpath.nn.batch import TokenBatch


class CNNEncoder(nn.Module):
    """Convolutions of several widths over word vectors, each max-pooled over the report.

    `filters[i]` has shape (taps, filters, dim). With `mixed_precision`, training builds its table
    in bfloat16 on a CPU that has instructions for it.
    """

    def __init__(
        self, dim: int, filter_sizes: Sequence[int], n_filters: int, mixed_precision: bool = False
    ) -> None:
        super().__init__()
        self.output_dim = len(filter_sizes) * n_filters
        self.mixed_precision = mixed_precision
        self.filters = nn.ParameterList(
            torch.empty(size, n_filters, dim).uniform_(-1, 1) / (size * dim) ** 0.5
            for size in filter_sizes
        )
        self.bias = nn.Parameter(torch.zeros(self.output_dim))

    def forward(self, vectors: Tensor, batch: TokenBatch) -> Tensor:
        """Map (words, dim) vectors and a batch to (reports, output_dim) embeddings."""
        layout = build_layout(batch, max(map(len, self.filters)), padding_index=len(vectors))
        vectors = pad_rows(vectors)
        is_mixed = self.training and self.mixed_precision and vectors.is_cpu and _has_bfloat16()
        cast_vectors = vectors.detach().to(torch.bfloat16 if is_mixed else vectors.dtype)
        maxima = [
            _ConvMaxPool.apply(vectors, filters, cast_vectors, layout) for filters in self.filters
        ]
        return torch.relu(torch.cat(maxima, dim=1) + self.bias)

    def iter_max_windows(
        self, vectors: Tensor, batch: TokenBatch
    ) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For each filter size, yield the maximal windows' sums, token positions and terms.

        Sums have shape (reports, filters), the others (reports, filters, taps). A position after
        the report's end has the term 0. There is no gradient.
        """
        layout = build_layout(batch, max(map(len, self.filters)), padding_index=len(vectors))
        vectors = pad_rows(vectors.detach())
        shift = (batch.offsets - layout.offsets)[:-1, None, None]
        for filters in self.filters:
            table = _build_table(vectors, filters.detach())
            sums, argmax = find_max_windows(table, layout)
            tap, unit = (torch.arange(size, device=filters.device) for size in filters.shape[:2])
            slots = argmax[..., None] + tap
            yield sums, slots + shift, table[layout.slots[slots], tap, unit[:, None]]


@cache
def _has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def _build_table(vectors: Tensor, filters: Tensor) -> Tensor:
    """Multiply (words, dim) by (taps, filters, dim) into (words, taps, filters)."""
    table = apply_linear_in_chunks(vectors, filters.flatten(0, 1).to(vectors.dtype))
    return table.view(len(vectors), *filters.shape[:2])


class _ConvMaxPool(torch.autograd.Function):
    """Convolution and max-pooling for one filter size. `cast_vectors` has the table's dtype."""

    @staticmethod
    def forward(
        ctx: Any, vectors: Tensor, filters: Tensor, cast_vectors: Tensor, layout: WindowLayout
    ) -> Tensor:
        maxima, argmax = find_max_windows(_build_table(cast_vectors, filters), layout)
        ctx.save_for_backward(vectors, filters, layout.slots, argmax)
        return maxima

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor, Tensor, None, None]:
        saved = (tensor.detach() for tensor in ctx.saved_tensors)
        return *compute_window_gradients(grad_output, *saved), None, None
