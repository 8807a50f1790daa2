"""Token attributions for any classifier: delete a word, and measure the change in log-odds."""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from skpath._text.tokenizer import find_token_spans, tokenize

# Longer reports are scored in windows, so that the cost is linear in a report's length.
_WINDOW_TOKEN_COUNT = 400

type LogProbaFunction = Callable[[list[str]], list[np.ndarray]]


def compute_occlusion_weights(
    compute_log_proba: LogProbaFunction, texts: list[str], class_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return weights of shape (tokens, tasks) for `class_indices`, and each text's offsets.

    All occurrences of a word in a window are deleted together, since a repeated diagnosis would
    otherwise mask itself. They share the decrease in the class's log-odds equally.
    """
    tokens = tokenize(texts)
    weights = np.zeros((len(tokens.ids), class_indices.shape[1]), np.float32)
    for text, offset, classes in zip(texts, tokens.offsets[:-1], class_indices, strict=True):
        spans = np.column_stack(find_token_spans(text))
        window_count = -(-len(spans) // _WINDOW_TOKEN_COUNT)
        for window in np.array_split(np.arange(len(spans)), window_count) if window_count else ():
            _, words, counts = np.unique_all(tokens.ids[offset + window])[1:]
            variants = _build_variants(text, spans[window], words)
            log_odds = _compute_log_odds(compute_log_proba(variants), classes)
            weights[offset + window] = ((log_odds[0] - log_odds[1:]) / counts[:, None])[words]
    return weights, tokens.offsets


def _build_variants(text: str, spans: np.ndarray, words: np.ndarray) -> list[str]:
    """Return the text that `spans` cover, and then that text without each distinct word."""
    start, end = spans[0, 0], spans[-1, 1]
    variants = [text[start:end]]
    for word in range(words.max() + 1):
        bounds = np.concatenate([[start], spans[words == word].ravel(), [end]]).reshape(-1, 2)
        variants.append(" ".join(text[left:right] for left, right in bounds.tolist()))
    return variants


def _compute_log_odds(log_proba: list[np.ndarray], classes: np.ndarray) -> np.ndarray:
    """Return shape (texts, tasks), with zeros for an index of -1 or a task with one class."""
    log_odds = np.zeros((len(log_proba[0]), len(classes)))
    for task, (scores, index) in enumerate(zip(log_proba, classes, strict=True)):
        if index >= 0 and scores.shape[1] > 1:
            others = np.delete(scores, index, axis=1)
            log_odds[:, task] = scores[:, index] - logsumexp(others, axis=1)
    return log_odds
