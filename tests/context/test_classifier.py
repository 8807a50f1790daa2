import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skpath import (
    AutoCoder,
    CaseContextClassifier,
    CNNClassifier,
    EnsembleClassifier,
    GridSearchCV,
    HiSANClassifier,
    LSTMClassifier,
    NaiveBayesClassifier,
    Pipeline,
    ReportCleaner,
    SVMClassifier,
    datasets,
)
from skpath._validation import check_reports, chunking
from skpath.nn.context import MaximumContext
from skpath.nn.mixers import apply_attention

TASKS = ["site", "histology"]
SMALL = {"embedding_dim": 24, "learning_rate": 0.01, "random_state": 0}
CNN = CNNClassifier(n_filters=32, max_epochs=8, **SMALL)
METHODS = [
    {"context": "mean"},
    {"context": "concat"},
    *({"context": kind, "crf": crf} for kind in ("attention", "gru") for crf in (False, True)),
]
MODES = [{**method, "online": online} for method in METHODS for online in (False, True)]


def format_test_id(params):
    return "-".join(value if key == "context" else key for key, value in params.items() if value)


@pytest.fixture(scope="module")
def train():
    return datasets.make_registry(250, random_state=0)


@pytest.fixture(scope="module")
def test():
    return datasets.make_registry(100, random_state=1)


@pytest.fixture(scope="module")
def encoder(train):
    return clone(CNN).fit(train, train[TASKS])


@pytest.fixture(scope="module", params=MODES, ids=format_test_id)
def model(request, train, encoder):
    model = CaseContextClassifier(FrozenEstimator(encoder), max_epochs=2, random_state=0)
    return model.set_params(**request.param).fit(train, train[TASKS])


def compute_outputs(model, X):
    return np.hstack([*model.predict_proba(X), model.transform(X)])


def assert_same(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-5, rtol=1e-4)


def test_context_improves_encoder_accuracy(model, encoder, test):
    assert model.score(test, test[TASKS]) > encoder.score(test, test[TASKS]) + 0.02


@pytest.mark.parametrize("seed", range(3))
def test_later_report_changes_earlier_prediction_only_offline(model, test, seed):
    rank = test.groupby("tumor_id")["date"].rank()
    known_counts = np.random.default_rng(seed).integers(1, 4, len(test))
    early = (rank <= known_counts[pd.factorize(test["tumor_id"])[0]]).to_numpy()
    change = np.abs(compute_outputs(model, test)[early] - compute_outputs(model, test[early])).max()
    assert (change < 1e-4) == model.online


def test_prediction_is_independent_of_row_order_and_other_tumors(model, test, monkeypatch):
    expected = compute_outputs(model, test)
    subset = np.flatnonzero(test["tumor_id"].isin(test["tumor_id"].unique()[::3]))
    rows = np.random.default_rng(0).permutation(subset)
    monkeypatch.setattr(chunking, "_CHUNK_REPORT_COUNT", 20)
    assert_same(compute_outputs(model, test.iloc[rows]), expected[rows])


def test_single_report_gets_encoder_prediction(model, encoder, test):
    alone = model.predict_proba(test["text"], groups=[None] * len(test))
    assert_same(np.hstack(alone), np.hstack(encoder.predict_proba(test)))


def test_oversized_case_warns_and_predicts(model, test):
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert np.isfinite(compute_outputs(model, test[:20].assign(tumor_id="long"))).all()
    with pytest.warns(UserWarning, match="placeholder") as caught:
        proba = model.predict_proba(test[:120].assign(tumor_id="UNKNOWN-99"))[0]
    assert "UNKNOWN" not in str(caught[0].message)
    assert_same(proba.sum(axis=1), 1)


def test_empty_input_returns_no_rows(model, test):
    assert model.predict(test[:0]).shape == (0, 2)


@pytest.mark.parametrize("online", [False, True])
def test_mean_context_averages_log_probabilities(encoder, train, test, online):
    model = CaseContextClassifier(FrozenEstimator(encoder), "mean", online=online)
    alone = np.log(encoder.predict_proba(test)[0])
    proba = model.fit(train, train[TASKS]).predict_proba(test)[0]
    is_read = ~model.find_ignored_rows(check_reports(test))
    for row, (tumor, date) in enumerate(zip(test["tumor_id"], test["date"], strict=True)):
        seen = (test["tumor_id"] == tumor) & ((test["date"] <= date) | (not online)) & is_read
        expected = np.exp(alone[seen].mean(axis=0))
        assert_same(proba[row], expected / expected.sum())


@pytest.mark.parametrize("online", [False, True])
def test_bucketed_attention_equals_reference(online):
    torch.manual_seed(0)
    sizes = [3, 1, 9, 2, 2, 5]
    queries, keys, values = torch.randn(3, sum(sizes), 2, 4)
    expected = []
    for q, k, v in zip(*(part.split(sizes) for part in (queries, keys, values)), strict=True):
        for index in range(len(q)):
            seen = index + 1 if online else len(q)
            weights = ((k[:seen] * q[index]).sum(-1) / 2).softmax(0)
            expected.append((weights[..., None] * v[:seen]).sum(0))
    offsets = torch.tensor([0, *sizes]).cumsum(0)
    torch.testing.assert_close(
        apply_attention(queries, keys, values, offsets, online), torch.stack(expected)
    )


@pytest.mark.parametrize("params", MODES[4:], ids=format_test_id)
def test_trained_layers_learn_labels_that_vary_within_case(params):
    """The middle report is always "see above"; its label follows from the report before it."""
    rng = np.random.default_rng(0)
    sides = rng.choice(["left", "right"], 120)
    X = pd.DataFrame(
        [
            (text, tumor)
            for tumor, side in enumerate(sides)
            for text in (f"{side} biopsy {tumor % 7}", "see above", "closing note")
        ],
        columns=["text", "tumor_id"],
    )
    y = [label for side in sides for label in (side, f"after {side}", "end")]
    model = CaseContextClassifier(NaiveBayesClassifier(), random_state=0, **params)
    assert model.fit(X, y).score(X, y) > 0.97


def test_evidence_layer_trains_on_out_of_fold_predictions(train, monkeypatch):
    fitted, fit = [], NaiveBayesClassifier._fit
    read = NaiveBayesClassifier.compute_log_proba

    def spy_fit(self, reports, labels):
        self.seen_ = set(reports.frame["tumor_id"])
        fit(self, reports, labels)

    def spy_read(self, reports):
        fitted.append((self.seen_, set(reports.frame["tumor_id"])))
        return read(self, reports)

    monkeypatch.setattr(NaiveBayesClassifier, "_fit", spy_fit)
    monkeypatch.setattr(NaiveBayesClassifier, "compute_log_proba", spy_read)
    CaseContextClassifier(NaiveBayesClassifier(), max_epochs=1).fit(train, train["site"])
    assert all(seen.isdisjoint(predicted_ids) for seen, predicted_ids in fitted)
    assert set().union(*(predicted_ids for _, predicted_ids in fitted)) == set(train["tumor_id"])


@pytest.mark.parametrize("method", METHODS[:3], ids=format_test_id)
def test_frozen_encoder_is_not_refitted_and_keeps_classes(encoder, train, method, monkeypatch):
    monkeypatch.setattr(CNNClassifier, "_fit", None)  # a fit would now fail
    subset = train[train["site"].isin(["C50", "C34"])]
    model = CaseContextClassifier(FrozenEstimator(encoder), max_epochs=1, **method)
    model = clone(model).fit(subset, subset[["histology", "site"]])
    assert model.classes_[1].tolist() == encoder.classes_[0].tolist()


@pytest.mark.parametrize(
    "network",
    [
        CNNClassifier(n_filters=4, max_epochs=1, **SMALL),
        LSTMClassifier(hidden_size=4, max_epochs=1, **SMALL),
        HiSANClassifier(attention_dim=8, n_heads=2, max_epochs=1, **SMALL),
    ],
    ids=lambda network: type(network).__name__,
)
def test_end_to_end_tunes_the_encoder(network, test):
    encoder = Pipeline([("clean", ReportCleaner()), ("net", network)])
    model = CaseContextClassifier(encoder, reads="embeddings", max_epochs=1, random_state=0)
    modular, tuned = (
        clone(model).set_params(end_to_end=flag).fit(test[:60], test[TASKS][:60]).encoder_
        for flag in (False, True)
    )
    assert 1e-4 < np.abs(modular.transform(test[:9]) - tuned.transform(test[:9])).mean() < 0.2


@pytest.mark.parametrize(
    ("encoder", "params", "cause"),
    [
        (CNN, {"context": "mean", "crf": True}, "has no layer"),
        (CNN, {"context": "concat", "end_to_end": True}, "has no layer"),
        (CNN, {"end_to_end": True, "reads": "probabilities"}, "tunes through the embeddings"),
        (FrozenEstimator(CNN), {"end_to_end": True}, "never refitted"),
        (SVMClassifier(), {"end_to_end": True}, "neural encoder"),
        (EnsembleClassifier([("a", CNN)]), {"end_to_end": True}, "neural encoder"),
        (SVMClassifier(), {"reads": "embeddings"}, "transform method"),
        (CaseContextClassifier(CNN), {}, "context model itself"),
        (FrozenEstimator(CNN), {}, "Fit the estimator before"),
        (GridSearchCV(CNN, {}, refit=False), {}, "keeps no classifier"),
        (ReportCleaner(), {}, "must be a skpath classifier"),
        (CNN, {"context": "rnn"}, "context must be one of"),
    ],
)
def test_fit_raises_for_invalid_combination(encoder, params, cause, test):
    with pytest.raises(ValueError, match=cause):
        CaseContextClassifier(encoder, **params).fit(test, test["site"])


@pytest.mark.parametrize("kind", ["mean", "concat"])
def test_offline_pooling_raises_for_inconsistent_labels(kind):
    model = CaseContextClassifier(NaiveBayesClassifier(min_tumors=1), kind)
    texts, ids = ["a", "b", "c", "d"], ["A", "B", "B", "A"]
    model.fit(texts, ["x", "y", None, "x"], groups=ids)
    with pytest.raises(ValueError, match="differ in rows 1, 2"):
        model.fit(texts, ["x", "y", "x", "x"], groups=ids)
    model.set_params(online=True).fit(texts, ["x", "y", "x", "x"], groups=ids)


def test_fit_and_predict_raise_without_ids(model, test):
    with pytest.raises(ValueError, match="needs tumor IDs"):
        model.predict(test["text"])
    with pytest.raises(ValueError, match="needs tumor IDs"):
        clone(model).fit(test["text"], test[TASKS])


def test_fit_raises_if_search_selects_context_encoder(test):
    grid = {"classify": [CaseContextClassifier(NaiveBayesClassifier(), "mean")]}
    search = GridSearchCV(Pipeline([("classify", NaiveBayesClassifier())]), grid, cv=2)
    with pytest.raises(ValueError, match="context model itself"):
        CaseContextClassifier(search, "mean", online=True).fit(test, test["site"])


@pytest.mark.parametrize("kind", ["concat", "attention", "gru"])
def test_online_order_handles_ties_missing_dates_and_patients(kind, test):
    members = [("cnn", clone(CNN).set_params(max_epochs=1)), ("bayes", NaiveBayesClassifier())]
    encoder = Pipeline([("clean", ReportCleaner()), ("classify", EnsembleClassifier(members))])
    model = CaseContextClassifier(encoder, kind, online=True, cv=2, max_epochs=1, random_state=0)
    model.fit(test[:80], test[TASKS][:80])
    rng = np.random.default_rng(0)
    columns = {"patient_id": ["a", "b", None], "tumor_id": [1, 2], "date": [1, 2, np.nan]}
    X = pd.DataFrame({name: rng.choice(np.array(cells), 40) for name, cells in columns.items()})
    X["text"] = test["text"][-40:].tolist()
    expected, order = compute_outputs(model, X), np.argsort(X["date"].to_numpy(), kind="stable")
    for known in (5, 20, 33):
        rows = np.sort(order[:known])
        assert_same(compute_outputs(model, X.iloc[rows]), expected[rows])


@pytest.mark.filterwarnings("ignore:Too few calibration")
@pytest.mark.parametrize(
    "wrapper",
    [
        lambda frozen: EnsembleClassifier([("old", frozen), ("new", NaiveBayesClassifier())]),
        lambda frozen: Pipeline([("clean", ReportCleaner()), ("old", frozen)]),
        AutoCoder,
    ],
    ids=["ensemble", "pipeline", "coder"],
)
def test_nested_frozen_classifier_keeps_classes(wrapper, train, test):
    old = NaiveBayesClassifier().fit(train, train["site"])
    subset = test[test["site"].isin(["C50", "C34"])]
    model = CaseContextClassifier(wrapper(FrozenEstimator(old)), "mean").fit(subset, subset["site"])
    assert model.predict_proba(test).shape == (len(test), len(old.classes_))


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize(("kind", "attribute"), [("concat", "encoder_"), ("gru", "case_encoder_")])
def test_joined_copies_count_once_in_vocabulary(kind, attribute, online, test):
    X = test[["text", "tumor_id", "date"]].copy()
    second_rows = X.index[X.groupby("tumor_id").cumcount() == 1][:3]
    X.loc[second_rows, "text"] = [
        "Zyxqua, melanoma",
        "ZYXQUA, melanoma",
        "Zyxqua,  melanoma",
    ]
    model = CaseContextClassifier(NaiveBayesClassifier(), kind, online=online, max_epochs=1)
    assert "zyxqua" not in getattr(model.fit(X, test["site"]), attribute).vocabulary_
    X.loc[second_rows, "text"] += [" left", " right", ""]
    assert "zyxqua" in getattr(model.fit(X, test["site"]), attribute).vocabulary_


def test_online_concat_learns_every_code_of_a_long_case():
    y = ["a", None, "b", *[None] * 47]
    model = CaseContextClassifier(NaiveBayesClassifier(min_tumors=1), "concat", online=True)
    model.fit([f"note {row}" for row in range(50)], y, groups=[1] * 50)
    assert model.encoder_.classes_.tolist() == ["a", "b"]


@pytest.mark.parametrize("column", ["tumor_id", "patient_id"])
def test_blank_ids_warn_and_fall_back_to_mean(column, test):
    blank = test.assign(**{column: " "})
    with pytest.warns(UserWarning, match="No tumor has more than one report"):
        model = CaseContextClassifier(NaiveBayesClassifier()).fit(blank, test["site"])
    mean = CaseContextClassifier(NaiveBayesClassifier(), "mean").fit(blank, test["site"])
    assert_same(model.predict_proba(test), mean.predict_proba(test))


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_maximum_splits_gradient_between_ties(online, sign):
    embeddings = torch.tensor([[0.0, 2], [0, 2], [0, 1], [5, 5]], requires_grad=True)
    _, states = MaximumContext(2, [3], online)(embeddings, torch.tensor([0, 3, 4]))
    (sign * states[2]).sum().backward()
    assert embeddings.grad.sum(dim=0).tolist() == pytest.approx([sign, sign])
    assert embeddings.grad[2:, 1].tolist() == [0, 0]


@pytest.mark.parametrize("online", [False, True])
def test_maximum_gradient_is_deterministic_across_threads(online):
    layer, offsets = MaximumContext(600, [3], online), torch.tensor([0, 400])
    embeddings, upstream = torch.randn(2, 400, 600, generator=torch.Generator().manual_seed(0))
    embeddings.requires_grad_()
    threads = torch.get_num_threads()
    torch.set_num_threads(4)
    try:
        states = (layer(embeddings, offsets)[1] for _ in range(4))
        first, *others = (torch.autograd.grad(state, embeddings, upstream)[0] for state in states)
    finally:
        torch.set_num_threads(threads)
    assert all(torch.equal(first, other) for other in others)
