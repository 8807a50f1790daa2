"""Process sequences that are concatenated with offsets: in padded buckets, by step, or in chunks.

Sequence s is ``items[offsets[s]:offsets[s + 1]]``. Results are on the device of `offsets`.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from skpath.nn.batch import compute_segment_ids


class Bucket(NamedTuple):
    """Sequences of similar length, padded on the right.

    Attributes
    ----------
    rows : int64 tensor of shape (sequences,)
        The sequences' indices.
    positions : int64 tensor of shape (sequences, length)
        ``items[positions]`` is the padded batch. Padding repeats a sequence's own last item.
    mask : bool tensor of shape (sequences, length)
        False at padding.
    """

    rows: Tensor
    positions: Tensor
    mask: Tensor

    @classmethod
    def from_rows(cls, offsets: Tensor, rows: Tensor, length: int) -> Self:
        """Pad the non-empty sequences `rows` to `length`."""
        starts, steps = offsets[rows, None], torch.arange(length, device=offsets.device)
        sizes = offsets[rows + 1, None] - starts
        return cls(rows, starts + steps.minimum(sizes - 1), steps < sizes)


def iter_buckets(
    offsets: Tensor, max_items: int = 65_536, min_fill: float = 0.75
) -> Iterator[Bucket]:
    """Group the sequences by length, the longest first. Empty ones are in no bucket.

    Parameters
    ----------
    offsets : int64 tensor of shape (sequences + 1,)
        The start of each sequence, and the end of the last.
    max_items : int
        The maximum number of items in a bucket, padding included. A longer sequence is a bucket
        of its own.
    min_fill : float
        The minimum fraction of a bucket's length that each of its sequences fills. A lower value
        gives fewer buckets and more padding.
    """
    lengths, order = offsets.diff().sort(descending=True, stable=True)
    negated_lengths = -lengths.cpu().numpy()
    start, nonempty_count = 0, int(negated_lengths.searchsorted(0))
    while start < nonempty_count:
        length = -int(negated_lengths[start])
        min_length = max(1, int(min_fill * length + 0.5))
        stop = int(negated_lengths.searchsorted(-min_length, side="right"))
        stop = min(stop, start + max(1, max_items // length))
        yield Bucket.from_rows(offsets, order[start:stop], length)
        start = stop


def scatter_rows(results: Sequence[Tensor], indices: Sequence[Tensor], default: Tensor) -> Tensor:
    """Return a copy of `default` with `results[i]` at `indices[i]`.

    `indices[i]` is ``bucket.rows`` for one result per sequence. For one result per item it is
    ``bucket.positions[bucket.mask]``, and `results[i]` is ``result[bucket.mask]``.
    """
    if not results:
        return default
    return default.index_copy(0, torch.cat(list(indices)), torch.cat(list(results)))


def create_zero_embeddings(vectors: Tensor, row_count: int, dim: int) -> Tensor:
    """Return zeros that depend on `vectors`, so that a batch of empty reports has a gradient."""
    return vectors.new_zeros(row_count, dim) + vectors[:0].sum()


def sort_by_step(offsets: Tensor, reverse: bool = False) -> tuple[Tensor, list[int]]:
    """Order the items as a `PackedSequence` does: all first items, all second items, and so on.

    Returns the items' positions in that order, and the number of items at each step. Longer
    sequences come first within a step. With `reverse`, each sequence starts at its last item.
    """
    segment = compute_segment_ids(offsets)
    position = torch.arange(len(segment), device=offsets.device)
    step = offsets[segment + 1] - 1 - position if reverse else position - offsets[segment]
    rank = offsets.diff().argsort(descending=True, stable=True).argsort()
    return (step * len(rank) + rank[segment]).argsort(), step.bincount().tolist()


def run_checkpointed(
    function: Callable[..., tuple[Tensor, ...]], module: nn.Module, *inputs: Tensor
) -> tuple[Tensor, ...]:
    """Call ``function(*inputs)``, which uses `module`, and recompute it in the backward pass.

    `torch.utils.checkpoint` either does not support `autograd.grad` or keeps every chunk's graph,
    whose small nodes fragment the heap until a very long report takes gigabytes.
    """
    return _Checkpoint.apply(function, len(inputs), *inputs, *module.parameters())


class _Checkpoint(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, function: Callable, input_count: int, *tensors: Tensor
    ) -> tuple[Tensor, ...]:
        ctx.save_for_backward(*tensors[:input_count])
        ctx.function, ctx.parameters = function, tensors[input_count:]
        ctx.generator = get_default_generator(tensors[0].device)
        ctx.generator_state = ctx.generator.get_state()
        return function(*tensors[:input_count])

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        inputs = [tensor.detach().requires_grad_() for tensor in ctx.saved_tensors]
        current_state = ctx.generator.get_state()
        ctx.generator.set_state(ctx.generator_state)  # reproduces the dropout masks
        with torch.enable_grad():
            outputs = ctx.function(*inputs)
        ctx.generator.set_state(current_state)
        needs_grad = ctx.needs_input_grad[2:]
        sources = list(compress([*inputs, *ctx.parameters], needs_grad))
        gradients = iter(torch.autograd.grad(outputs, sources, grad_outputs, allow_unused=True))
        return None, None, *(next(gradients) if is_needed else None for is_needed in needs_grad)


def get_default_generator(device: torch.device) -> torch.Generator:
    """Return the generator from which dropout samples on the device of a tensor."""
    is_cuda = device.type == "cuda"
    return torch.cuda.default_generators[device.index] if is_cuda else torch.default_generator
