"""Independence from the caller's torch configuration, and unusable GPUs."""

from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
import torch
from sklearn.base import clone

import skpath
from skpath import CaseContextClassifier, CNNClassifier, LSTMClassifier
from skpath._backend import resolve_device
from skpath.exceptions import InputError
from skpath.nn import CNNEncoder
from tests.estimators import X, Y

PARAMS = {"embedding_dim": 8, "max_epochs": 1, "device": "cpu", "random_state": 0}
CNN = CNNClassifier(n_filters=8, filter_sizes=[2], **PARAMS)
MODELS = {
    "lstm": LSTMClassifier(hidden_size=4, **PARAMS),
    "context": CaseContextClassifier(CNN, cv=2, max_epochs=1, device="cpu", random_state=0),
}


@contextmanager
def use_float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("name", MODELS)
def test_results_ignore_default_dtype_autocast_and_inference_mode(name):
    def compute_results():
        model = clone(MODELS[name]).fit(X[:12], Y[:12])
        return [*model.predict_proba(X), skpath.explain(model, X[:2])["weight"].to_numpy()]

    expected = compute_results()
    for configure in (use_float64, partial(torch.autocast, "cpu"), torch.inference_mode):
        with configure():
            np.testing.assert_equal(compute_results(), expected)


def test_gpu_without_kernels_is_not_selected(monkeypatch):
    def raise_kernel_error(*args, **kwargs):
        raise torch.AcceleratorError("CUDA error: no kernel image is available")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", raise_kernel_error)
    assert resolve_device("auto", fitting=True).type == "cpu"
    assert resolve_device("cuda", fitting=False).type == "cpu"
    with pytest.raises(InputError, match="no kernels for that GPU"):
        resolve_device("cuda", fitting=True)


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("allocation"), RuntimeError("CUDA error: out of memory")]
)
def test_out_of_memory_error_names_device(error, monkeypatch):
    def raise_error(*args):
        raise error

    model = clone(CNN).fit(X, Y)
    monkeypatch.setattr(CNNEncoder, "forward", raise_error)
    for call in (partial(model.fit, X, Y), partial(model.predict, X)):
        with pytest.raises(InputError, match=r'ran out of memory.* device to "cpu"'):
            call()


def test_missing_gpu_raises_in_fit_but_not_in_predict():
    model = clone(CNN).set_params(device="cuda:99")
    with pytest.raises(InputError, match="no such GPU"):
        model.fit(X, Y)
    expected = model.set_params(device="cpu").fit(X, Y).predict(X)
    assert model.set_params(device="cuda:99").predict(X).equals(expected)
