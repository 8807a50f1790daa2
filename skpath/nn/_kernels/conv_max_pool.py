"""Convolution and max-pooling by lookup in a table of shape (words, taps, filters).

The forward and backward passes each have a CPU kernel and a GPU kernel. Ties between windows are
resolved in favor of the first.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import types
from numba.extending import overload
from torch import Tensor
from torch.nn.functional import embedding_bag

from skpath._utils import compile_kernel
from skpath.nn.batch import TokenBatch, compute_segment_ids

_BLOCK_SIZE = 32
_TOKENS_PER_THREAD = 100_000  # a shorter scan would only compete with torch's spinning threads


class WindowLayout(NamedTuple):
    """A batch with padding between the reports, so that no window spans two of them.

    A window starts at each of the `counts[r]` slots of report r, from ``offsets[r]``. The padding
    word has a zero vector. An empty report has one window, of padding.
    """

    slots: Tensor
    offsets: Tensor
    counts: Tensor


def build_layout(batch: TokenBatch, max_taps: int, padding_index: int) -> WindowLayout:
    """Pad each report to a whole number of blocks."""
    lengths = batch.offsets.diff()
    counts = lengths.clamp(min=1)
    sizes = (counts + max_taps - 1 + _BLOCK_SIZE - 1) // _BLOCK_SIZE * _BLOCK_SIZE
    offsets = torch.cat([sizes.new_zeros(1), sizes.cumsum(0)])
    slots = batch.words.new_full((int(offsets[-1]) + max_taps,), padding_index)
    shift = (offsets - batch.offsets)[:-1].repeat_interleave(lengths, output_size=len(batch.words))
    slots[torch.arange(len(shift), device=shift.device) + shift] = batch.words
    return WindowLayout(slots, offsets, counts)


def find_max_windows(table: Tensor, layout: WindowLayout) -> tuple[Tensor, Tensor]:
    """Return the maximal windows' sums and first slots, both of shape (reports, filters)."""
    return (_scan_in_threads if table.is_cpu else _reduce_in_blocks)(table, layout)


def compute_window_gradients(
    grad_output: Tensor, vectors: Tensor, filters: Tensor, slots: Tensor, argmax: Tensor
) -> tuple[Tensor, Tensor]:
    """Backpropagate to the word `vectors` and to `filters`, of shape (taps, filters, dim)."""
    if not vectors.is_cpu:
        return _compute_dense_gradients(grad_output, vectors, filters, slots, argmax)
    gradients = torch.zeros_like(vectors), torch.zeros_like(filters)
    arguments = (grad_output.contiguous(), vectors, filters, slots, argmax, *gradients)
    _accumulate_gradients(*(tensor.numpy() for tensor in arguments))
    return gradients


def _compute_dense_gradients(
    grad_output: Tensor, vectors: Tensor, filters: Tensor, slots: Tensor, argmax: Tensor
) -> tuple[Tensor, Tensor]:
    """Materialize the table's gradient. It is nearly all zeros, but that is fast on a GPU."""
    tap, unit = (torch.arange(size, device=filters.device) for size in filters.shape[:2])
    table = vectors.new_zeros(len(vectors), *filters.shape[:2])
    indices = slots[argmax[..., None] + tap], tap, unit[:, None]
    table = table.index_put_(indices, grad_output[..., None], accumulate=True).flatten(1)
    return table @ filters.flatten(0, 1), (table.T @ vectors).view_as(filters)


@compile_kernel(fastmath={"contract"})
def _accumulate_gradients(
    grad_output: np.ndarray,
    vectors: np.ndarray,
    filters: np.ndarray,
    slots: np.ndarray,
    argmax: np.ndarray,
    grad_vectors: np.ndarray,
    grad_filters: np.ndarray,
) -> None:
    for unit in range(filters.shape[1]):
        for report in range(len(grad_output)):
            gradient = grad_output[report, unit]
            for tap in range(len(filters) if gradient else 0):  # ReLU and dropout zero most
                word = slots[argmax[report, unit] + tap]
                vector, weights = vectors[word], filters[tap, unit]
                grad_vector, grad_weights = grad_vectors[word], grad_filters[tap, unit]
                for index in range(len(vector)):
                    grad_weights[index] += gradient * vector[index]
                    grad_vector[index] += gradient * weights[index]


def _reduce_in_blocks(table: Tensor, layout: WindowLayout) -> tuple[Tensor, Tensor]:
    _, tap_count, filter_count = table.shape
    report = compute_segment_ids(layout.offsets // _BLOCK_SIZE)
    slot = torch.arange(len(report) * _BLOCK_SIZE, device=table.device).view(-1, _BLOCK_SIZE)
    windows = layout.slots.unfold(0, tap_count, 1)[: slot.numel()]
    rows = windows * tap_count + torch.arange(tap_count, device=table.device)
    sums = embedding_bag(rows, table.flatten(0, 1), mode="sum").view(-1, _BLOCK_SIZE, filter_count)
    is_padding = slot >= (layout.offsets[:-1] + layout.counts)[report, None]
    block_maxima, argmax = sums.masked_fill_(is_padding[..., None], -torch.inf).max(dim=1)
    index, shape = report[:, None].expand_as(block_maxima), (len(layout.counts), filter_count)
    maxima = block_maxima.new_empty(shape)
    maxima.scatter_reduce_(0, index, block_maxima, "amax", include_self=False)
    argmax = torch.where(block_maxima < maxima[report], slot.numel(), argmax + slot[:, :1])
    return maxima, argmax.new_empty(shape).scatter_reduce_(
        0, index, argmax, "amin", include_self=False
    )


def _scan_in_threads(table: Tensor, layout: WindowLayout) -> tuple[Tensor, Tensor]:
    _, tap_count, filter_count = table.shape
    entries = (table.view(torch.uint16) if table.dtype == torch.bfloat16 else table).numpy()
    slots, offsets, counts = (tensor.numpy() for tensor in layout)
    maxima = np.empty((len(counts), filter_count), np.float32)
    argmax = np.empty(maxima.shape, np.int32)

    def scan_reports(start: int, stop: int) -> None:
        rows = slice(start, stop)
        window = (np.uint64(0),) * tap_count  # a tuple, so that numba specializes on its length
        _scan_windows(
            entries, window, slots, offsets[rows], counts[rows], maxima[rows], argmax[rows]
        )

    thread_count = min(torch.get_num_threads(), len(counts), 1 + offsets[-1] // _TOKENS_PER_THREAD)
    bounds = np.searchsorted(offsets, np.linspace(0, offsets[-1], thread_count + 1))
    with ThreadPoolExecutor(max(thread_count - 1, 1)) as pool:
        results = pool.map(scan_reports, bounds[1:-1], bounds[2:])
        scan_reports(*bounds[:2])
        list(results)
    return torch.from_numpy(maxima), torch.from_numpy(argmax).long()


def _to_float32(entry: Any) -> Any:
    """Convert a table entry to float32. A uint16 holds the bits of a bfloat16."""
    raise NotImplementedError("Only compiled code can call _to_float32.")


@overload(_to_float32, inline="always")
def _compile_to_float32(entry):  # type: ignore[no-untyped-def]  # numba requires equal signatures
    if entry == types.uint16:
        return lambda entry: np.uint32(np.uint32(entry) << np.uint32(16)).view(np.float32)
    return lambda entry: entry


@compile_kernel
def _scan_windows(
    table: np.ndarray,
    window: tuple[Any, ...],
    slots: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    maxima: np.ndarray,
    argmax: np.ndarray,
) -> None:
    """Sum each window's rows and keep the running maximum, without storing the sums."""
    tap_count = len(window)
    for report in range(len(counts)):
        values, indices, start = maxima[report], argmax[report], starts[report]
        values[:], indices[:] = -np.inf, start
        for slot in range(start, start + tap_count - 1):
            window = window[1:] + (np.uint64(slots[slot]),)  # noqa: RUF005
        for slot in range(start, start + counts[report]):
            window = window[1:] + (np.uint64(slots[slot + tap_count - 1]),)  # noqa: RUF005
            for unit in range(len(values)):
                total = _to_float32(table[window[0], 0, unit])
                for tap in range(1, tap_count):
                    total += _to_float32(table[window[tap], tap, unit])
                previous_value, previous_index = values[unit], indices[unit]
                # max() would compile to a masked store, which is slow on AMD processors with AVX2.
                values[unit] = np.maximum(previous_value, total)
                indices[unit] = np.int32(slot) if total > previous_value else previous_index
