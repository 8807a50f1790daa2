import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

from skpath import metrics
from skpath.exceptions import InputError
from skpath.metrics import compute_mean_accuracy

pytestmark = pytest.mark.filterwarnings("error")
CODES = np.array([f"C{site}.{part}" for site in range(10, 20) for part in range(3)], dtype=object)


def sample_labels(seed, n=150):
    """Return long-tailed labels and predictions, both with missing values."""
    rng = np.random.RandomState(seed)
    y_true, wrong = CODES[np.minimum(rng.geometric(0.15, (2, n)), 29)]
    y_pred = np.where(rng.rand(n) < 0.6, y_true, wrong)
    y_true[rng.rand(n) < 0.1] = None
    y_pred[rng.rand(n) < 0.1 * (seed % 2)] = None
    return y_true, y_pred


def select_labeled_rows(y_true, y_pred):
    rows = pd.notna(y_true)
    y_true, y_pred = y_true[rows], np.where(pd.isna(y_pred[rows]), "none", y_pred[rows])
    return rows, y_true, y_pred, sorted({*y_true, *y_pred} - {"none"})


class ConstantPredictor:
    def __init__(self, codes):
        self.codes = codes

    def predict(self, X):
        return self.codes


@pytest.mark.parametrize("seed", range(4))
def test_report_equals_scikit_learn(seed):
    train = sample_labels(seed + 10, 300)[0]
    actual = metrics.report(*sample_labels(seed), y_train=train).loc["code"]
    _, y_true, y_pred, labels = select_labeled_rows(*sample_labels(seed))
    tail = [code for code in labels if (train == code).sum() <= 10]
    assert actual.to_dict() == pytest.approx(
        {
            "n": len(y_true),
            "accuracy": accuracy_score(y_true, y_pred),
            "micro_f1": f1_score(y_true, y_pred, labels=labels, average="micro"),
            "macro_f1": f1_score(y_true, y_pred, labels=labels, average="macro"),
            "tail_macro_f1": f1_score(y_true, y_pred, labels=tail, average="macro"),
            "parent_accuracy": np.mean(
                [t[:3] == g[:3] for t, g in zip(y_true, y_pred, strict=True)]
            ),
        }
    )


@pytest.mark.parametrize("seed", range(4))
def test_per_code_equals_scikit_learn(seed):
    table = metrics.per_code(*sample_labels(seed))
    _, y_true, y_pred, labels = select_labeled_rows(*sample_labels(seed))
    expected = precision_recall_fscore_support(
        y_true, y_pred, labels=labels, average=None, zero_division=0
    )
    assert list(table) == ["task", "code", "n", "precision", "recall", "f1"]
    assert list(table["code"]) == labels
    np.testing.assert_allclose(table[["precision", "recall", "f1", "n"]].T, expected)


@pytest.mark.parametrize("seed", range(4))
def test_weighted_scores_equal_scikit_learn(seed):
    y, predicted = sample_labels(seed)
    weights = np.random.RandomState(seed).randint(3, size=len(y))
    rows, y_true, y_pred, labels = select_labeled_rows(y, predicted)
    expected = {"accuracy": accuracy_score(y_true, y_pred, sample_weight=weights[rows])}
    for average in ("micro", "macro"):
        expected[f"{average}_f1"] = f1_score(
            y_true,
            y_pred,
            labels=labels,
            average=average,
            sample_weight=weights[rows],
            zero_division=0,
        )
    for name, value in expected.items():
        actual = metrics.scorer(name)(ConstantPredictor(predicted), None, y, sample_weight=weights)
        assert actual == pytest.approx(value)


def test_tail_includes_codes_with_at_most_ten_training_reports():
    train = [8500] * 11 + [8140] * 10
    scores = metrics.report([8500, 8140, 9140], [8500, 8140, 8500], train)
    assert scores.loc["code", "tail_macro_f1"] == 0.5
    assert np.isnan(metrics.report([8500], [8500], train).loc["code", "tail_macro_f1"])
    assert np.isnan(metrics.report([8500], [8500]).loc["code", "tail_macro_f1"])


def test_parent_accuracy_is_nan_for_non_code_task():
    y_true = pd.DataFrame({"a": [8500, 8140, "not cancer", "not cancer"], "b": [1, 2, 3, 9]})
    y_pred = pd.DataFrame({"b": [1, 2, 3, 9], "a": [8507, 8070, "not cancer", "not seen"]})
    np.testing.assert_array_equal(metrics.report(y_true, y_pred)["parent_accuracy"], [0.5, np.nan])


Y_TRUE = pd.DataFrame({"site": ["C50", "C34"], "grade": [9, 1], "empty": [None, ""]})
Y_PRED = pd.DataFrame({"empty": 1, "grade": [9.0, 2.0], "site": ["C50", "C34"]}, index=[1, 0])


def test_mean_excludes_unlabeled_task():
    scores = metrics.report(Y_TRUE, Y_PRED)
    assert list(scores["n"]) == [2, 2, 0]
    assert scores.loc["empty"].drop("n").isna().all()
    assert set(metrics.per_code(Y_TRUE, Y_PRED)["task"]) == {"site", "grade"}
    assert compute_mean_accuracy(Y_TRUE, Y_PRED) == 0.75
    assert metrics.scorer("accuracy", "grade")(ConstantPredictor(Y_PRED), None, Y_TRUE) == 0.5
    assert np.isnan(metrics.scorer("macro_f1", "empty")(ConstantPredictor(Y_PRED), None, Y_TRUE))


@pytest.mark.parametrize("labels", [[], [None, None]])
def test_scores_are_nan_without_labels(labels):
    assert metrics.report(labels, labels).loc["code", "n"] == 0
    assert metrics.per_code(labels, labels).shape == (0, 6)
    assert np.isnan(metrics.bootstrap_interval(labels, labels)).all()
    assert np.isnan(metrics.mcnemar(labels, labels, labels))
    table = metrics.compare(labels, {"a": labels, "b": labels})
    assert table[["value", "low", "high", "p_value"]].isna().all(axis=None)


def test_scorer_supports_pickle_clone_and_routing():
    y = np.array([1, 1, 2])
    model, scorer = DummyClassifier().fit(y, y), metrics.scorer("macro_f1", "code")
    for copy in (pickle.loads(pickle.dumps(scorer)), clone(scorer)):
        assert copy(model, y, y, groups=[1, 2, 3]) == pytest.approx(0.4)
    with config_context(enable_metadata_routing=True):
        scorer.set_score_request(sample_weight="w")
    assert scorer.get_metadata_routing().consumes("score", ["w", "groups"]) == {"w", "groups"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.report([1, 2], [1]), "2 rows and the predictions have 1"),
        (lambda: metrics.report(Y_TRUE, Y_PRED[["site"]]), "has the tasks"),
        (lambda: metrics.scorer("f1"), "name must be one of"),
        (lambda: compute_mean_accuracy([1, 2], [1, 2], [1]), r"expected \(2,\)"),
        (lambda: compute_mean_accuracy([1, 2], [1, 2], [1, -1]), "row 1"),
        (lambda: compute_mean_accuracy([1, 2], [1, 2], [0, 0]), "zero for every report"),
        (lambda: compute_mean_accuracy([1], [1], ["T17"]), "must be numbers"),
        (lambda: metrics.compare([1], [[1]]), "must be a dict"),
        (lambda: metrics.compare([1], {"a": [1]}, groups=[1, 2]), "2 IDs for 1"),
        (lambda: metrics.bootstrap_interval([1], [1], "f1"), "metric must be"),
        (lambda: metrics.bootstrap_interval([1], [1], n_draws=0), "n_draws must be"),
        (lambda: metrics.mcnemar(Y_TRUE, Y_PRED, Y_PRED), "one task"),
    ],
)
def test_invalid_input_raises_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()
