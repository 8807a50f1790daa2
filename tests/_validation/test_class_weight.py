import numpy as np
import pytest
from sklearn.utils.class_weight import compute_class_weight

from skpath._validation import compute_class_weights, encode_labels


def test_balanced_weights_match_scikit_learn_with_sample_weight():
    y, sample_weight = np.array([1, 1, 2, 3]), np.array([1, 3, 0.5, 2])
    tasks, labels = encode_labels([*y, None], 5)
    (weights,) = compute_class_weights("balanced", tasks, labels, np.append(sample_weight, 9))
    expected = compute_class_weight(
        "balanced", classes=np.unique(y), y=y, sample_weight=sample_weight
    )
    assert weights == pytest.approx(expected)


def test_class_of_zero_weight_has_a_finite_weight():
    tasks, labels = encode_labels([1, 1, 2], 3)
    (weights,) = compute_class_weights("sqrt", tasks, labels, np.array([1.0, 1, 0]))
    assert weights == pytest.approx([1, 1])
