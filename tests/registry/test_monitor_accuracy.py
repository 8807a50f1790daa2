import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from skpath.exceptions import InputError
from skpath.registry import assess_accuracy


@pytest.mark.parametrize("reports_per_patient", [1, 5])
@pytest.mark.parametrize("correct_count", [0, 90, 100])
def test_result_equals_exact_binomial_test_of_patients(correct_count, reports_per_patient):
    patients = np.repeat(np.arange(100), reports_per_patient)
    result = assess_accuracy(pd.DataFrame({"site": patients < correct_count}), patients).iloc[0]
    assert (result["code_count"], result["patient_count"]) == (len(patients), 100)
    assert result["accuracy"] == pytest.approx(correct_count / 100)
    interval = binomtest(correct_count, 100).proportion_ci()
    assert (result["lower"], result["upper"]) == pytest.approx(interval)
    assert result["p_value"] == pytest.approx(binomtest(correct_count, 100, 0.97, "less").pvalue)


def test_p_values_are_adjusted_for_tasks_with_known_labels():
    is_correct = pd.DataFrame({"site": np.arange(100) < 93, "grade": None})
    assert assess_accuracy(is_correct)["below_target"].tolist() == [True, False]
    assert not assess_accuracy(is_correct.assign(grade=True))["below_target"].any()


@pytest.mark.parametrize("size_exponent", [0, 1])
def test_false_alarm_rate_is_bounded_for_unequal_patients(size_exponent):
    """A patient's codes are wrong together, with a probability that may grow with their number."""
    rng = np.random.default_rng(0)
    sizes = rng.geometric(1 / 3.2, 300)
    risks = sizes.astype(float) ** size_exponent
    risks *= 0.05 * sizes.sum() / (sizes @ risks)
    patients = np.repeat(np.arange(300), sizes)
    trials = pd.DataFrame((rng.random((300, 600)) > risks[:, None])[patients])
    table = assess_accuracy(trials, patients, target_accuracy=0.95)
    assert (table["p_value"] <= 0.05).sum() == 0
    assert 0.002 < (table["upper"] < 0.95).mean() <= 0.025
    assert (table["lower"] > 0.95).mean() <= 0.025 + 2 * np.sqrt(0.025 / 600)


def test_invalid_parameters_raise():
    is_correct = pd.DataFrame({"site": [True, False]})
    with pytest.raises(InputError, match="patients has 1 IDs for 2 rows"):
        assess_accuracy(is_correct, ["P1"])
    with pytest.raises(InputError, match="target_accuracy"):
        assess_accuracy(is_correct, target_accuracy=97)
