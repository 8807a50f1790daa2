"""The format 1 fixtures, and functions that round-trip and edit model files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier

from skpath import ReportVectorizer, load, save
from skpath._persistence.container import read_contents, write_contents

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "data" / "format-1"
FIXTURE_NAMES = sorted(path.stem for path in FIXTURE_DIRECTORY.glob("*.skpath"))
REPORTS = pd.DataFrame(json.loads((FIXTURE_DIRECTORY / "reports.json").read_text()))
FLOAT32_TOLERANCE = 1e-4  # other CPUs add float32 numbers in another order

every_fixture = pytest.mark.parametrize("name", FIXTURE_NAMES)


def get_fixture_path(name):
    return FIXTURE_DIRECTORY / f"{name}.skpath"


def load_fixture(name):
    return load(get_fixture_path(name))


def read_expected_outputs(name):
    return json.loads((FIXTURE_DIRECTORY / f"{name}.json").read_text())


def assert_expected_outputs(model, name):
    """Compare `model` with what the release that wrote the fixture `name` returned."""
    expected = read_expected_outputs(name)
    if is_classifier(model):
        proba = model.predict_proba(REPORTS)
        proba = np.hstack(proba) if isinstance(proba, list) else proba
        np.testing.assert_allclose(proba, expected["probabilities"], atol=FLOAT32_TOLERANCE)
        assert np.asarray(model.predict(REPORTS)).tolist() == expected["codes"]
    elif isinstance(model, ReportVectorizer):
        features = model.transform(REPORTS).toarray()
        np.testing.assert_allclose(features, expected["features"], atol=FLOAT32_TOLERANCE)
    else:
        assert model.transform(REPORTS)["text"].tolist() == expected["texts"]


def round_trip(value, path, allowed_classes=()):
    save(value, path)
    return load(path, allowed_classes)


def edit_object(path, class_name, edit):
    """Apply `edit` to the first object of a class in a file, and update the checksum."""
    contents = read_contents(path)
    edit(next(entry for entry in contents.objects if entry["class"] == class_name))
    write_contents(contents, path)
