"""An adapter from the batches of `ReportNetwork` to a user's module over padded word vectors."""

from collections.abc import Iterator
from copy import deepcopy
from inspect import signature
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from skpath.exceptions import InputError
from skpath.nn._kernels.determinism import disable_tf32, use_deterministic_attention
from skpath.nn.batch import TokenBatch
from skpath.nn.ragged import Bucket, create_zero_embeddings, scatter_rows

_INPUT_DIM_NAMES = ("embedding_dim", "input_dim", "input_size", "dim")
_MASK_NAMES = ("mask", "attention_mask", "lengths")
_MAX_BUCKET_TOKENS = 65_536
_PADDED_LENGTHS = np.outer(2 ** np.arange(3, 32), [2, 3]).ravel()  # 16, 24, 32, 48, 64, 96, ...
_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.SyncBatchNorm)


class CustomEncoder(nn.Module):
    """Calls `module` on zero-padded vectors. An empty report maps to zeros.

    A report's padded length depends only on its own length. So its embedding is independent of
    the batch, even if `module` ignores the mask.

    Parameters
    ----------
    dim : int
        The size of a word vector.
    module : torch.nn.Module subclass or instance
        As in `TorchClassifier`.
    module_params : dict
        The constructor's arguments, if `module` is a class.
    """

    def __init__(self, dim: int, module: Any, module_params: dict[str, Any]) -> None:
        super().__init__()
        is_class = isinstance(module, type)
        self.module = _instantiate(module, module_params, dim) if is_class else deepcopy(module)
        self.module.float()
        self.mask_argument = _find_mask_argument(self.module)
        layers = self.module.modules()
        self.rnn_dropouts = {rnn: rnn.dropout for rnn in layers if isinstance(rnn, nn.RNNBase)}
        self.output_dim = self._infer_output_dim(dim)

    @torch.no_grad()
    def _infer_output_dim(self, dim: int) -> int:
        """Test the module on random vectors, which also initializes lazy layers."""
        self.eval()
        shape = (3, int(_PADDED_LENGTHS[0]), dim)
        inputs, mask = torch.randn(shape), torch.ones(shape[:2], dtype=torch.bool)
        try:
            outputs = self._call_module(inputs, mask)
            last_output = self._call_module(inputs[-1:], mask[-1:])
        except (RuntimeError, TypeError, AssertionError) as error:
            message = f"{{parameter}} fails on vectors of shape {shape}: {error}"
            raise InputError(message, parameter="module") from error
        if not torch.allclose(outputs[-1:], last_output, rtol=1e-3, atol=1e-4, equal_nan=True):
            raise InputError(
                "In eval mode, the output of {parameter} for a report is random or depends on the "
                "other reports in the batch. Reports are on the first axis: set batch_first=True "
                "in recurrent and attention layers.",
                parameter="module",
            )
        return outputs.shape[1]

    def train(self, mode: bool = True) -> Self:
        """Keep RNNs in training mode, without dropout: cuDNN cannot differentiate them in eval."""
        super().train(mode)
        for rnn, dropout in self.rnn_dropouts.items():
            rnn.training, rnn.dropout = True, dropout if mode else 0.0
        return self

    def forward(self, vectors: Tensor, batch: TokenBatch) -> Tensor:
        """Map (words, dim) vectors and a batch to (reports, output_dim) embeddings."""
        results, indices = [], []
        norms = [m for m in self.module.modules() if self.training and isinstance(m, _BATCH_NORMS)]
        for rows, positions, mask in _iter_padded_buckets(batch.offsets, is_single=bool(norms)):
            for norm in norms:  # one report has no batch statistics
                norm.train(len(rows) > 1)
            inputs = embedding(batch.words[positions], vectors) * mask[..., None]
            results.append(self._call_module(inputs, mask))
            indices.append(rows)
        zeros = create_zero_embeddings(vectors, len(batch.offsets) - 1, self.output_dim)
        return scatter_rows(results, indices, zeros)

    def _call_module(self, inputs: Tensor, mask: Tensor) -> Tensor:
        arguments = {}
        if name := self.mask_argument:
            arguments[name] = mask.sum(dim=1) if name == "lengths" else mask
            if name.endswith("padding_mask"):  # torch's convention: True at padding
                arguments[name] = ~mask
        with disable_tf32(inputs), use_deterministic_attention(inputs):
            outputs = self.module(inputs, **arguments)
        outputs = outputs[0] if isinstance(outputs, tuple) else outputs
        shape = tuple(outputs.shape) if isinstance(outputs, Tensor) else ()
        if len(shape) == 3 and shape[:2] == mask.shape:
            return outputs.masked_fill(~mask[..., None], -torch.inf).amax(dim=1)
        if len(shape) == 2 and shape[0] == len(mask):
            return outputs
        raise InputError(
            "{parameter} must return a tensor of shape (reports, dim) or (reports, length, dim); "
            f"got {shape or type(outputs).__name__} for vectors of shape {tuple(inputs.shape)}.",
            parameter="module",
        )


def _instantiate(module_class: type[nn.Module], params: dict[str, Any], dim: int) -> nn.Module:
    # torch's recurrent layers take `*args, **kwargs`, and pass them to their base class.
    is_recurrent = module_class in (nn.RNN, nn.GRU, nn.LSTM)
    parameters = signature(nn.RNNBase if is_recurrent else module_class).parameters
    inferred = {
        name: dim
        for name in _INPUT_DIM_NAMES
        if name in parameters and parameters[name].default is parameters[name].empty
        if name not in params
    }
    try:
        return module_class(**inferred, **params)
    except TypeError as error:
        message = (
            f"{{parameter}} does not match the constructor of {module_class.__name__}: {error}"
        )
        raise InputError(message, parameter="module_params") from error


def _find_mask_argument(module: nn.Module) -> str | None:
    """Return the name of the parameter of `forward` that receives the mask or the lengths."""
    parameters = list(signature(module.forward).parameters.values())[1:]
    padding_masks = [item.name for item in parameters if item.name.endswith("padding_mask")]
    masks = [item.name for item in parameters if item.name in _MASK_NAMES]
    required = [
        item.name
        for item in parameters
        if item.default is item.empty and item.kind is item.POSITIONAL_OR_KEYWORD
    ]
    return next(iter(padding_masks + masks + required), None)


def _iter_padded_buckets(offsets: Tensor, is_single: bool) -> Iterator[Bucket]:
    """Group the non-empty reports by padded length or, with `is_single`, into one bucket."""
    lengths = offsets.diff().cpu().numpy()
    padded_lengths = _PADDED_LENGTHS[np.searchsorted(_PADDED_LENGTHS, lengths)] * (lengths > 0)
    if is_single:
        padded_lengths = padded_lengths.max(initial=0) * (lengths > 0)
    for length in np.unique(padded_lengths[lengths > 0]).tolist():
        rows = torch.from_numpy(np.flatnonzero(padded_lengths == length)).to(offsets.device)
        for chunk in rows.split(max(1, _MAX_BUCKET_TOKENS // length)):
            yield Bucket.from_rows(offsets, chunk, length)
