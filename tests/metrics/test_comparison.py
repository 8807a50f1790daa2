from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score
from statsmodels.stats.contingency_tables import mcnemar

from skpath import metrics

pytestmark = pytest.mark.filterwarnings("error")


def sample_long_tail(rng, size, model_count=1):
    """Return labels, and predictions of equally accurate models that mostly miss rare codes."""
    y_true = np.minimum(rng.zipf(1.4, size), 300)
    is_correct = rng.rand(model_count, size) < 0.95 / (1 + y_true / 10)
    return y_true, *np.where(is_correct, y_true, rng.randint(1, 5, (model_count, size)))


def compute_macro_f1(y_true, y_pred):
    return np.mean(
        [
            2
            * np.sum((y_true == code) & (y_pred == code))
            / np.sum([y_true == code, y_pred == code])
            for code in {*y_true, *y_pred}
        ]
    )


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
def test_bootstrap_matches_reference_implementation(metric):
    y_true, y_pred = sample_long_tail(np.random.RandomState(0), 60)
    tumors, rng, draws = np.arange(60) // 3, np.random.RandomState(1), []
    score = accuracy_score if metric == "accuracy" else compute_macro_f1
    for _ in range(70):
        rows = np.concatenate(
            [np.flatnonzero(tumors == tumor) for tumor in rng.randint(20, size=20)]
        )
        draws.append(score(y_true[rows], y_pred[rows]))
    if metric == "macro_f1":
        jackknife_scores = [
            compute_macro_f1(y_true[tumors != index], y_pred[tumors != index])
            for index in range(20)
        ]
        scale = max(1, np.sqrt(19 * np.var(jackknife_scores)) / np.std(draws))
        draws = f1_score(y_true, y_pred, average="macro") + scale * (draws - np.median(draws))
    actual = metrics.bootstrap_interval(y_true, y_pred, metric, tumors, n_draws=70, random_state=1)
    assert actual == pytest.approx(np.quantile(draws, [0.025, 0.975]))


def test_macro_f1_interval_covers_mean_over_test_sets():
    rng = np.random.RandomState(0)
    test_sets = [sample_long_tail(rng, 1000) for _ in range(100)]
    mean = np.mean([compute_macro_f1(*pair) for pair in test_sets])
    intervals = [
        metrics.bootstrap_interval(*pair, "macro_f1", None, 200, rng) for pair in test_sets
    ]
    assert np.mean([low <= mean <= high for low, high in intervals]) >= 0.9


def test_duplicate_reports_do_not_narrow_interval():
    y_true, y_pred = sample_long_tail(np.random.RandomState(0), 100)
    copies = np.repeat(np.arange(100), 4)
    once = metrics.bootstrap_interval(y_true, y_pred, random_state=0)
    assert once == metrics.bootstrap_interval(
        y_true[copies], y_pred[copies], groups=copies, random_state=0
    )


def test_blank_ids_are_singleton_groups():
    y_true, a, b = sample_long_tail(np.random.RandomState(0), 60, 2)
    blank, plain = (
        metrics.compare(y_true, {"a": a, "b": b}, groups, random_state=0)
        for groups in ([None, "", " "] * 20, None)
    )
    pd.testing.assert_frame_equal(blank, plain)


def test_interval_is_nan_for_one_tumor():
    assert np.isnan(metrics.bootstrap_interval([1, 2], [1, 1], groups=["A", "A"])).all()


def test_multitask_interval_is_for_mean_score():
    y_true, y_pred = sample_long_tail(np.random.RandomState(0), 100)
    alone = np.array(metrics.bootstrap_interval(y_true, y_pred, random_state=0))
    y = pd.DataFrame({"a": y_true, "b": y_true, "empty": None})
    actual = metrics.bootstrap_interval(y, y.assign(a=y_pred), random_state=0)
    assert actual == pytest.approx((alone + 1) / 2)


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (1, 0), (4, 4), (3, 12), (700, 300)])
def test_mcnemar_equals_statsmodels(wins, losses):
    a, b = np.repeat([[1, 1], [1, 0], [0, 1], [0, 2]], [5, wins, losses, 3], axis=0).T
    expected = mcnemar([[5, wins], [losses, 3]], exact=True).pvalue
    assert metrics.mcnemar(np.ones_like(a), a, b) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(6))
def test_p_values_match_exhaustive_permutation_test(seed):
    rng = np.random.RandomState(seed)
    y_true, tumors = rng.randint(3, size=40), rng.randint(7, size=40)
    a, b = (np.where(rng.rand(40) < rate, y_true, rng.randint(4, size=40)) for rate in (0.7, 0.4))
    swaps = [np.array(swap)[tumors] for swap in product([False, True], repeat=7)]
    pairs = [(np.where(swap, b, a), np.where(swap, a, b)) for swap in swaps]
    actual = metrics.compare(y_true, {"a": a, "b": b}, tumors, random_state=0)["p_value"]
    for score, p_value, error in [
        (lambda y_true, y_pred: np.mean(y_true == y_pred), actual[2], 1e-12),
        (compute_macro_f1, actual[3], 0.05),
    ]:
        differences = np.array(
            [abs(score(y_true, first) - score(y_true, second)) for first, second in pairs]
        )
        assert p_value == pytest.approx(np.mean(differences >= differences[0] - 1e-12), abs=error)
    assert metrics.mcnemar(y_true, a, b, tumors) == actual[2]


def simulate_rejection_rates(tumor_count, a_rate, b_rate, trial_count):
    """Return the fraction of p-values under 0.05, with and without IDs, for clustered errors."""
    rng, p_values = np.random.RandomState(0), []
    for _ in range(trial_count):
        tumors = np.repeat(np.arange(tumor_count), rng.geometric(1 / 3.2, tumor_count))
        a, b = (
            (rng.rand(tumor_count) < rate)[tumors] ^ (rng.rand(len(tumors)) < 0.05)
            for rate in (a_rate, b_rate)
        )
        p_values.append([metrics.mcnemar(np.ones_like(a), a, b, ids) for ids in (tumors, None)])
    return np.mean(np.array(p_values) < 0.05, axis=0)


@pytest.mark.parametrize("tumor_count", [8, 30, 300])
def test_mcnemar_controls_type_1_error_only_with_ids(tumor_count):
    with_ids, without = simulate_rejection_rates(tumor_count, 0.7, 0.7, 300)
    assert with_ids <= 0.075  # 0.05 and two standard errors
    assert without > 0.15


def test_mcnemar_with_ids_detects_difference():
    assert simulate_rejection_rates(300, 0.85, 0.65, 30)[0] > 0.8


def test_compare_preserves_model_and_task_order():
    y_true, a, b = sample_long_tail(np.random.RandomState(0), 200, 2)
    y = pd.DataFrame({"site": y_true, "grade": y_true})
    predictions = {"svm": y.assign(site=a, grade=b), "cnn": y, "again": y.assign(site=a, grade=b)}
    table = metrics.compare(y, predictions, random_state=0)
    assert list(table) == ["model", "task", "metric", "value", "low", "high", "p_value"]
    wide = table.pivot_table("value", ["model", "metric"], "task", sort=False)
    assert list(wide.index) == list(product(predictions, ["accuracy", "macro_f1"]))
    expected = metrics.report(y, predictions["svm"])[["accuracy", "macro_f1"]].T
    assert list(wide) == ["site", "grade"]
    np.testing.assert_allclose(wide.loc["svm"], expected)
    assert (table["low"] <= table["value"]).all()
    assert (table["value"] <= table["high"]).all()
    p_values = table.set_index("model")["p_value"]
    assert p_values["svm"].isna().all()
    assert (p_values["cnn"] < 0.001).all()
    assert (p_values["again"] == 1).all()
    interval = metrics.bootstrap_interval(y_true, a, "macro_f1", random_state=0)
    assert tuple(table.loc[1, ["low", "high"]]) == pytest.approx(interval)


@pytest.mark.parametrize("kind", [list, np.array, pd.Series])
def test_error_does_not_quote_ids_passed_as_other_parameter(kind):
    ids = kind(["SECRET-1", "SECRET-2"])
    for rest in ([ids], ["accuracy", None, ids]):
        with pytest.raises(ValueError, match="got a value of type") as caught:
            metrics.bootstrap_interval(["a", "b"], ["a", "b"], *rest)
        assert "SECRET" not in str(caught.value)
