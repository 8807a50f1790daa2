import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import skpath
from skpath import CNNClassifier
from skpath.exceptions import InputError

OLD_TEXTS = ["breast ductal left", "skin melanoma right"] * 8
OLD_Y = pd.DataFrame({"subsite": ["C50.9", "C44.9"] * 8, "side": ["left", "right"] * 8})
NEW_TEXTS = ["bronchus adenocarcinoma right", "breast ductal left"] * 8
NEW_Y = pd.DataFrame({"side": ["right", "left"] * 8, "subsite": ["C34.9", "C50.9"] * 8})
TINY = CNNClassifier(embedding_dim=8, n_filters=8, min_tumors=1, max_epochs=3, random_state=0)
TINY.set_params(warm_start=True, learning_rate=0.02, dropout=0.0, class_weight="balanced")


@pytest.fixture
def model():
    return clone(TINY).fit(OLD_TEXTS, OLD_Y)


def test_warm_start_learns_new_words_and_codes(model, tmp_path):
    skpath.save(model, tmp_path / "model.skpath")
    model = skpath.load(tmp_path / "model.skpath").fit(NEW_TEXTS, NEW_Y)
    assert model.classes_[1].tolist() == ["C34.9", "C44.9", "C50.9"]
    assert {"bronchus", "melanoma"} <= model.get_vocabulary()
    assert model.score(NEW_TEXTS, NEW_Y) == 1
    assert [epoch["epoch"] for epoch in model.history_] == [1, 2, 3, 4, 5, 6]


def test_warm_start_begins_from_previous_predictions(model):
    texts = [*OLD_TEXTS[:2], NEW_TEXTS[0]]
    expected_subsites, expected_sides = model.predict_proba(texts)
    model.set_params(learning_rate=1e-12).fit(NEW_TEXTS, NEW_Y)
    sides, subsites = model.predict_proba(texts)
    np.testing.assert_allclose(sides, expected_sides, atol=1e-5)
    known = subsites[:, 1:]
    np.testing.assert_allclose(known / known.sum(1, keepdims=True), expected_subsites, atol=1e-5)


def test_training_record_covers_both_fits():
    old_texts, new_texts = (
        [f"{text} slide {index}" for index, text in enumerate(texts)]
        for texts in (OLD_TEXTS, NEW_TEXTS[::2] * 2)
    )
    record = clone(TINY).fit(old_texts, OLD_Y).fit(new_texts, NEW_Y).get_training_record()
    assert record.overlaps(old_texts)
    assert record.overlaps(new_texts)
    assert "C44.9" in record.tasks.classes[1]


def test_fit_without_warm_start_discards_previous_fit(model):
    model.set_params(warm_start=False).fit(NEW_TEXTS, NEW_Y)
    assert model.history_ == clone(TINY).fit(NEW_TEXTS, NEW_Y).history_


@pytest.mark.parametrize(
    ("params", "y", "message"),
    [
        ({"n_filters": 4}, NEW_Y, "architecture"),
        ({"embedding_dim": 4}, NEW_Y, "architecture"),
        ({}, NEW_Y[["subsite"]], "tasks of the previous fit"),
        ({}, NEW_Y.assign(grade=1), "tasks of the previous fit"),
    ],
)
def test_incompatible_warm_start_raises_and_keeps_model(model, params, y, message):
    expected = model.predict_proba(OLD_TEXTS)
    with pytest.raises(InputError, match=message):
        model.set_params(**params).fit(NEW_TEXTS, y)
    np.testing.assert_equal(model.predict_proba(OLD_TEXTS), expected)
