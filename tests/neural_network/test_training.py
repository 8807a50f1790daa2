"""Training of the networks: batches, validation, weights and errors."""

import pickle
from string import ascii_lowercase

import numpy as np
import pytest
import torch
from sklearn.base import clone

from skpath import CNNClassifier, datasets
from skpath._backend import MONITORS
from skpath.neural_network import _loss
from skpath.neural_network._validation_split import select_validation_rows
from skpath.nn import EvidenceContext, RowAdam, compute_task_loss

TINY = CNNClassifier(embedding_dim=16, n_filters=16, max_epochs=2, random_state=0)


@pytest.fixture(scope="module")
def registry():
    return datasets.make_registry(120, random_state=0)


@pytest.fixture
def batches(monkeypatch):
    """The rows of each batch that a fit builds, as (is training, rows)."""
    calls, build = [], _loss.ReportCollator.__call__

    def record_call(self, rows, rng):
        calls.append((rng is not None, rows))
        return build(self, rows, rng)

    monkeypatch.setattr(_loss.ReportCollator, "__call__", record_call)
    return calls


@pytest.mark.parametrize("patience", [None, 1])
def test_keyboard_interrupt_propagates_and_restores_previous_fit(registry, monkeypatch, patience):
    model = clone(TINY).set_params(patience=patience).fit(registry, registry["site"])
    expected = model.predict_proba(registry)

    def raise_interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(_loss.ReportLoss, "forward", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(registry, registry["histology"])
    np.testing.assert_array_equal(model.predict_proba(registry), expected)


def test_non_finite_loss_raises(registry):
    model = clone(TINY).set_params(learning_rate=1e30)
    with pytest.raises(ValueError, match="Lower learning_rate"):
        model.fit(registry, registry["site"])
    assert not hasattr(model, "classes_")


def test_epoch_is_new_permutation_of_reports(registry, batches):
    clone(TINY).fit(registry, registry["site"])
    first, second = np.concatenate([rows for _, rows in batches]).reshape(2, -1).tolist()
    assert sorted(first) == sorted(second) == list(range(len(registry)))
    assert sorted(first) != first != second


def test_validation_split_keeps_tumors_together(registry, batches):
    clone(TINY).set_params(validation_fraction=0.25).fit(registry, registry["site"])
    trained, validated = (
        set(registry["tumor_id"].iloc[np.concatenate([r for kind, r in batches if kind == side])])
        for side in (True, False)
    )
    assert len(validated) == 30
    assert trained.isdisjoint(validated)


@pytest.mark.parametrize("monitor", MONITORS)
@pytest.mark.parametrize("max_epochs", [6, 60])
def test_early_stopping_restores_best_epoch(registry, batches, monitor, max_epochs):
    random_labels = np.random.default_rng(0).choice(["a", "b", "c"], len(registry))
    model = clone(TINY).set_params(
        validation_fraction=0.3, patience=8, max_epochs=max_epochs, monitor=monitor
    )
    model.set_params(learning_rate=0.03).fit(registry, random_labels)
    rows = np.unique(np.concatenate([rows for is_training, rows in batches if not is_training]))
    sign = -1 if monitor == "loss" else 1
    best = max(
        model.history_, key=lambda epoch: (sign * epoch[f"valid_{monitor}"], -epoch["valid_loss"])
    )
    proba = model.predict_proba(registry.iloc[rows])
    loss = -np.log(
        proba[np.arange(len(rows)), np.searchsorted(model.classes_, random_labels[rows])]
    ).mean()
    assert loss == pytest.approx(best["valid_loss"], rel=1e-4)
    assert len(model.history_) == min(best["epoch"] + 8, max_epochs)


def test_sparsely_labeled_task_has_finite_loss(registry):
    y = registry[["site"]].assign(rare=["x", "y", *[None] * (len(registry) - 2)])
    model = clone(TINY).set_params(validation_fraction=0.2).fit(registry, y)
    assert all(np.isfinite(list(epoch.values())).all() for epoch in model.history_)


@pytest.mark.parametrize("smoothing", [0.0, 0.3])
def test_class_weight_applies_by_true_class(smoothing):
    logits = torch.tensor([[2.0, 0.0, -1.0], [0.5, 1.0, 0.0], [1.0, 3.0, 2.0]])
    weights, scores = torch.tensor([0.2, 3.0, 50.0]), -logits.log_softmax(dim=1)
    expected = sum(
        weights[row] * ((1 - smoothing) * scores[row, row] + smoothing * scores[row].mean())
        for row in (0, 1)
    )
    loss = compute_task_loss([logits], torch.tensor([[0], [1], [-1]]), [weights], smoothing)
    torch.testing.assert_close(loss, expected / 2)


def test_balanced_class_weight_keeps_common_classes_accurate():
    codes = np.repeat(range(22), [300, 40] + [1] * 20)
    texts = [f"word{code} note {row}" for row, code in enumerate(codes)]
    model = clone(TINY).set_params(class_weight="balanced", min_tumors=1, dropout=0.0)
    model.set_params(learning_rate=0.03, max_epochs=6)
    assert model.fit(texts, codes).score(texts, codes) > 0.9


def test_patience_without_validation_rows_warns(registry):
    model = clone(TINY).set_params(patience=1)
    with pytest.warns(UserWarning, match="patience has no effect"):
        model.fit(registry, registry["tumor_id"])
    with pytest.warns(UserWarning, match="patience has no effect"):
        model.set_params(validation_fraction=None).fit(registry, registry["site"])


def test_vocabulary_parameter_replaces_learned_vocabulary(registry):
    model = clone(TINY).set_params(vocabulary=np.array(["Lung", "B-cell"]))
    assert list(model.fit(registry, registry["site"]).vocabulary_) == ["-", "b", "cell", "lung"]
    for invalid in ("lung", [], [1], iter(["lung"])):
        with pytest.raises(ValueError, match="vocabulary must be a list of words"):
            model.set_params(vocabulary=invalid).fit(registry, registry["site"])


def test_embeddings_initialize_word_vectors(registry, tmp_path):
    (path := tmp_path / "glove.txt").write_text("lung 1 -1 1 -1\nbreast -1 -1 1 1\n")
    model = clone(TINY).set_params(embeddings=path, learning_rate=1e-9)
    vectors = model.fit(registry, registry["site"]).network_.weights["word_embeddings.weight"]
    rows = [model.vocabulary_[word] for word in ("lung", "breast")]
    np.testing.assert_allclose(10 * vectors[rows], [[1, -1, 1, -1], [-1, -1, 1, 1]], atol=1e-4)


def test_word2vec_embeddings_are_reproducible(registry):
    pytest.importorskip("gensim")
    first, second, default = (
        clone(TINY).set_params(embeddings=source).fit(registry, registry["site"]).history_
        for source in ("word2vec", "word2vec", None)
    )
    assert first == second != default


def test_pickle_contains_no_torch_objects_or_frames(registry):
    model = clone(TINY).set_params(validation_fraction=0.2).fit(registry, registry["site"])
    model.predict(registry)
    pickled = pickle.dumps(model)
    assert b"torch" not in pickled
    assert b"skorch" not in pickled
    assert b"pandas" not in pickled


def test_fit_ignores_no_grad(registry):
    with torch.no_grad():
        model = clone(TINY).fit(registry, registry["site"])
    assert model.history_ == clone(TINY).fit(registry, registry["site"]).history_


@pytest.mark.parametrize(("verbose", "is_shown"), [("auto", False), (False, False), (True, True)])
def test_progress_bar_follows_verbose(registry, capsys, verbose, is_shown):
    clone(TINY).set_params(verbose=verbose).fit(registry, registry["site"])
    out, err = capsys.readouterr()
    assert (out, "CNNClassifier" in err) == ("", is_shown)


def test_progress_bar_is_shown_on_terminal(registry, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    clone(TINY).fit(registry, registry["site"])
    assert "CNNClassifier" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(5))
def test_validation_split_keeps_three_patients_per_class(seed):
    codes = np.repeat([0, 1, 2, 3], [30, 4, 3, 1])
    patients = np.repeat(np.arange(len(codes)), 2)
    mask = select_validation_rows(patients, codes[patients, None], 0.9, np.random.default_rng(seed))
    assert (np.bincount(codes[patients][~mask]) // 2).tolist() == [3, 3, 3, 1]


def test_validation_split_keeps_copies_of_text_together(batches):
    texts = [f"specimen {letter} of the left lung is received fresh" for letter in ascii_lowercase]
    labels = ["a", "b"] * 13
    clone(TINY).set_params(validation_fraction=0.3).fit(texts * 2, labels * 2)
    rows = np.unique(np.concatenate([rows for is_training, rows in batches if not is_training]))
    assert set(np.bincount(rows % len(texts))) == {0, 2}


@pytest.mark.parametrize("favored", ["C50.9", "C34.9"])
def test_sample_weight_decides_between_conflicting_labels(favored):
    labels = np.array(["C50.9", "C34.9"] * 16)
    model = clone(TINY).set_params(min_tumors=1, dropout=0.0, label_smoothing=0.0, max_epochs=6)
    model.set_params(learning_rate=0.02)
    model.fit(["carcinoma"] * 32, labels, sample_weight=np.where(labels == favored, 9, 1))
    probability = model.predict_proba(["carcinoma"])[0, list(model.classes_).index(favored)]
    assert probability == pytest.approx(0.9, abs=0.06)


def test_uniform_sample_weight_has_no_effect(registry):
    model = clone(TINY).set_params(validation_fraction=0.2, code_book=datasets.make_code_book())
    first, second = (
        clone(model).fit(registry, registry["subsite"], sample_weight=weights).history_
        for weights in (None, np.full(len(registry), 8.0))
    )
    assert first == [pytest.approx(epoch, rel=1e-4) for epoch in second]


@pytest.mark.parametrize("crf", [False, True])
def test_context_loss_weight_equals_repeating_tumor(crf):
    torch.manual_seed(0)
    layer, logits = EvidenceContext([3], "gru", crf, False), torch.randn(3, 3)
    labels, weights = torch.tensor([[0], [2], [1]]), torch.tensor([2.0, 2.0, 1.0])
    actual = layer.compute_loss([logits], labels, torch.tensor([0, 2, 3]), weights)
    rows = [0, 1, 0, 1, 2]
    expected = layer.compute_loss([logits[rows]], labels[rows], torch.tensor([0, 2, 4, 5]))
    torch.testing.assert_close(3 * actual, 5 * expected)


def test_row_adam_equals_dense_adam_without_momentum():
    torch.manual_seed(0)
    sparse = torch.nn.Embedding(20, 1, sparse=True)
    dense = torch.nn.Embedding.from_pretrained(sparse.weight.detach().clone(), freeze=False)
    pairs = [
        (sparse, RowAdam(sparse.parameters(), 0.1)),
        (dense, torch.optim.Adam(dense.parameters(), 0.1, betas=(0.0, 0.999))),
    ]
    for _ in range(50):
        rows = torch.randperm(20)[:3]
        for table, optimizer in pairs:
            optimizer.zero_grad()
            (table(rows) - 5).square().sum().backward()
            optimizer.step()
    torch.testing.assert_close(sparse.weight, dense.weight, atol=1e-4, rtol=1e-4)
