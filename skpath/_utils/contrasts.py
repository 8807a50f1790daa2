"""The class contrast that token attributions explain."""

import numpy as np

# Competing classes are weighted by this power of their probability. At 1 only the runner-up would
# matter, and "breast" would be no evidence for C50.4, since it also supports C50.9.
_COMPETITOR_EXPONENT = 0.25


def compute_class_contrasts(
    log_proba: list[np.ndarray], codes: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return each task's (reports, classes) contrast, and the probabilities of `codes`.

    A row has 1 for the code and -1 divided among its competitors. It is zero without either.
    """
    from scipy.special import softmax  # slow to import, and every command imports this package

    rows, probabilities = [], np.zeros(codes.shape, np.float32)
    for task, scores in enumerate(log_proba):
        chosen = codes[:, task, None] == np.arange(scores.shape[1])
        competitors = softmax(np.where(chosen, -1e30, _COMPETITOR_EXPONENT * scores), axis=1)
        rows.append(((chosen - competitors) * chosen.any(axis=1, keepdims=True)).astype(np.float32))
        probabilities[:, task] = (np.exp(scores) * chosen).sum(axis=1)
    return rows, probabilities
