"""The hierarchical self-attention network (HiSAN) that Gao et al. (2020) use.

One block maps the words of a line to a vector, and another the lines of a report::

    Q, K, V = ELU(X W + b), split into heads of size d
    S       = softmax(Q Kᵀ / √d) V
    out     = softmax(t Sᵀ / √d) S

A word's Q, K and V depend on the word alone, so they are tabulated once for the distinct words.
S is never materialized: `out` is a weighted sum of rows of V, whose weights need only V t.

Self-attention spans a *page* of 1,024 lines. In a longer report a line attends to the lines of its
own page, and the target `t` still attends to all lines, so time and memory grow linearly.
"""

from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import elu, embedding, embedding_bag, linear, pad

from skpath._utils import split_by_size
from skpath.nn._kernels.matmul import apply_linear, pad_rows
from skpath.nn.batch import LINE_BREAK, TokenBatch, compute_segment_ids
from skpath.nn.ragged import (
    Bucket,
    create_zero_embeddings,
    iter_buckets,
    run_checkpointed,
    scatter_rows,
)

_PAGE_LINES = 1_024
_LINE_COST = 10  # a line takes about as much memory as this many tokens
_CHUNK_COST = 100_000  # in tokens; a larger batch is processed in checkpointed chunks
_GPU_CHUNK_FACTOR = 4
# The max_items and min_fill of a bucket: small enough for a CPU's cache, and few on a GPU.
_CPU_BUCKET_LIMITS = (1_024, 0.85)
_GPU_BUCKET_LIMITS = (32_768, 0.5)


class HiSANEncoder(nn.Module):
    """Attention over the words of each line, then over the lines. An empty report maps to zeros.

    Parameters
    ----------
    dim : int
        The size of a word vector.
    attention_dim : int
        The size of a line's and of a report's embedding; a multiple of `n_heads`.
    n_heads : int
        The number of attention heads.
    dropout : float
        The dropout rate on the distinct words' vectors and on the lines' embeddings. Attention
        weights have no dropout, which would be slow.
    """

    def __init__(self, dim: int, attention_dim: int, n_heads: int, dropout: float) -> None:
        super().__init__()
        if attention_dim % n_heads:
            raise ValueError(
                f"attention_dim must be a multiple of n_heads={n_heads}; got {attention_dim}."
            )
        self.output_dim = attention_dim
        self.dropout = nn.Dropout(dropout)
        self.word_level = _AttentionBlock(dim, attention_dim, n_heads)
        self.line_level = _AttentionBlock(attention_dim, attention_dim, n_heads)

    def forward(self, vectors: Tensor, batch: TokenBatch) -> Tensor:
        """Map (words, dim) vectors and a batch to (reports, output_dim) embeddings."""
        words, lines, reports = _find_lines(batch)
        if not len(words):
            return create_zero_embeddings(vectors, len(reports) - 1, self.output_dim)
        pages, reports = _find_pages(reports)
        costs = (lines[pages] + _LINE_COST * pages).diff().cpu().numpy()
        max_cost = _CHUNK_COST * (1 if vectors.is_cpu else _GPU_CHUNK_FACTOR)
        functions = [
            partial(self._encode_pages, words, lines, pages[chunk.start : chunk.stop + 1])
            for chunk in split_by_size(costs, max_cost)
            if chunk.stop > chunk.start
        ]
        results: list[tuple[Tensor, ...]]
        if len(functions) == 1 or not torch.is_grad_enabled():
            results = [function(vectors) for function in functions]
        else:
            results = [run_checkpointed(function, self, vectors) for function in functions]
        pooled, log_normalizers = (torch.cat(tensors) for tensors in zip(*results, strict=True))
        return _merge_pages(pooled, log_normalizers, reports)

    def _encode_pages(
        self, words: Tensor, lines: Tensor, pages: Tensor, vectors: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Apply both levels to the consecutive pages whose offsets in `lines` are `pages`."""
        lines = lines[int(pages[0]) : int(pages[-1]) + 1]
        word_ids, words = words[int(lines[0]) : int(lines[-1])].unique(return_inverse=True)
        inputs = self.dropout(embedding(word_ids, vectors))
        inputs = self.dropout(self.word_level(inputs, words, lines - lines[0])[0].flatten(1))
        line_indices = torch.arange(len(inputs), device=inputs.device)
        return self.line_level(inputs, line_indices, pages - pages[0])


class _AttentionBlock(nn.Module):
    """Self-attention followed by target attention."""

    def __init__(self, input_dim: int, output_dim: int, n_heads: int) -> None:
        super().__init__()
        self.weights = nn.ParameterList(
            nn.init.xavier_uniform_(torch.empty(output_dim, input_dim)) for _ in "QKV"
        )
        self.biases = nn.ParameterList(torch.zeros(output_dim) for _ in "QKV")
        self.target = nn.Parameter(torch.rand(n_heads, output_dim // n_heads))

    def forward(self, inputs: Tensor, items: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """Pool non-empty sequences whose `items` are row indices of `inputs`.

        Returns the (sequences, heads, d) results, and the (sequences, heads) log-normalizers of
        the target attention.
        """
        n_heads, d = self.target.shape
        inputs, inplace = pad_rows(inputs), not torch.is_grad_enabled()
        # Each table has a row for every pair of an input and a head.
        queries, keys, values = (
            elu(apply_linear(inputs, weight, bias), inplace=inplace).view(-1, d)
            for weight, bias in zip(self.weights, self.biases, strict=True)
        )
        targets = linear(values.view(-1, n_heads * d), torch.block_diag(*self.target / d**0.5))
        limits = _CPU_BUCKET_LIMITS if inputs.is_cpu else _GPU_BUCKET_LIMITS
        buckets = list(iter_buckets(offsets, *limits))
        heads = torch.arange(n_heads, device=items.device)[:, None]
        padded = [items[bucket.positions] for bucket in buckets]
        rows = [indices[:, None] * n_heads + heads for indices in padded]
        tensors = _gather_rows(queries, rows), _gather_rows(keys, rows)
        results = map(
            _compute_value_weights, *tensors, _gather_rows(targets, padded), buckets, strict=True
        )
        weights, log_normalizers = zip(*results, strict=True)
        order = torch.cat([bucket.rows for bucket in buckets]).argsort()
        pooled = _sum_weighted_rows(values, rows, weights).view(-1, n_heads, d)
        return pooled.index_select(0, order), torch.cat(log_normalizers).index_select(0, order)


def _gather_rows(table: Tensor, rows: list[Tensor]) -> Iterable[Tensor]:
    """Yield ``table[r]`` for each r, in one lookup if each would allocate a full gradient."""
    if not table.requires_grad:
        return (embedding(r, table) for r in rows)
    gathered = embedding(torch.cat([r.flatten() for r in rows]), table)
    chunks = gathered.split([r.numel() for r in rows])
    return (chunk.view(*r.shape, -1) for chunk, r in zip(chunks, rows, strict=True))


def _compute_value_weights(
    queries: Tensor, keys: Tensor, target_scores: Tensor, bucket: Bucket
) -> tuple[Tensor, Tensor]:
    """Return each value's (sequences, heads, length) weight in the result, and the log-normalizer.

    `queries` and `keys` are (sequences, heads, length, d). `target_scores`, which is V t / √d, is
    (sequences, length, heads).
    """
    count, n_heads, length, d = queries.shape
    mask = torch.where(bucket.mask, 0, -torch.inf).to(queries).repeat_interleave(n_heads, dim=0)
    scores = mask[:, None].baddbmm(queries.flatten(0, 1), keys.flatten(0, 1).mT, alpha=d**-0.5)
    attention = _apply_softmax(scores)
    target_logits = (attention * target_scores.mT.reshape(-1, 1, length)).sum(-1) + mask
    weights = (_apply_softmax(target_logits)[..., None] * attention).sum(1)
    return weights.reshape(count, n_heads, length), target_logits.logsumexp(-1).view(count, n_heads)


def _apply_softmax(scores: Tensor) -> Tensor:
    """Normalize the last axis. On a CPU this is much faster if the axis fills a vector register."""
    length = scores.shape[-1]
    if scores.is_cpu and length < 16:
        return pad(scores, (0, 16 - length), value=-torch.inf).softmax(-1)[..., :length]
    return scores.softmax(-1)


def _sum_weighted_rows(table: Tensor, rows: list[Tensor], weights: Iterable[Tensor]) -> Tensor:
    """Sum ``table[rows[i]]``, weighted by `weights[i]`, over the last axis of `rows[i]`."""
    sizes = torch.cat([r.new_full((r[..., 0].numel(),), r.shape[-1]) for r in rows])
    flat_rows = torch.cat([r.flatten() for r in rows])
    flat_weights = torch.cat([weight.flatten() for weight in weights])
    starts = sizes.cumsum(0) - sizes
    return embedding_bag(flat_rows, table, starts, mode="sum", per_sample_weights=flat_weights)


def _find_lines(batch: TokenBatch) -> tuple[Tensor, Tensor, Tensor]:
    """Drop breaks and empty lines. Return words, lines' offsets in them, and reports' in lines."""
    is_word = batch.words != LINE_BREAK
    word_counts = pad(is_word.cumsum(0), (1, 0))
    reports = word_counts[batch.offsets]
    lines = torch.cat([reports, word_counts[:-1][~is_word]]).unique()
    return batch.words[is_word], lines, torch.searchsorted(lines, reports)


def _find_pages(reports: Tensor) -> tuple[Tensor, Tensor]:
    """From reports' offsets in lines, return pages' offsets in lines, and reports' in pages."""
    report = compute_segment_ids(reports)
    line_index = torch.arange(len(report), device=report.device) - reports[report]
    pages = torch.cat([(line_index % _PAGE_LINES == 0).nonzero()[:, 0], reports[-1:]])
    return pages, torch.searchsorted(pages, reports)


def _merge_pages(pooled: Tensor, log_normalizers: Tensor, reports: Tensor) -> Tensor:
    """Weight each report's pages by their normalizers, which gives one softmax over its lines."""
    results, indices = [], []
    for rows, positions, mask in iter_buckets(reports):
        logits = embedding(positions, log_normalizers).masked_fill(~mask[..., None], -torch.inf)
        weights = logits.softmax(1)
        pages = embedding(positions, pooled.flatten(1)).view(*weights.shape, -1)
        results.append((weights[..., None] * pages).sum(1).flatten(1))
        indices.append(rows)
    return scatter_rows(results, indices, pooled.new_zeros(len(reports) - 1, pooled[0].numel()))
