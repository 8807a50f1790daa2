"""The contract of every public estimator. `estimators.py` lists them."""

import pickle
import random
import traceback
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from joblib import hash as digest
from sklearn import config_context, pipeline
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from skpath import ReportCleaner
from skpath.exceptions import InputError
from tests.estimators import (
    ACCEPTS_OVERSIZED,
    NAMES,
    SUPERVISED,
    X,
    Y,
    answers,
    assert_same,
    every_estimator,
    every_supervised_estimator,
    fit_estimator,
    fitted,
    make,
    public_estimators,
)


def test_every_public_estimator_is_listed():
    assert sorted(NAMES) == sorted(cls.__name__ for cls in public_estimators())


# Cloning, pickling and seeds


@every_supervised_estimator
def test_fit_does_not_modify_parameters_or_inputs(name):
    model, reports, labels = make(name), X[["text"]], Y.copy()
    attributes = set(vars(model))
    assert model.fit(reports, labels, groups=X["tumor_id"]) is model
    assert digest(clone(model)) == digest(make(name))
    assert all(key.endswith("_") or key.startswith("_") for key in vars(model).keys() - attributes)
    assert reports.equals(X[["text"]])
    assert labels.equals(Y)


@every_estimator
def test_clone_is_not_fitted(name):
    model = clone(fitted(name))
    if get_tags(model).requires_fit:
        with pytest.raises(NotFittedError):
            answers(model, X)
    else:
        assert_same(answers(model, X), answers(fitted(name), X))


@every_estimator
def test_pickle_round_trips_without_text_or_ids(name):
    model = fit_estimator(
        make(name), X.assign(patient_id="PRIVATE" + X["tumor_id"], source="Elm Lab"), Y
    )
    expected = answers(model, X)
    stored = pickle.dumps(model)
    assert_same(answers(pickle.loads(stored), X), expected)
    for secret in ("zyx", "secret", "private", "elm lab", "ductal carcinoma\n"):
        for encoding in ("utf-8", "utf-32-le"):  # the second is how numpy holds strings
            assert secret.encode(encoding) not in stored.lower()


def hash_global_random_state():
    numpy_state = np.random.get_state()  # noqa: NPY002
    return digest((random.getstate(), numpy_state, torch.get_rng_state().numpy()))


@every_estimator
@pytest.mark.parametrize("seed", [0, None])
def test_fit_preserves_global_random_state(name, seed):
    fitted(name)  # imports libraries, and writes the tiny transformer
    before = hash_global_random_state()
    answers(fit_estimator(make(name, random_state=seed), X, Y), X)
    assert hash_global_random_state() == before


@every_estimator
def test_output_depends_only_on_random_state(name):
    expected = answers(fitted(name), X)
    with torch.random.fork_rng():
        torch.manual_seed(123)
        np.testing.assert_array_equal(answers(fit_estimator(make(name), X, Y), X), expected)
    # TumorLinker passes its seed to an estimator, and the default one is deterministic.
    if "random_state" in make(name).get_params() and name != "TumorLinker":
        assert (answers(make(name, random_state=1).fit(X, Y), X) != expected).any()


@every_estimator
def test_refit_discards_previous_state(name):
    model = fit_estimator(make(name), X[:24].assign(text="other " + X["text"]), Y["histology"][:24])
    answers(model, X)
    assert_same(answers(fit_estimator(model, X, Y), X), answers(fitted(name), X))


# X and groups

TEXTS, IDS = X["text"].tolist(), X["tumor_id"].tolist()
INPUT_TYPES = {
    "list": (TEXTS, IDS),
    "array": (np.array(TEXTS), np.array(IDS)),
    "series": (X["text"].set_axis(X.index[::-1]), X["tumor_id"].set_axis(X.index[::-1])),
    "one column": (X[["text"]].set_axis(["report"], axis=1), IDS),
    "both": (X, IDS),
    "other columns": (X.assign(leak=Y["subsite"], size=1.5), None),
    "polars": (pl.DataFrame({"text": TEXTS, "tumor_id": IDS}), None),
    "polars series": (pl.Series(TEXTS), pl.Series(IDS)),
}


@every_estimator
def test_output_is_same_for_every_input_type(name):
    expected = answers(fitted(name), X)
    for reports, ids in INPUT_TYPES.values():
        assert_same(answers(fitted(name), reports, groups=ids), expected)


@every_supervised_estimator
def test_fit_is_same_for_every_input_type(name):
    expected = answers(fitted(name), X)
    for input_type in ("list", "other columns", "polars"):
        reports, ids = INPUT_TYPES[input_type]
        assert_same(answers(make(name).fit(reports, Y, groups=ids), X), expected)


@every_supervised_estimator
def test_methods_accept_and_request_groups(name):
    model = fitted(name)
    for method in ("predict", "predict_proba", "transform", "score"):
        if hasattr(model, method):
            labels = [Y] * (method == "score")
            with pytest.raises(ValueError, match="disagree in rows 0, 1"):
                getattr(model, method)(X, *labels, groups=IDS[::-1])
            assert get_routing_for_object(model).consumes(method, ["groups"])
    assert get_routing_for_object(model).consumes("fit", ["groups"])


@every_supervised_estimator
@pytest.mark.parametrize("routing", [False, True])
def test_groups_work_with_routing_on_and_off(name, routing):
    expected = answers(fitted(name), X)
    with config_context(enable_metadata_routing=routing):
        model = make(name).fit(TEXTS, Y, groups=IDS)
        assert_same(answers(model, TEXTS, groups=IDS), expected)
        sklearn_pipeline = pipeline.Pipeline([("clean", ReportCleaner()), ("last", make(name))])
        reports, ids = (TEXTS, {"groups": IDS}) if routing else (X, {})
        if name == "TumorLinker":  # it passes the cleaned text through
            expected = answers(fitted("ReportCleaner"), X)
        assert_same(answers(sklearn_pipeline.fit(reports, Y, **ids), reports, **ids), expected)


@every_estimator
def test_output_is_independent_of_other_tumors(name):
    expected = answers(fitted(name), X)
    assert_same(answers(fitted(name), X[4:6]), expected[4:6])
    if name != "CaseContextClassifier":
        assert_same(answers(fitted(name), X[5:6]), expected[5:6])


@every_estimator
def test_empty_input_returns_no_rows(name):
    assert len(answers(fitted(name), X[:0])) == 0


@every_estimator
def test_missing_text_is_empty_with_one_warning(name):
    with_missing = X.assign(text=pd.Series([None, np.nan, *TEXTS[2:]], dtype=object))
    expected = answers(fitted(name), X.assign(text=["", "", *TEXTS[2:]]))
    with pytest.warns(UserWarning, match="2 report.* no text") as caught:
        assert_same(answers(fitted(name), with_missing), expected)
    assert len(caught) == 1
    with pytest.warns(UserWarning, match="2 report.* no text") as caught:
        fit_estimator(make(name), with_missing, Y)
    assert len(caught) == 1


INVALID_REPORTS = {
    "over 1,000,000 characters, in row 35": X.assign(text=[*TEXTS[:35], "Zyx " * 250_001]),
    "over 1,000 reports": X.iloc[[0] * 1001 + list(range(2, 36))],
    "int where text is expected, in row 35": X.assign(text=[*TEXTS[:35], 1]),
    "never guessed": X.assign(date="01/05/2021"),
    'none is named "text"': X.rename(columns={"text": "Zyx"}),
}


@every_estimator
def test_invalid_reports_raise_without_text_or_ids(name):
    for message, reports in INVALID_REPORTS.items():
        calls = [
            (fit_estimator, make(name), reports, Y.loc[reports.index]),
            (answers, fitted(name), reports),
        ]
        if message.startswith("over") and name in ACCEPTS_OVERSIZED:
            calls.pop()
        for function, *arguments in calls:
            with pytest.raises(InputError, match=message) as caught:
                function(*arguments)
            formatted = "".join(traceback.format_exception(caught.value))
            assert "Zyx" not in formatted
            assert "SECRET" not in formatted


@every_estimator
def test_default_fit_prints_and_warns_nothing(name, capsys):
    fitted(name)  # writing the tiny transformer shows a progress bar
    capsys.readouterr()
    with warnings.catch_warnings(action="error"):
        answers(fit_estimator(make(name), X, Y), X)
    assert capsys.readouterr() == ("", "")


# These learn no vocabulary; ReportabilityClassifier learns one only from labels of both classes.
NO_VOCABULARY = {"ReportCleaner", "TransformerClassifier", "ReportabilityClassifier"}


@pytest.mark.parametrize("name", [name for name in SUPERVISED if name not in NO_VOCABULARY])
@pytest.mark.filterwarnings("ignore:Too few calibration tumors")
def test_word_of_few_patients_is_not_stored(name):
    """Four tumors use it, which would be enough, but they are of two patients."""
    named = X.assign(text=X["text"].mask(X.index < 8, X["text"] + " Quillfeather"))
    patients = np.where(X.index < 8, X.index // 4, X.index // 2 + 9)
    assert b"quillfeather" not in pickle.dumps(make(name).fit(named.assign(patient_id=patients), Y))
    everywhere = X.assign(text=X["text"] + " Quillfeather")
    assert b"quillfeather" in pickle.dumps(make(name).fit(everywhere, Y))


def test_trained_reportability_pickle_holds_no_text_or_ids():
    reports = X.assign(text=X["text"] + " Quillfeather")
    model = make("ReportabilityClassifier").fit(reports, Y["subsite"] != "C44.9")
    stored = pickle.dumps(model).lower()
    assert b"quillfeather" in stored
    assert b"zyx" not in stored
    assert b"secret" not in stored


def test_pickled_linker_assigns_same_tumors():
    reports = X[["text"]].assign(patient_id=X.index // 6)
    linked = fitted("TumorLinker").transform(reports)
    assert pd.factorize(linked["tumor_id"])[0].tolist() == pd.factorize(X["tumor_id"])[0].tolist()
    assert pickle.loads(pickle.dumps(fitted("TumorLinker"))).transform(reports).equals(linked)
