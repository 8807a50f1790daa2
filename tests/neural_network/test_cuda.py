"""Every network, context layer and loss on a GPU. Those tests skip without one.

The others run the GPU code paths on a CPU, which checks their logic but not CUDA's kernels.
"""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from sklearn.base import clone
from skorch.callbacks import Checkpoint, EpochScoring, GradientNormClipping, LoadInitState

import skpath
from skpath import CaseContextClassifier, CNNClassifier, HiSANClassifier, LSTMClassifier, datasets
from skpath._backend.skorch_net import ReportNet
from skpath.neural_network import TorchClassifier, TransformerClassifier
from tests.neural_network.encoders import ConvEncoder, TinyTransformerPath
from tests.neural_network.test_callbacks import Kill, Killed, fit_model

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
SMALL = {"embedding_dim": 32, "max_epochs": 3, "learning_rate": 0.01, "random_state": 0}
SMALL |= {"code_book": datasets.make_code_book(), "device": "cuda"}
CNN = CNNClassifier(n_filters=32, **SMALL)
TRANSFORMER = TransformerClassifier(TinyTransformerPath(), max_epochs=1, random_state=0)
TRANSFORMER.set_params(code_book=SMALL["code_book"], device="cuda")
GRU_PARAMS = {"hidden_size": 8, "num_layers": 2, "dropout": 0.1, "batch_first": True}
MODELS = {
    "torch-conv": TorchClassifier(ConvEncoder, **SMALL),
    "torch-gru": TorchClassifier(torch.nn.GRU, {"input_size": 32, **GRU_PARAMS}, **SMALL),
    "transformer": TRANSFORMER,
    "frozen-transformer": clone(TRANSFORMER).set_params(fine_tune=False),
    "cnn": CNN,
    "no-code-book": clone(CNN).set_params(code_book=None, class_weight="sqrt"),
    "lstm": LSTMClassifier(hidden_size=16, hierarchy="seer", patience=2, **SMALL),
    "hisan": HiSANClassifier(attention_dim=32, n_heads=4, **SMALL),
    **{
        "-".join(map(str, params.values())): CaseContextClassifier(
            CNN, max_epochs=2, random_state=0, device="cuda", **params
        )
        for params in (
            {"context": "attention", "end_to_end": True},
            {"context": "attention", "crf": True, "online": True},
            {"context": "attention", "reads": "embeddings"},
            {"context": "gru", "crf": True, "reads": "embeddings", "end_to_end": True},
            {"context": "gru", "online": True},
        )
    },
}
CPU_SCRIPT = """
import pickle, sys, numpy, skpath, torch
from tests.neural_network.encoders import ConvEncoder
assert not torch.cuda.is_available()
X, pickled, expected = pickle.load(open(sys.argv[1], "rb"))
for model in (pickled, skpath.load(sys.argv[2], allowed_classes=[ConvEncoder, torch.nn.GRU])):
    numpy.testing.assert_allclose(numpy.hstack(model.predict_proba(X)), expected, atol=1e-4)
"""


@needs_gpu
@pytest.mark.parametrize("name", MODELS)
def test_gpu_fit_is_reproducible_and_predicts_on_cpu(name, tmp_path):
    if "transformer" in name:
        pytest.importorskip("transformers")
    X = datasets.make_registry(150, random_state=0)
    y = X[["subsite", "histology"]]
    state = torch.cuda.get_rng_state()
    model, repeated = (
        clone(MODELS[name]).fit(X, y, sample_weight=1 + np.arange(len(X)) % 2) for _ in range(2)
    )
    proba = np.hstack(model.predict_proba(X))
    assert torch.equal(state, torch.cuda.get_rng_state())
    np.testing.assert_allclose(np.hstack(repeated.predict_proba(X)), proba, atol=1e-4)
    assert len(skpath.explain(model, X[:5]))
    case = (X["tumor_id"] == X["tumor_id"][0]).to_numpy()
    np.testing.assert_allclose(np.hstack(model.predict_proba(X[case])), proba[case], atol=2e-5)

    files = [tmp_path / "model.pickle", tmp_path / "model.skpath"]
    files[0].write_bytes(pickle.dumps((X, model, proba)))
    skpath.save(model, files[1])
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([sys.executable, "-c", CPU_SCRIPT, *files], env=environment, check=True)


@needs_gpu
def test_killed_gpu_fit_resumes_to_same_weights(tmp_path):
    checkpoint = Checkpoint(monitor=None, dirname=tmp_path)
    callbacks = [GradientNormClipping(1), checkpoint, LoadInitState(checkpoint)]
    with pytest.raises(Killed):
        fit_model(*callbacks, Kill(2), device="cuda")
    resumed = fit_model(*callbacks, EpochScoring("accuracy", on_train=True), device="cuda")
    for key, expected in fit_model(callbacks[0], device="cuda").network_.weights.items():
        np.testing.assert_allclose(resumed.network_.weights[key], expected, atol=1e-5)


@pytest.fixture
def gpu_code_paths(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)


def make_cpu_model(name):
    model = clone(MODELS[name])
    overrides = {"device": "cpu", "max_epochs": 1, "cv": 2, "patience": None}
    keys = ((key, key.rpartition("__")[2]) for key in model.get_params())
    return model.set_params(**{key: overrides[last] for key, last in keys if last in overrides})


@pytest.mark.parametrize("name", MODELS)
def test_gpu_code_paths_keep_device_and_match_cpu(name, gpu_code_paths, monkeypatch):
    if "transformer" in name:
        pytest.importorskip("transformers")

    def step_on_meta_device(self, batch, step=ReportNet.train_step):
        with torch.device("meta"):  # a tensor made without a device then raises
            return step(self, batch)

    monkeypatch.setattr(ReportNet, "train_step", step_on_meta_device)
    X = datasets.make_registry(8, random_state=0)
    model = make_cpu_model(name).fit(X, X[["subsite", "histology"]])
    proba = np.hstack(model.predict_proba(X))
    monkeypatch.undo()
    np.testing.assert_allclose(np.hstack(model.predict_proba(X)), proba, atol=2e-5)


@pytest.mark.parametrize(
    ("name", "layer_class"), [("lstm", torch.nn.LSTM), ("gru-True", torch.nn.GRU)]
)
def test_recurrent_layers_disable_tf32_and_restore_flags(
    name, layer_class, gpu_code_paths, monkeypatch
):
    def record_precision(self, *inputs, forward=layer_class.forward):
        precisions.append(torch.backends.cudnn.rnn.fp32_precision)
        return forward(self, *inputs)

    X, precisions = datasets.make_registry(8, random_state=0), []
    model = make_cpu_model(name).fit(X, X["site"])
    monkeypatch.setattr(layer_class, "forward", record_precision)
    model.predict(X)
    assert set(precisions) == {"ieee"}
    assert torch.backends.cudnn.rnn.fp32_precision == "tf32"
    with torch.backends.flags(fp32_precision="ieee"):  # the flag is still inherited
        assert torch.backends.cudnn.rnn.fp32_precision == "ieee"
