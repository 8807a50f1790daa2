"""Files of format 1 load with the outputs of the release that wrote them."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone

from skpath._persistence.container import read_contents
from skpath._persistence.declarations import Migration
from skpath._persistence.migrations import MIGRATIONS
from skpath.icdo import CodeBook
from tests._persistence.model_files import (
    FIXTURE_NAMES,
    FLOAT32_TOLERANCE,
    REPORTS,
    assert_expected_outputs,
    every_fixture,
    get_fixture_path,
    load_fixture,
    read_expected_outputs,
    round_trip,
)

every_autocoder = pytest.mark.parametrize("name", ["autocoder", "autocoder_context"])


@every_fixture
def test_fixture_returns_released_outputs_before_and_after_saving(name, path):
    model = load_fixture(name)
    assert_expected_outputs(model, name)
    assert_expected_outputs(round_trip(model, path), name)


def test_fixtures_have_format_1_and_cover_its_classes():
    files = [read_contents(get_fixture_path(name)) for name in FIXTURE_NAMES]
    class_names = {entry["class"] for file in files for entry in file.objects}
    assert {file.format for file in files} == {1}
    assert len(class_names) == 27
    assert set(MIGRATIONS) <= class_names


@every_autocoder
def test_autocoder_keeps_released_thresholds(name, path):
    expected, migrated = read_expected_outputs(name), load_fixture(name)
    columns = ["task", "reading", "threshold", "coverage", "accuracy", "n_tumors"]
    for coder in (migrated, round_trip(migrated, path)):
        for key, target in (("thresholds", None), ("strict_thresholds", 0.9)):
            actual = coder.thresholds(target)[columns]
            pd.testing.assert_frame_equal(
                actual, pd.DataFrame(expected[key])[columns], check_dtype=False, rtol=1e-12
            )


@every_autocoder
def test_autocoder_accepts_only_codes_that_the_release_accepted(name):
    expected = pd.DataFrame(read_expected_outputs(name)["triage"])
    triage = load_fixture(name).triage(REPORTS)
    for task in ("subsite", "histology"):
        assert triage[task].tolist() == expected[task].tolist()
        column = f"{task}_probability"
        np.testing.assert_allclose(triage[column], expected[column], atol=FLOAT32_TOLERANCE)
    for column in ("subsite_auto", "histology_auto", "auto"):
        assert not expected[column].all()
        assert triage[column].any()
        assert not (triage[column] & ~expected[column]).any()


def test_fixtures_keep_code_book_and_metadata_requests():
    code_book = load_fixture("autocoder_context").code_book
    assert isinstance(code_book, CodeBook)
    assert code_book.name("C34.1") == "Upper lobe of the lung"
    assert code_book.lists_pair("C50.9", "8500/3")
    with config_context(enable_metadata_routing=True):
        assert load_fixture("svm_l1_routed").get_metadata_routing().consumes("fit", ["case"])


@pytest.mark.parametrize("name", ["svm", "cnn", "weighted_ensemble"])
def test_migrated_parameters_are_valid_for_a_new_fit(name):
    y = pd.DataFrame(read_expected_outputs("svm")["codes"], columns=["subsite", "histology"])
    assert clone(load_fixture(name)).fit(REPORTS, y).predict(REPORTS).shape == y.shape


def test_migration_applies_base_renames_additions_conversion_and_removals():
    migration = Migration(
        base=Migration(added={"tol": 0.1}),
        renamed={"old": "new"},
        added={"doubled": lambda state: 2 * state["new"], "n_iter_": []},
        convert=lambda state: state | {"new": state["obsolete"]},
        removed="obsolete",
    )
    unfitted = {"old": 3, "obsolete": 4}
    assert migration.migrate_state(unfitted) == {"new": 4, "tol": 0.1, "doubled": 6}
    first, second = (migration.migrate_state(unfitted | {"coef_": 1}) for _ in range(2))
    assert first == {"new": 4, "tol": 0.1, "doubled": 6, "coef_": 1, "n_iter_": []}
    assert first["n_iter_"] is not second["n_iter_"]
