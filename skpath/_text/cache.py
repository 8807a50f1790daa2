"""Compute each text's tokens, identity fields and digest once for all parts of a model.

The cache exists only inside `cache_texts`, in one thread. Its keys are hashes, not texts.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np

type TextKey = tuple[int, int]

_MAX_RESULT_COUNT = 100_000  # for each function


@dataclass(repr=False)
class TextCache:
    """The results for the texts seen so far. `token_ids` are values of `id_by_word`."""

    id_by_word: dict[str, int] = field(default_factory=dict)
    token_ids: dict[TextKey, np.ndarray] = field(default_factory=dict)
    token_count: int = 0
    results: dict[object, dict[TextKey, Any]] = field(default_factory=lambda: defaultdict(dict))


_ACTIVE_CACHE: ContextVar[TextCache | None] = ContextVar("text_cache", default=None)


@contextmanager
def cache_texts() -> Iterator[None]:
    """Activate a cache until the outermost use of this context manager or decorator ends."""
    with _ACTIVE_CACHE.set(_ACTIVE_CACHE.get() or TextCache()):
        yield


def get_text_cache() -> TextCache | None:
    """Return the active cache."""
    return _ACTIVE_CACHE.get()


def compute_text_key(text: str) -> TextKey:
    """Return a cache key. Strings with equal bytes in different widths have equal hashes."""
    return hash(text), len(text)


def map_cached[T](function: Callable[[str], T], texts: Iterable[str]) -> Iterator[T]:
    """Yield ``function(text)`` for each text, from the active cache if possible."""
    if (cache := get_text_cache()) is None:
        yield from map(function, texts)
        return
    results = cache.results[function]
    for text in texts:
        if (result := results.get(key := compute_text_key(text))) is None:
            result = function(text)
            if len(results) < _MAX_RESULT_COUNT:
                results[key] = result
        yield result
