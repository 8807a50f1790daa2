"""The text cache changes no result, and lasts for one call."""

import numpy as np
import pytest

from skpath import EnsembleClassifier, NaiveBayesClassifier, datasets
from skpath._text import cache_texts, identity_fields, tokenize, tokenizer
from skpath._text.cache import get_text_cache

REGISTRY = datasets.make_registry(30, random_state=0)


@pytest.mark.parametrize("max_token_count", [0, 10**6])
def test_cached_tokens_equal_scanned_tokens(max_token_count, monkeypatch):
    monkeypatch.setattr(tokenizer, "_MAX_CACHED_TOKEN_COUNT", max_token_count)
    texts = [*REGISTRY["text"][:8], "", "ab", "\u6261", "1.5 cm, 200 cells"]
    batches = [texts[:4], texts[::-1], texts[2:], [texts[1]] * 2, [""], []]
    with cache_texts():
        results = list(map(tokenize, batches))
    for actual, expected in zip(results, map(tokenize, batches), strict=True):
        assert actual.words == expected.words
        np.testing.assert_array_equal(actual.ids, expected.ids, strict=True)
        np.testing.assert_array_equal(actual.offsets, expected.offsets, strict=True)


def test_ensemble_reads_each_text_once_per_call(monkeypatch):
    texts, normalized = REGISTRY["text"].tolist(), []
    normalize = tokenizer.normalize_text

    def record_text(text):
        normalized.append(text)
        return normalize(text)

    for module in (tokenizer, identity_fields):
        monkeypatch.setattr(module, "normalize_text", record_text)
    model = EnsembleClassifier([(name, NaiveBayesClassifier()) for name in "abc"])
    model.fit(texts, REGISTRY["site"])
    assert normalized.count(texts[0]) == 2  # for its tokens, and for its identity fields
    model.predict(texts)
    assert normalized.count(texts[0]) == 3
    assert get_text_cache() is None
