"""Layers that exchange information between the reports of a tumor (Gao et al. 2020).

Each maps (reports, dim) to (reports, dim). The reports of tumor t, in order, are
``offsets[t]:offsets[t + 1]``. With `online`, a report's output depends on no later report.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import elu, embedding, scaled_dot_product_attention
from torch.nn.utils.rnn import PackedSequence

from skpath.nn._kernels.determinism import disable_tf32, use_deterministic_attention
from skpath.nn.batch import compute_segment_ids
from skpath.nn.ragged import Bucket, iter_buckets, scatter_rows, sort_by_step

_HEAD_COUNT = 6
_POSITION_COUNT = 16  # later reports share the last position, so a case may be of any length
_BUCKET_REPORTS = 4096


def count_neighbors(offsets: Tensor) -> tuple[Tensor, Tensor]:
    """Count the reports before and after each report in its tumor."""
    tumor = compute_segment_ids(offsets)
    position = torch.arange(len(tumor), device=offsets.device)
    return position - offsets[tumor], offsets[tumor + 1] - 1 - position


def apply_attention(
    queries: Tensor, keys: Tensor, values: Tensor, offsets: Tensor, online: bool
) -> Tensor:
    """Apply attention within each tumor, to tensors of shape (reports, heads, head_dim)."""
    buckets = build_case_buckets(offsets)
    results = []
    for bucket in buckets:
        q, k, v = (tensor[bucket.positions].transpose(1, 2) for tensor in (queries, keys, values))
        attention_mask = build_attention_mask(bucket, online)[:, None]
        with use_deterministic_attention(q):
            attended = scaled_dot_product_attention(q, k, v, attention_mask)
        results.append(attended.transpose(1, 2)[bucket.mask])
    return scatter_reports(results, buckets, values)


def compute_running_maximum(reports: Tensor, offsets: Tensor) -> Tensor:
    """Return the elementwise maximum of each report and the earlier reports of its tumor."""
    earlier_count, stride = count_neighbors(offsets)[0], 1
    position = torch.arange(len(reports), device=reports.device)
    while (earlier_count >= stride).any():  # each iteration doubles the span of a maximum
        reports = reports.maximum(embedding(position - earlier_count.clamp(max=stride), reports))
        stride *= 2
    return reports


def build_case_buckets(offsets: Tensor) -> list[Bucket]:
    """Group tumors by their number of reports."""
    return list(iter_buckets(offsets, _BUCKET_REPORTS, min_fill=0.5))


def scatter_reports(results: list[Tensor], buckets: list[Bucket], template: Tensor) -> Tensor:
    """Return the buckets' unpadded `results` in report order, in the shape of `template`."""
    indices = [bucket.positions[bucket.mask] for bucket in buckets]
    return scatter_rows(results, indices, torch.zeros_like(template))


def build_attention_mask(bucket: Bucket, online: bool) -> Tensor:
    """Return the reports that each report may attend to, as (tumors, length or 1, length)."""
    mask = bucket.mask[:, None]
    return mask.expand(-1, mask.shape[2], -1).tril() if online else mask


class AttentionMixer(nn.Module):
    """Multi-head self-attention with learned positions: the paper's equations 4 and 5."""

    def __init__(self, dim: int, online: bool) -> None:
        super().__init__()
        self.online = online
        # One table for the position from the start, and one for the position from the end.
        self.position_embeddings = nn.Parameter(torch.zeros(2, _POSITION_COUNT, dim))
        self.projection = nn.Linear(dim, 3 * dim)

    def forward(self, reports: Tensor, offsets: Tensor) -> Tensor:
        tables = self.position_embeddings[: 2 - self.online]
        for table, count in zip(tables, count_neighbors(offsets), strict=False):
            reports = reports + embedding(count.clamp(max=_POSITION_COUNT - 1), table)
        projected = elu(self.projection(reports)).unflatten(1, (3, _HEAD_COUNT, -1))
        queries, keys, values = projected.unbind(1)
        return reports + apply_attention(queries, keys, values, offsets, self.online).flatten(1)


class GRUMixer(nn.Module):
    """A GRU, bidirectional unless `online`: the paper's equations 2 and 3."""

    def __init__(self, dim: int, online: bool) -> None:
        super().__init__()
        self.gru = nn.GRU(dim, dim, bidirectional=not online)

    def forward(self, reports: Tensor, offsets: Tensor) -> Tensor:
        if not len(reports):
            return reports
        order, sizes = sort_by_step(offsets)
        packed = PackedSequence(reports[order], torch.tensor(sizes, device="cpu"))
        with disable_tf32(reports):
            states = self.gru(packed)[0].data
        direction_sum = states.unflatten(1, (-1, reports.shape[1])).sum(dim=1)
        return reports.index_add(0, order, direction_sum)


MIXERS = {"attention": AttentionMixer, "gru": GRUMixer}
