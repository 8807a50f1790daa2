import json
import os
import shutil
import sys
from itertools import pairwise

import numpy as np
import pytest
import torch
from sklearn.base import clone

import skpath
from skpath import CaseContextClassifier, EnsembleClassifier, SVMClassifier, datasets
from skpath._backend import build_word_batch
from skpath._backend.runtime import CPU
from skpath.exceptions import InputError
from skpath.neural_network import TransformerClassifier
from skpath.nn import transformer
from tests.estimators import X, Y
from tests.neural_network.encoders import TinyTransformerPath

transformers = pytest.importorskip("transformers")

TINY = TransformerClassifier(
    TinyTransformerPath(), max_epochs=2, learning_rate=0.02, random_state=0
)
FROZEN = clone(TINY).set_params(fine_tune=False)
FILLER = "the slide 1. " * 40
QUERY_WEIGHT = "encoder.layer.0.attention.self.query.weight"


@pytest.fixture(scope="module")
def model():
    return clone(TINY).fit(X, Y)


def load_pretrained(path):
    directory = os.fspath(path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    return tokenizer, transformers.AutoModel.from_pretrained(directory).eval()


@pytest.mark.parametrize("model_type", ["bert", "roberta", "distilbert"])
@torch.no_grad()
def test_pooled_features_match_hugging_face_on_each_window(model_type):
    path = TinyTransformerPath(model_type)
    model = clone(FROZEN).set_params(model_name=path, max_epochs=1).fit(X[:6], Y[:6])
    texts = ["Lung", "", "breast core: ductal carcinoma", FILLER + "melanoma"]
    tokens, network = model._encode_texts(texts), model.network_.get_module(CPU)
    word_ids, batch = build_word_batch(tokens.ids, tokens.offsets, CPU)
    actual = network.encoder.pool_tokens(network.word_embeddings(word_ids), batch)
    tokenizer, reference = load_pretrained(path)
    assert not actual[1].any()
    for row in (0, 2, 3):
        ids = tokenizer(texts[row], add_special_tokens=False)["input_ids"]
        bounds = np.linspace(0, len(ids), -(-len(ids) // 30) + 1).astype(int)
        windows = [[0, *ids[start:stop], 2] for start, stop in pairwise(bounds)]
        states = torch.cat([reference(torch.tensor([window]))[0][0, 1:-1] for window in windows])
        expected = torch.cat([states.mean(dim=0), states.amax(dim=0)])
        torch.testing.assert_close(actual[row], expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("fine_tune", [False, True])
def test_fine_tune_controls_encoder_updates(fine_tune):
    model = clone(TINY).set_params(fine_tune=fine_tune, code_book=datasets.make_code_book())
    assert model.fit(X, Y).score(X, Y) > 0.9
    initial = load_pretrained(TINY.model_name)[1].state_dict()[QUERY_WEIGHT].numpy()
    change = np.abs(model.network_.weights[f"encoder.model.{QUERY_WEIGHT}"] - initial).max()
    assert (change > 0) == fine_tune
    assert change < 32 * TINY.encoder_learning_rate  # 32 steps of Adam


def test_end_of_long_report_is_learned_and_explained():
    texts, labels = [FILLER + "melanoma", FILLER + "breast"] * 4, ["C44.9", "C50.9"] * 4
    model = clone(FROZEN).set_params(max_epochs=4).fit(texts, labels)
    assert model.score(texts, labels) == 1
    span = skpath.explain(model, texts[:1]).iloc[0]
    assert "melanoma" in texts[0][span["start"] : span["end"]]


def test_checkpointed_windows_give_same_fit(model, monkeypatch):
    monkeypatch.setattr(transformer, "_CPU_STORED_TOKENS", 0)
    actual = clone(TINY).fit(X, Y).history_
    assert actual == [pytest.approx(epoch, rel=1e-4) for epoch in model.history_]


def test_markup_is_ignored_and_special_tokens_are_text(model):
    plain, marked_up, special = model.transform(["lung", "<p>lung</p>", "lung [SEP]"])
    np.testing.assert_allclose(marked_up, plain, atol=1e-5)
    np.testing.assert_allclose(special, model.transform(["lung [ sep ]"])[0], atol=1e-5)


def test_loaded_model_needs_no_directory_and_stores_no_path(tmp_path):
    directory = shutil.copytree(TINY.model_name, tmp_path / "private-directory")
    model = clone(FROZEN).set_params(model_name=str(directory)).fit(X, Y)
    skpath.save(model, path := tmp_path / "model.skpath")
    shutil.rmtree(directory)
    assert b"private-directory" not in path.read_bytes()
    loaded = skpath.load(path)
    np.testing.assert_equal(loaded.predict_proba(X), model.predict_proba(X))
    loaded.set_params(warm_start=True, fine_tune=True, max_epochs=1).fit(X, Y)
    assert loaded.score(X, Y) > 0.9


def test_works_in_ensemble_and_end_to_end_context():
    ensemble = EnsembleClassifier([("bert", FROZEN), ("svm", SVMClassifier())])
    context = CaseContextClassifier(TINY, reads="embeddings", end_to_end=True, max_epochs=1)
    for model in (ensemble, context.set_params(random_state=0)):
        assert model.fit(X, Y).score(X, Y) > 0.9
        assert len(skpath.explain(model, X[:2]))


def test_remote_code_is_not_run(tmp_path):
    directory = shutil.copytree(TINY.model_name, tmp_path / "model")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    (directory / "config.json").write_text(json.dumps(config))
    (directory / "custom.py").write_text(f"open({str(tmp_path / 'marker')!r}, 'w').close()")
    with pytest.raises(InputError, match="needs no remote code"):
        TransformerClassifier(directory).fit(X, Y)
    assert not (tmp_path / "marker").exists()


def test_stored_config_cannot_select_code(model):
    params = model.network_.params["encoder_params"]
    config = json.loads(params["config"]) | {"attn_implementation": "missing", "auto_map": {}}
    encoder = transformer.TransformerEncoder(16, **params | {"config": json.dumps(config)})
    assert "auto_map" not in encoder.model.config.to_dict()


def test_missing_library_error_names_extra(model, monkeypatch, tmp_path):
    skpath.save(model, path := tmp_path / "model.skpath")
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ImportError, match=r"skpath\[transformers\]"):
        TransformerClassifier("owner/model").fit(X, Y)
    with pytest.raises(ImportError, match=r"skpath\[transformers\]"):
        skpath.load(path)


def test_directory_without_tokenizer_raises(tmp_path):
    ignore = shutil.ignore_patterns("tokenizer*")
    directory = shutil.copytree(TINY.model_name, tmp_path / "model", ignore=ignore)
    with pytest.raises(InputError, match="tokenizer") as error:
        TransformerClassifier(directory).fit(X, Y)
    assert error.value.parameter == "model_name"


def test_hub_model_generalizes_to_unseen_words():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        transformers.AutoConfig.from_pretrained(name)
    except OSError:
        pytest.skip("needs the Hugging Face Hub")
    texts = ["breast carcinoma", "breast biopsy", "lung carcinoma", "lung biopsy"]
    model = TransformerClassifier(name, fine_tune=False, random_state=0)
    model.fit(texts, ["C50.9", "C50.9", "C34.9", "C34.9"])
    assert model.predict(["mammary tumor", "pulmonary tumor"]).tolist() == ["C50.9", "C34.9"]
