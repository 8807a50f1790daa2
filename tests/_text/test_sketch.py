import numpy as np
import pytest

from skpath._text import TrainingRecord
from skpath._validation import encode_labels

TASKS = encode_labels(["a", "b"], 2)[0]
PREFIX = "Received in formalin is a tan fragment of tissue. " * 3


def make_texts(start, stop, prefix=PREFIX):
    return [f"{prefix}Block {index}" for index in range(start, stop)]


@pytest.mark.parametrize("count", [30, 20_000])
@pytest.mark.parametrize("prefix", [PREFIX, ""])
def test_overlaps_detects_training_texts_only(count, prefix):
    record = TrainingRecord.from_reports(make_texts(0, count, prefix), TASKS)
    assert record.overlaps(make_texts(0, min(count, 200), prefix))
    assert not record.overlaps(make_texts(count, count + 200, prefix))
    assert len(record.long_digests) + len(record.short_digests) == min(count, 2048)


def test_overlaps_ignores_case_whitespace_and_repetition():
    record = TrainingRecord.from_reports(make_texts(0, 30) * 3, TASKS)
    assert record.overlaps([text.upper().replace(" ", "\r\n") for text in make_texts(0, 30)])


@pytest.mark.parametrize(("shared_count", "expected"), [(4, False), (10, True)])
def test_overlaps_tolerates_a_few_shared_templates(shared_count, expected):
    record = TrainingRecord.from_reports(make_texts(0, 100), TASKS)
    assert record.overlaps(make_texts(100 - shared_count, 200 - shared_count)) is expected


def test_stock_phrases_are_not_recorded():
    phrases = ["Ductal carcinoma", "Melanoma", "Adenocarcinoma"]
    assert not TrainingRecord.from_reports(phrases * 5, TASKS).overlaps(phrases)


def test_record_is_reproducible_and_salted_by_corpus():
    texts = make_texts(0, 30)
    first, reordered, other = (
        TrainingRecord.from_reports(corpus, TASKS) for corpus in (texts, texts[::-1], texts[1:])
    )
    np.testing.assert_array_equal(first.long_digests, reordered.long_digests)
    assert not np.isin(other.long_digests, first.long_digests).any()
