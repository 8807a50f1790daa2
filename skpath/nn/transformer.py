"""A Hugging Face encoder that covers a report of any length with windows."""

import json
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, layer_norm, pad

from skpath._utils import compute_offsets, compute_segment_ids
from skpath.nn._kernels.determinism import disable_tf32, use_deterministic_attention
from skpath.nn.batch import TokenBatch
from skpath.nn.ragged import (
    Bucket,
    create_zero_embeddings,
    iter_buckets,
    run_checkpointed,
    scatter_rows,
)

# The max_items and min_fill of a bucket of windows.
_CPU_BUCKET_LIMITS = (2_048, 0.75)
_GPU_BUCKET_LIMITS = (16_384, 0.4)
# Beyond this many tokens in a batch, activations are recomputed in the backward pass.
_CPU_STORED_TOKENS = 4_096
_GPU_STORED_TOKENS = 16_384
# Keys of a configuration that hold a path, or that make transformers fetch or select code.
_UNSAFE_KEY_PARTS = ("name_or_path", "auto_map", "implementation", "quantization", "kernels")


def import_huggingface(name: str) -> Any:
    """Import a library of the extra "transformers", or raise an error that names the extra."""
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(
            f'Hugging Face models need {name}, from the extra "transformers": '
            'pip install "skpath[transformers]".'
        ) from error


def sanitize_config(config: dict[str, Any]) -> dict[str, Any]:
    """Remove the keys of a Hugging Face configuration that refer to paths or to code."""
    return {
        key: sanitize_config(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if not any(part in key for part in _UNSAFE_KEY_PARTS)
    }


def remove_input_embeddings(model: Any, dim: int) -> None:
    """Shrink the model's subword table to a few zero rows. Longformer looks up its own padding."""
    model.set_input_embeddings(nn.Embedding.from_pretrained(torch.zeros(4, dim)))


class TransformerEncoder(nn.Module):
    """Encodes each window separately, and pools the tokens of all windows by mean and maximum.

    The pooled features are standardized, then layer-normalized. An empty report maps to zeros.
    The subword embeddings are the network's word embeddings, so `model` has none of its own.

    Parameters
    ----------
    dim : int
        The size of a subword vector.
    config : str
        The model's configuration, as JSON.
    window_size : int
        The maximum number of tokens in a window, special tokens included.
    prefix_length, suffix_length : int
        The number of special tokens before and after the text of a window.
    """

    feature_mean: Tensor
    feature_scale: Tensor

    def __init__(
        self, dim: int, config: str, window_size: int, prefix_length: int, suffix_length: int
    ) -> None:
        super().__init__()
        transformers = import_huggingface("transformers")
        model_config = transformers.AutoConfig.for_model(**sanitize_config(json.loads(config)))
        self.model = transformers.AutoModel.from_config(
            model_config, trust_remote_code=False, dtype=torch.float32
        )
        remove_input_embeddings(self.model, dim)
        self.prefix_length, self.text_length = (
            prefix_length,
            window_size - prefix_length - suffix_length,
        )
        self.special_vectors = nn.Parameter(torch.zeros(prefix_length + suffix_length, dim))
        self.output_dim = 2 * model_config.hidden_size
        self.register_buffer("feature_mean", torch.zeros(self.output_dim))
        self.register_buffer("feature_scale", torch.ones(self.output_dim))

    def forward(self, vectors: Tensor, batch: TokenBatch) -> Tensor:
        """Map (words, dim) vectors and a batch to (reports, output_dim) embeddings."""
        return self.normalize_features(self.pool_tokens(vectors, batch), batch.offsets.diff() > 0)

    def normalize_features(self, features: Tensor, is_nonempty: Tensor) -> Tensor:
        """Map the output of `pool_tokens` to embeddings."""
        standardized = (features - self.feature_mean) / self.feature_scale
        return layer_norm(standardized, [self.output_dim]) * is_nonempty[:, None]

    @torch.no_grad()
    def fit_normalization(self, features: Tensor) -> None:
        """Estimate the standardization from the output of `pool_tokens`."""
        if len(features) > 1:
            deviations = features.std(dim=0)
            self.feature_mean.copy_(features.mean(dim=0))
            self.feature_scale.copy_(deviations + 0.1 * deviations.mean() + 1e-3)

    def _split_batch(self, batch: TokenBatch) -> tuple[Iterator[Bucket], Tensor]:
        """Return buckets of windows, and the reports' offsets in the windows."""
        window_offsets, report_offsets = (
            torch.from_numpy(offsets).to(batch.offsets.device)
            for offsets in split_windows(batch.offsets.cpu().numpy(), self.text_length)
        )
        limits = _CPU_BUCKET_LIMITS if window_offsets.is_cpu else _GPU_BUCKET_LIMITS
        return iter_buckets(window_offsets, *limits), report_offsets

    def pool_tokens(self, vectors: Tensor, batch: TokenBatch) -> Tensor:
        """Return the mean and the maximum of each report's hidden states, concatenated."""
        buckets, report_offsets = self._split_batch(batch)
        stored_tokens = _CPU_STORED_TOKENS if vectors.is_cpu else _GPU_STORED_TOKENS
        results: list[Tensor] = []
        indices = []
        for bucket in buckets:
            encode = partial(self._pool_windows, batch.words, bucket)
            stored_tokens -= bucket.mask.numel()
            is_stored = stored_tokens >= 0 or not torch.is_grad_enabled()
            results += encode(vectors) if is_stored else run_checkpointed(encode, self, vectors)
            indices.append(bucket.rows)
        zeros = create_zero_embeddings(vectors, sum(map(len, indices)), self.output_dim)
        windows, lengths = scatter_rows(results, indices, zeros), batch.offsets.diff()
        results, indices = [], []
        for rows, positions, mask in iter_buckets(report_offsets, min_fill=0.1):
            sums, maxima = embedding(positions, windows).chunk(2, dim=2)
            means = (sums * mask[..., None]).sum(dim=1) / lengths[rows, None]
            results.append(torch.cat([means, maxima.amax(dim=1)], dim=1))
            indices.append(rows)
        zeros = create_zero_embeddings(vectors, len(lengths), self.output_dim)
        return scatter_rows(results, indices, zeros)

    @torch.no_grad()
    def attribute_tokens(self, vectors: Tensor, batch: TokenBatch, directions: Tensor) -> Tensor:
        """Return each token's (tokens, tasks) term of the mean-pooled features along `directions`.

        `directions` has shape (tasks, reports, output_dim). The max-pooled features are left out:
        their argmax is often an uninformative token.
        """
        hidden_size = self.output_dim // 2
        centered = directions - directions.mean(dim=2, keepdim=True)  # as the layer norm does
        gradients = (centered / self.feature_scale)[..., :hidden_size].permute(1, 2, 0)
        weights = vectors.new_empty(len(batch.words), len(directions))
        for bucket in self._split_batch(batch)[0]:
            reports = (
                torch.searchsorted(batch.offsets, bucket.positions[:, 0].clone(), right=True) - 1
            )
            states = self._encode_windows(batch.words, bucket, vectors)
            terms = (states - self.feature_mean[:hidden_size]) @ gradients[reports]
            terms /= batch.offsets.diff()[reports, None, None]
            weights[bucket.positions[bucket.mask]] = terms[bucket.mask]
        return weights

    def _pool_windows(self, words: Tensor, bucket: Bucket, vectors: Tensor) -> tuple[Tensor]:
        """Return the sum and the maximum of the hidden states of each window."""
        states, mask = self._encode_windows(words, bucket, vectors), bucket.mask[..., None]
        maxima = states.masked_fill(~mask, -torch.inf).amax(dim=1)
        return (torch.cat([(states * mask).sum(dim=1), maxima], dim=1),)

    def _encode_windows(self, words: Tensor, bucket: Bucket, vectors: Tensor) -> Tensor:
        """Add the special tokens to each window. Return the hidden states of its text."""
        prefix_length, special_count = self.prefix_length, len(self.special_vectors)
        padding = prefix_length, special_count - prefix_length
        lengths = bucket.mask.sum(dim=1, keepdim=True)
        is_text = pad(bucket.mask, padding)[..., None]
        steps = torch.arange(is_text.shape[1], device=vectors.device)
        inputs = embedding(pad(words[bucket.positions], padding), vectors)
        if special_count:
            special_indices = torch.where(steps < prefix_length, steps, steps - lengths)
            specials = embedding(special_indices.clamp(0, special_count - 1), self.special_vectors)
            inputs = torch.where(is_text, inputs, specials)
        attention_mask = (steps < lengths + special_count).long()
        with disable_tf32(inputs), use_deterministic_attention(inputs):
            states = self.model(inputs_embeds=inputs, attention_mask=attention_mask)[0]
        return states.narrow(1, prefix_length, bucket.mask.shape[1])


def split_windows(offsets: np.ndarray, max_length: int) -> tuple[np.ndarray, np.ndarray]:
    """Split each report into the fewest windows, of equal length to within one token.

    Returns the windows' offsets in the tokens, and the reports' offsets in the windows.
    """
    lengths = np.diff(offsets)
    counts = -(-lengths // max_length)
    report_offsets = compute_offsets(counts)
    reports = compute_segment_ids(report_offsets)
    ranks = np.arange(len(reports)) - report_offsets[reports]
    starts = offsets[reports] + ranks * lengths[reports] // counts[reports]
    return np.concatenate([starts, offsets[-1:]]), report_offsets
