"""The large matrix products that build word tables."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv2d, linear, pad

_ROW_MULTIPLE = 128
_CHUNK_ROWS = 8 * _ROW_MULTIPLE


def pad_rows(rows: Tensor) -> Tensor:
    """Append at least one zero row, up to a multiple of 128, so that oneDNN reuses its kernels."""
    return pad(rows, (0, 0, 0, _ROW_MULTIPLE - len(rows) % _ROW_MULTIPLE))


def apply_linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `linear` on the output of `pad_rows`."""
    if not (rows.is_cpu and rows.dtype == torch.float32):
        return linear(rows, weight, bias)
    # A 1 × 1 convolution is dispatched to oneDNN, which is up to twice as fast as MKL on AMD
    # processors. On one thread, torch dispatches it there only for 16 images or more.
    images = rows.view(16, 1, -1, rows.shape[1]).permute(0, 3, 1, 2)
    outputs = conv2d(images, weight[..., None, None], bias)
    return outputs.permute(0, 2, 3, 1).reshape(len(rows), -1).contiguous()


def apply_linear_in_chunks(rows: Tensor, weight: Tensor) -> Tensor:
    """Compute `apply_linear` without a gradient, on chunks of rows.

    The output is allocated by NumPy, which requests huge pages from Linux. With torch's allocator,
    page faults take a third of the time.
    """
    if not (rows.is_cpu and rows.dtype == torch.float32):
        return linear(rows, weight)
    table = torch.from_numpy(np.empty((len(rows), len(weight)), np.float32))
    for output, chunk in zip(table.split(_CHUNK_ROWS), rows.split(_CHUNK_ROWS), strict=True):
        output.copy_(apply_linear(chunk, weight))
    return table
