import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from torch import nn

import skpath
from skpath import CaseContextClassifier
from skpath.exceptions import InputError, ModelFileError
from skpath.neural_network import TorchClassifier
from tests.estimators import X, Y
from tests.neural_network.encoders import ConvEncoder

PARAMS = {"embedding_dim": 8, "max_epochs": 3, "learning_rate": 0.03, "random_state": 0}
TINY = TorchClassifier(ConvEncoder, {"channel_count": 12}, **PARAMS)


class UnmaskedEncoder(nn.Module):
    """Ignores the padding, needs five tokens, and has lazy and batch-normalized layers."""

    def __init__(self):
        super().__init__()
        self.convolution, self.norm = nn.LazyConv1d(12, 5), nn.BatchNorm1d(12)

    def forward(self, vectors):
        return self.norm(self.convolution(vectors.mT).relu().mean(dim=2))


class PackedEncoder(nn.Module):
    def __init__(self, input_size):
        super().__init__()
        self.gru = nn.GRU(input_size, 8, num_layers=2, dropout=0.1, batch_first=True)

    def forward(self, vectors, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(vectors, lengths.cpu(), True, False)
        return nn.utils.rnn.pad_packed_sequence(self.gru(packed)[0], True, -1)[0].amax(dim=1)


MODULES = {
    "mask": (ConvEncoder, None),
    "instance": (ConvEncoder(8), None),
    "no_mask": (UnmaskedEncoder, None),
    "lengths": (PackedEncoder, None),
    "token_states": (nn.GRU, {"input_size": 8, "hidden_size": 8, "batch_first": True}),
    "padding_mask": (
        nn.TransformerEncoderLayer,
        {"d_model": 8, "nhead": 2, "dim_feedforward": 8, "batch_first": True},
    ),
}


@pytest.fixture(scope="module")
def model():
    return clone(TINY).fit(X, Y)


@pytest.mark.parametrize(("module", "module_params"), MODULES.values(), ids=MODULES)
def test_module_learns_and_predicts_independently_of_batch(module, module_params):
    model = TorchClassifier(module, module_params, **PARAMS).fit(X, Y["subsite"])
    assert model.score(X, Y["subsite"]) > 0.9
    texts = [X["text"][0], "", "lung", "skin excision " * 40]
    expected = np.vstack([model.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(model)).predict_proba(texts), expected, atol=1e-5
    )
    assert len(skpath.explain(model, X[:2]))


def test_fit_does_not_modify_module_instance():
    module = ConvEncoder(8)
    expected = module.convolution.weight.clone()
    TorchClassifier(module, **PARAMS).set_params(max_epochs=1).fit(X, Y)
    assert torch.equal(module.convolution.weight, expected)


def test_set_params_sets_module_param():
    model = clone(TINY).set_params(module__channel_count=5, max_epochs=1)
    assert model.fit(X, Y).transform(X).shape == (len(X), 5)
    assert TINY.module_params == {"channel_count": 12}


def test_hierarchy_loss_applies(model):
    assert clone(TINY).set_params(hierarchy=None).fit(X, Y).history_ != model.history_


def test_explain_finds_diagnosis_line(model):
    best_spans = skpath.explain(model, X, n_spans=1)
    first_line_lengths = X["text"].str.index("\n").to_numpy()
    assert (best_spans["start"] < first_line_lengths[best_spans["row"]]).mean() > 0.9


def test_end_to_end_context_updates_module():
    params = {"reads": "embeddings", "max_epochs": 1, "random_state": 0}
    modular, joint = (
        CaseContextClassifier(TINY, end_to_end=flag, **params).fit(X, Y) for flag in (False, True)
    )
    key = "encoder.module.convolution.weight"
    before, after = (model.encoder_.network_.weights[key] for model in (modular, joint))
    assert not np.array_equal(before, after)
    assert joint.score(X, Y) > 0.9


def test_load_requires_allowed_class(model, tmp_path):
    skpath.save(model, path := tmp_path / "model.skpath")
    with pytest.raises(ModelFileError, match=r"ConvEncoder.*allowed_classes"):
        skpath.load(path)
    loaded = skpath.load(path, allowed_classes=[ConvEncoder])
    np.testing.assert_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_save_raises_for_module_instance(tmp_path):
    with pytest.raises(ModelFileError, match="module=ConvEncoder"):
        skpath.save(TorchClassifier(ConvEncoder(8)), tmp_path / "model.skpath")


@pytest.mark.parametrize(
    ("module", "module_params", "message"),
    [
        (print, None, "subclass or an instance"),
        (ConvEncoder, [8], "must be a dict"),
        (ConvEncoder, {"width": 3}, "constructor of ConvEncoder"),
        (ConvEncoder, {"embedding_dim": 5}, "fails on vectors of shape"),
        (nn.Flatten(0), None, "must return a tensor of shape"),
        (nn.GRU(8, 4), None, "batch_first=True"),
    ],
)
def test_invalid_module_raises(module, module_params, message):
    with pytest.raises(InputError, match=message):
        TorchClassifier(module, module_params, **PARAMS).fit(X, Y)


def test_recurrent_layer_of_torch_receives_its_input_size():
    model = TorchClassifier(nn.GRU, {"hidden_size": 5, "batch_first": True}, **PARAMS)
    assert model.set_params(max_epochs=1).fit(X, Y).transform(X).shape == (len(X), 5)
