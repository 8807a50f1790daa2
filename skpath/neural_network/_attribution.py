"""Token attributions of a network: gradient times input, relative to the unknown word's vector.

Word dropout replaces words by the unknown word, so that vector is the baseline for "no word".
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skpath._backend import build_word_batch, to_tensor
from skpath._text import LINE_BREAK_ID, UNKNOWN_ID, Tokens
from skpath._utils import compute_class_contrasts, compute_offsets, select_segments, split_by_size
from skpath.base import TokenAttributions
from skpath.nn import CNNEncoder, TokenBatch, TransformerEncoder

_CHUNK_TOKENS = 8_000  # a longer report is differentiated in chunks, to bound memory
_BATCH_TOKENS = 16_000


def compute_network_attributions(
    network: Any, tokens: Tokens, classes: np.ndarray, predict: Callable[[], list[np.ndarray]]
) -> TokenAttributions:
    """Weight the tokens for `classes`. `predict` returns the reports' log-probabilities."""
    if isinstance(network.encoder, CNNEncoder):
        weights, probabilities = _attribute_windows(network, tokens, classes)
    else:
        directions, probabilities = _compute_directions(network, predict(), classes)
        is_transformer = isinstance(network.encoder, TransformerEncoder)
        attribute = _attribute_states if is_transformer else _attribute_gradients
        weights = attribute(network, tokens, directions)
    is_word = tokens.ids != LINE_BREAK_ID
    offsets = compute_offsets(is_word)[tokens.offsets]
    return TokenAttributions(weights[is_word], offsets, probabilities)


def _compute_directions(
    network: Any, log_proba: list[np.ndarray], classes: np.ndarray
) -> tuple[Tensor, np.ndarray]:
    """Backpropagate the class contrasts through the output layer, to (tasks, reports, dim)."""
    rows, probabilities = compute_class_contrasts(log_proba, classes)
    heads = network.head.weight.detach().split(network.class_counts)
    directions = [to_tensor(row, head.device) @ head for row, head in zip(rows, heads, strict=True)]
    return torch.stack(directions), probabilities


@torch.no_grad()
def _attribute_windows(
    network: Any, tokens: Tokens, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Only each filter's maximal window has a gradient, so one pass serves all tasks."""
    encoder, vectors = network.encoder, network.word_embeddings.weight
    word_ids, batch = build_word_batch(tokens.ids, tokens.offsets, vectors.device)
    windows = list(encoder.iter_max_windows(vectors[word_ids], batch))
    embeddings = torch.relu(torch.cat([sums for sums, _, _ in windows], dim=1) + encoder.bias)
    log_proba = [task.log_softmax(1).cpu().numpy() for task in network.compute_logits(embeddings)]
    directions, probabilities = _compute_directions(network, log_proba, classes)
    gradients = (directions * (embeddings > 0)).chunk(len(windows), dim=2)
    weights = np.zeros((len(tokens.ids), classes.shape[1]), np.float32)
    for filters, (_, positions, terms), gradient in zip(
        encoder.filters, windows, gradients, strict=True
    ):
        is_token = positions < batch.offsets[1:, None, None]
        deltas, indices = (
            terms - (filters @ vectors[UNKNOWN_ID]).T,
            positions[is_token].cpu().numpy(),
        )
        for task, column in enumerate(weights.T):
            contributions = (gradient[task, :, :, None] * deltas)[is_token].cpu().numpy()
            column += np.bincount(indices, contributions, len(column))
    return weights, probabilities


@torch.no_grad()
def _attribute_states(network: Any, tokens: Tokens, directions: Tensor) -> np.ndarray:
    """Attribute at a transformer's output. Gradients at its input are dominated by noise."""
    word_ids, batch = build_word_batch(tokens.ids, tokens.offsets, directions.device)
    vectors = network.word_embeddings(word_ids)
    return network.encoder.attribute_tokens(vectors, batch, directions).cpu().numpy()


def _attribute_gradients(network: Any, tokens: Tokens, directions: Tensor) -> np.ndarray:
    """Each chunk of a long report is weighted by its odds for the class, relative to the best."""
    vectors = network.word_embeddings.weight.detach()
    weights = np.zeros((len(tokens.ids), len(directions)), np.float32)
    chunk_log_odds = np.zeros_like(weights)
    max_log_odds = np.full((len(tokens.offsets) - 1, len(directions)), -np.inf, np.float32)
    for reports, positions, offsets in _iter_chunks(tokens.offsets):
        ids = to_tensor(tokens.ids[positions], vectors.device)
        # Each token has its own row, and so its own gradient. Row 0 is the line break.
        inputs = vectors[torch.cat([ids.new_full((1,), LINE_BREAK_ID), ids])].requires_grad_()
        rows = torch.arange(1, len(inputs), device=ids.device) * (ids != LINE_BREAK_ID)
        with torch.enable_grad():
            embeddings = network.encoder(inputs, TokenBatch(rows, to_tensor(offsets, ids.device)))
        deltas = inputs.detach() - vectors[UNKNOWN_ID]
        for task, direction in enumerate(directions[:, reports]):
            (gradient,) = torch.autograd.grad(embeddings, inputs, direction, retain_graph=True)
            weights[positions, task] = (gradient * deltas).sum(1)[1:].cpu().numpy()
        log_odds = (directions[:, reports] * embeddings.detach()).sum(2).T.cpu().numpy()
        chunk_log_odds[positions] = log_odds.repeat(np.diff(offsets), axis=0)
        np.maximum.at(max_log_odds, reports, log_odds)
    return weights * np.exp(chunk_log_odds - max_log_odds.repeat(np.diff(tokens.offsets), axis=0))


def _iter_chunks(offsets: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield batches of chunks of similar length: their reports, token positions and offsets.

    A report's chunks have equal lengths, since attention would overweight a short one's tokens.
    """
    starts = [
        np.linspace(start, stop, math.ceil((stop - start) / _CHUNK_TOKENS), False, dtype=np.int64)
        for start, stop in pairwise(offsets)
    ]
    bounds = np.concatenate([*starts, offsets[-1:]])
    reports = np.searchsorted(offsets, bounds[:-1], side="right") - 1
    order = np.argsort(np.diff(bounds), kind="stable")
    for batch in split_by_size(np.diff(bounds)[order], _BATCH_TOKENS) if len(order) else ():
        yield reports[order[batch]], *select_segments(bounds, order[batch])
