import numpy as np
import pytest
from scipy.stats import binom

from skpath.autocoding._acceptance_counts import AcceptanceCounts, Sample
from skpath.autocoding._calibration import CalibrationPredictions, LabeledPredictions
from skpath.autocoding._predictions import PredictionBatch
from skpath.autocoding._risk_control import (
    AlphaSchedule,
    Calibration,
    ThresholdCandidates,
    compute_min_sample_size,
    run_fallback_procedure,
)

TARGET, CONFIDENCE, CALIBRATION_COUNT = 0.97, 0.95, 500
MAX_VIOLATION_COUNT = binom.ppf(0.99, CALIBRATION_COUNT, 1 - CONFIDENCE)


def select_threshold(sample):
    candidates = ThresholdCandidates.from_samples([sample])
    index = Calibration(candidates).select_thresholds(TARGET, CONFIDENCE)["alone"]
    return -1.0 if index is None else candidates.thresholds[index]


def make_singles(is_error):
    rows = np.arange(len(is_error))
    return Sample(rows / len(is_error), np.asarray(is_error, dtype=bool), rows)


def test_acceptance_counts_equal_reference_implementation():
    rng = np.random.default_rng(0)
    risks = rng.choice([0.1, 0.2, 0.3, 0.4, np.inf], 200)
    sample = Sample(risks, rng.random(200) < 0.3, rng.integers(40, size=200))
    candidates = np.array([0.05, 0.1, 0.25, 0.4])
    counts = AcceptanceCounts.from_sample(sample, candidates)
    for index, candidate in enumerate(candidates):
        per_patient = [
            sample.is_error[(risks <= candidate) & (sample.patients == patient)]
            for patient in range(40)
        ]
        assert {name: sums[index] for name, sums in vars(counts).items()} == {
            "code_count": 200,
            "patient_count": sum(len(codes) > 0 for codes in per_patient),
            "accepted_sum": sum(len(codes) for codes in per_patient),
            "accepted_square_sum": sum(len(codes) ** 2 for codes in per_patient),
            "accepted_cube_sum": sum(len(codes) ** 3 for codes in per_patient),
            "error_sum": sum(codes.sum() for codes in per_patient),
            "error_square_sum": sum(codes.sum() ** 2 for codes in per_patient),
            "correct_square_sum": sum((~codes).sum() ** 2 for codes in per_patient),
        }


@pytest.mark.parametrize("copies", [1, 4])
def test_p_values_equal_exact_binomial_test_over_tumors(copies):
    sample = make_singles(np.random.default_rng(0).random(400) < 0.02)
    counts = AcceptanceCounts.from_sample(
        sample[np.repeat(np.arange(400), copies)], sample.risks[9::10]
    )
    exact = binom.cdf(np.cumsum(sample.is_error)[9::10], np.arange(10, 401, 10), 1 - TARGET)
    np.testing.assert_allclose(counts.compute_p_values(TARGET), exact)


def test_minimum_sample_is_99_correct_tumors():
    assert compute_min_sample_size(TARGET, 1 - CONFIDENCE) == 99
    assert select_threshold(make_singles([False] * 98)) == -1
    for n in (99, 100, 102, 103, 150, 5000):
        assert select_threshold(make_singles([False] * n)) == (n - 1) / n
    assert select_threshold(make_singles([False] * 98)[np.repeat(np.arange(98), 10)]) == -1


def test_fallback_procedure_carries_alpha_until_a_test_fails():
    p_values = np.array([0.0, 0.03, 0.045, 0.06, 0.001, 0.02, 0.0])
    alphas = np.array([0, 0.04, 0.01, 0, 0, 0.01, 0.001])
    assert run_fallback_procedure(p_values, alphas).tolist() == [
        False,
        True,
        True,
        False,
        False,
        False,
        True,
    ]


@pytest.mark.parametrize("n", [0, 5, 99, 300, 1050, 100_000])
def test_schedule_allocates_exactly_alpha_to_tested_candidates(n):
    is_tested, alphas = AlphaSchedule().allocate_alpha(np.linspace(0, n, 200), TARGET, 0.05)
    assert alphas[is_tested].sum() == pytest.approx(0.05)
    assert alphas.sum() == pytest.approx(0.05)


def test_errors_at_lowest_risk_do_not_block_large_calibration():
    assert select_threshold(make_singles(np.arange(5000) < 20)) > 0.99


def test_label_noise_below_target_rarely_blocks_calibration():
    errors = np.random.default_rng(0).random((50, 1600)) < 0.014
    assert np.mean([select_threshold(make_singles(row)) > 0.5 for row in errors]) >= 0.85


def test_small_accurate_fraction_is_accepted():
    assert 0.2 < select_threshold(make_singles(np.arange(2000) >= 500)) < 0.26


def draw_geometric(rng, n):
    return rng.geometric(1 / 3.2, n)


SCENARIOS = {  # a sampler of tumor sizes; the error probability of a tumor, by size and risk
    "single reports": (lambda rng, n: np.ones(n, int), lambda size, risk: 0.1 * risk**2 + 0.002),
    "always just below target": (lambda rng, n: np.ones(n, int), lambda size, risk: 0.032),
    "error falls with risk": (
        lambda rng, n: np.ones(n, int),
        lambda size, risk: 0.033 * (risk < 0.6) + 0.03 * (risk >= 0.6),
    ),
    "cases": (draw_geometric, lambda size, risk: 0.2 * risk**4),
    "cases just below target": (draw_geometric, lambda size, risk: 0.033),
    "large cases are hard": (draw_geometric, lambda size, risk: 0.0062 * size),
    "small cases are hard": (draw_geometric, lambda size, risk: 0.11 / size),
    "only a few huge cases err": (
        lambda rng, n: np.where(rng.random(n) < 0.02, 20, 1),
        lambda size, risk: 0.12 * (size > 1),
    ),
}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_500_calibrations_meet_guarantee(scenario):
    draw_sizes, error_probability = SCENARIOS[scenario]
    rng = np.random.default_rng(0)

    sizes, risks = draw_sizes(rng, 200_000), np.linspace(0, 1, 200_000)
    error_rates = np.cumsum(sizes * error_probability(sizes, risks)) / np.cumsum(sizes)
    selected = np.empty(CALIBRATION_COUNT)
    for index in range(CALIBRATION_COUNT):
        size, risk = draw_sizes(rng, 800), rng.integers(1, 41, 800) / 40
        tumors = Sample(risk, rng.random(800) < error_probability(size, risk), np.arange(800))
        selected[index] = select_threshold(tumors[np.repeat(np.arange(800), size)])

    violations = (np.interp(selected, risks, error_rates) > 1 - TARGET) & (selected > 0)
    assert violations.sum() <= MAX_VIOLATION_COUNT
    if scenario in ("single reports", "cases"):
        assert np.median(selected) > 0.5


def simulate_cases(rng, tumor_count, singleton_penalty):
    """Simulate a context model whose errors are shared in a tumor, and rarer with more reports.

    A review rule rejects some tumors, and more of those that are prone to errors.
    """
    sizes = rng.geometric(1 / 2, tumor_count)
    tumors = np.repeat(np.arange(tumor_count), sizes)
    risks, draws = rng.integers(1, 21, tumor_count)[tumors] / 20, rng.random(tumor_count)[tumors]
    is_rejected = rng.random(tumor_count)[tumors] < np.where(draws < 0.05, 0.3, 0.05)
    ranks = np.arange(len(tumors)) - np.searchsorted(tumors, tumors)

    def predict(max_count):
        rows, context_sizes = (
            ranks < (np.inf if max_count == 1 else max_count),
            np.minimum(sizes[tumors], max_count),
        )
        error_probability = 0.4 * risks**3 / context_sizes + singleton_penalty * (
            sizes[tumors] == 1
        )
        codes = (draws < error_probability)[rows, None].astype(int)
        reasons = np.where(is_rejected[rows, None], "rule", "")
        batch = PredictionBatch(
            [],
            codes,
            risks[rows, None],
            reasons,
            (context_sizes == 1)[rows],
            0 * codes[:, 0],
            reasons,
        )
        return LabeledPredictions(batch, 0 * codes, tumors[rows])

    return {"complete": predict(1000), "singles": predict(1), "pairs": predict(2)}, ranks == 0


@pytest.mark.parametrize("singleton_penalty", [0, 0.07])
def test_500_calibrations_meet_guarantee_however_reports_arrive(singleton_penalty):
    rng = np.random.default_rng(0)
    future, _ = simulate_cases(rng, 100_000, singleton_penalty)
    selected = []
    for _ in range(CALIBRATION_COUNT):
        views, is_first = simulate_cases(rng, 2000, singleton_penalty)
        calibration = CalibrationPredictions(
            [views["complete"]], views["singles"], views["pairs"], is_first
        ).build_calibration(0)
        indices = calibration.select_thresholds(TARGET, CONFIDENCE)
        thresholds = [
            -1 if indices[name] is None else candidates.thresholds[indices[name]]
            for name, candidates in calibration.get_candidates().items()
        ]
        selected.append(thresholds)

    distinct, counts = np.unique(selected, axis=0, return_counts=True)
    for view in future.values():
        sample, violations = view.select_sample(0, 0), 0
        for thresholds, count in zip(distinct, counts, strict=True):
            is_error = sample.is_error[sample.risks <= np.where(view.batch.is_single, *thresholds)]
            violations += count * (is_error.sum() > (1 - TARGET) * len(is_error))
        assert violations <= MAX_VIOLATION_COUNT
    alone, case = np.median(selected, axis=0)
    assert case > max(alone, 0.5)
    assert alone > 0.4 or singleton_penalty


@pytest.mark.parametrize(("singleton_error_count", "is_accepted"), [(0, True), (40, False)])
def test_complete_cases_must_pass_with_both_thresholds(singleton_error_count, is_accepted):
    all_correct = ThresholdCandidates.from_samples([make_singles([False] * 500)])
    singletons = AcceptanceCounts.from_sample(
        make_singles(np.arange(60) < singleton_error_count), all_correct.thresholds
    )
    indices = Calibration(all_correct, all_correct, [singletons]).select_thresholds(
        TARGET, CONFIDENCE
    )
    last = len(all_correct.thresholds) - 1
    assert indices == {"alone": last if is_accepted else None, "case": last}
