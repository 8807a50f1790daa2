from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import FunctionTransformer
from torch.nn.functional import conv1d, pad

from skpath import (
    AutoCoder,
    CaseContextClassifier,
    CNNClassifier,
    EnsembleClassifier,
    GridSearchCV,
    HiSANClassifier,
    LogisticClassifier,
    LSTMClassifier,
    NaiveBayesClassifier,
    Pipeline,
    ReportCleaner,
    SVMClassifier,
    explain,
)
from skpath._backend.batching import build_word_batch
from skpath._backend.runtime import CPU
from skpath._text.tokenizer import tokenize
from skpath._text.vocabulary import LINE_BREAK_ID, UNKNOWN_ID
from skpath._utils.contrasts import compute_class_contrasts
from skpath.inspection import _explain as explain_module
from skpath.inspection._spans import WordSpans
from skpath.neural_network import _attribution as network_weights

FILLER = "the specimen is received fresh and inked with tissue submitted entirely".split()  # noqa: SIM905
SITES, SIDES = {"breast": "C50.9", "lung": "C34.1", "kidney": "C64.9"}, {"right": 1, "left": 2}
SMALL = {"embedding_dim": 16, "max_epochs": 8, "learning_rate": 0.02, "random_state": 0}
COLUMNS = ["row", "task", "code", "source_row", "start", "end", "weight"]
TEXTS = [
    "<p>Spécimen — ½ … is received fresh.</p>\r\nTissue: LUNG!\n\nThe LEFT is inked, 2.5 cm",
    "",
    "the right specimen is fresh. Inked and submitted entirely. Breast",
    "***",
]


def make_corpus():
    rng, rows = np.random.default_rng(0), []
    for _ in range(120):
        site, side = rng.choice(list(SITES)), rng.choice(list(SIDES))
        lines = [rng.permutation([word, *rng.choice(FILLER, 5)]) for word in (site, side, "fresh")]
        rows.append((".\n".join(map(" ".join, rng.permutation(lines))), SITES[site], SIDES[side]))
    table = pd.DataFrame(rows, columns=["text", "subsite", "side"])
    return table["text"], table[["subsite", "side"]]


X, Y = make_corpus()
SINGLE = {
    "bayes": NaiveBayesClassifier(),
    "logistic": LogisticClassifier(),
    "svm": SVMClassifier(ngram_range=(1, 3)),
    "sparse svm": SVMClassifier(penalty="l1", C=0.2),
    "cnn": CNNClassifier(n_filters=8, **SMALL),
    "lstm": LSTMClassifier(hidden_size=16, **SMALL | {"max_epochs": 20}),
    "hisan": HiSANClassifier(attention_dim=16, n_heads=2, **SMALL),
}


@pytest.fixture(scope="module")
def models():
    models = {name: model.fit(X, Y) for name, model in SINGLE.items()}
    cleaned = Pipeline([("clean", ReportCleaner()), ("svm", SVMClassifier())])
    members = [("cnn", FrozenEstimator(models["cnn"])), ("svm", cleaned)]
    wrappers = {
        "ensemble": EnsembleClassifier(members),
        "search": GridSearchCV(cleaned, {"svm__C": [1, 3]}, cv=2),
        "coder": AutoCoder(EnsembleClassifier(members[1:]), 0.5, 0.5, random_state=0),
    }
    return models | {name: model.fit(X, Y) for name, model in wrappers.items()}


def get_span_texts(spans, texts):
    return [texts[span.source_row][span.start : span.end] for span in spans.itertuples()]


def get_top_spans(spans, texts):
    """Return the top span of each row and task."""
    top = spans.drop_duplicates(["row", "task"])
    return dict(
        zip(zip(top["row"], top["task"], strict=True), get_span_texts(top, texts), strict=True)
    )


@pytest.mark.parametrize("name", [*SINGLE, "ensemble", "search", "coder"])
def test_top_spans_index_decisive_words_in_raw_text(models, name):
    spans = explain(models[name], pd.Series(TEXTS, index=[9, 2, 2, 0]))
    assert list(spans) == COLUMNS
    top = get_top_spans(spans, TEXTS)
    assert list(top) == [(0, "subsite"), (0, "side"), (2, "subsite"), (2, "side")]
    for phrase, word in zip(top.values(), ["LUNG", "LEFT", "Breast", "right"], strict=True):
        assert word in phrase.split()
    codes = models[name].predict(TEXTS)
    assert (spans["weight"] > 0).all()
    assert (spans["row"] == spans["source_row"]).all()
    for (row, task), group in spans.groupby(["row", "task"]):
        assert {repr(code) for code in group["code"]} == {repr(codes[task].tolist()[row])}
        assert group["weight"].is_monotonic_decreasing


@pytest.mark.parametrize("name", ["svm", "cnn", "lstm", "hisan", "ensemble"])
def test_spans_are_independent_of_batch(models, name, monkeypatch):
    texts = [*X[:3], *TEXTS]
    together = explain(models[name], texts)
    monkeypatch.setattr(explain_module, "_CHUNK_CHARACTERS", 1)
    pd.testing.assert_frame_equal(explain(models[name], texts), together, rtol=1e-3)


def test_contrast_weights_competing_classes():
    log_proba = np.log([[0.5, 0.4, 0.1]] * 2)
    (rows, single), probabilities = compute_class_contrasts(
        [log_proba, np.zeros((2, 1))], np.array([[1, 0], [-1, 0]])
    )
    assert rows[0, 1] == 1
    assert rows[0, 0] < rows[0, 2] < 0
    assert rows[0].sum() == pytest.approx(0, abs=1e-6)
    assert not rows[1].any()
    assert not single.any()
    np.testing.assert_allclose(probabilities, [[0.4, 1], [0, 1]])


@pytest.mark.parametrize("name", ["svm", "sparse svm"])
def test_linear_weights_equal_reference(models, name):
    model, text, codes = models[name], X[0] + " lung lung", np.array([[1, 0]])
    (words,), vocabulary = tokenize([text]), model.vocabulary_
    features = model.ngrams_.build_matrix([text]).toarray()[0]
    expected = np.zeros((len(words), 2))
    for task, row in enumerate(
        compute_class_contrasts(list(map(np.log, model.predict_proba([text]))), codes)[0]
    ):
        terms = features * (model.coefs_[task] @ row[0])
        for ngram, column in vocabulary.items():
            parts = ngram.split()
            uses = [
                index for index in range(len(words)) if words[index : index + len(parts)] == parts
            ]
            for index in uses:
                expected[index : index + len(parts), task] += terms[column] / len(uses) / len(parts)
    np.testing.assert_allclose(
        model.compute_token_attributions([text], codes).tokens, expected, atol=1e-5
    )


def compute_cnn_reference(encoder, inputs):
    peaks = [
        conv1d(pad(inputs.T, (0, len(bank) - 1)), bank.permute(1, 2, 0)).max(dim=1).values
        for bank in encoder.filters
    ]
    return torch.relu(torch.cat(peaks) + encoder.bias)[None]


def test_cnn_weights_equal_gradient_times_input_through_conv1d(models):
    model, texts = models["cnn"], ["left lung", "the right kidney is received fresh and inked"]
    codes, network = np.array([[0, 1], [2, 0]]), model.network_.get_module(CPU)
    weights, offsets, _ = model.compute_token_attributions(texts, codes)
    rows = compute_class_contrasts(list(map(np.log, model.predict_proba(texts))), codes)[0]
    vectors = network.word_embeddings.weight.detach()
    for index, text in enumerate(texts):
        for task in range(2):
            inputs = vectors[model._encode_texts([text]).ids].requires_grad_()
            logits = network.compute_logits(compute_cnn_reference(network.encoder, inputs))[task][0]
            (gradient,) = torch.autograd.grad(logits @ torch.tensor(rows[task][index]), inputs)
            expected = (gradient * (inputs - vectors[UNKNOWN_ID])).sum(1).detach()
            np.testing.assert_allclose(
                weights[slice(*offsets[index : index + 2]), task], expected, atol=1e-4
            )


@pytest.mark.parametrize("name", ["lstm", "hisan"])
def test_gradient_weights_sum_to_word_gradient(models, name):
    model, codes = models[name], np.array([[0, 1]])
    with torch.no_grad():
        weights = model.compute_token_attributions([X[0]], codes).tokens
    network, tokens = model.network_.get_module(CPU), model._encode_texts([X[0]])
    distinct, batch = build_word_batch(tokens.ids, tokens.offsets, CPU)
    inputs = network.word_embeddings.weight.detach()[distinct].requires_grad_()
    row = compute_class_contrasts(list(map(np.log, model.predict_proba([X[0]]))), codes)[0][1][0]
    logits = network.compute_logits(network.encoder(inputs, batch))[1][0]
    (gradient,) = torch.autograd.grad(logits @ torch.tensor(row), inputs)
    expected = (gradient * (inputs - network.word_embeddings.weight[UNKNOWN_ID])).sum(1).detach()
    by_word = np.bincount(batch.words[batch.words != LINE_BREAK_ID], weights[:, 1])
    np.testing.assert_allclose(by_word, expected, atol=1e-4)


@pytest.mark.parametrize("name", ["svm", "cnn", "lstm", "hisan"])
def test_end_of_long_report_has_spans(models, name, monkeypatch):
    monkeypatch.setattr(network_weights, "_CHUNK_TOKENS", 50)
    monkeypatch.setattr(network_weights, "_BATCH_TOKENS", 120)
    texts = ["the specimen is received.\n" * 60 + "the left kidney is fresh"]
    assert "left" in get_top_spans(explain(models[name], texts), texts)[0, "side"]


def test_long_report_is_split_into_equal_chunks():
    batches = network_weights._iter_chunks(np.array([0, 0, 16_001, 16_004, 16_004]))
    reports, positions, offsets = zip(*batches, strict=True)
    assert np.concatenate(reports).tolist() == [2, 1, 1, 1]
    assert np.concatenate([*map(np.diff, offsets)]).tolist() == [3, 5_333, 5_334, 5_334]
    assert sorted(np.concatenate(positions)) == list(range(16_004))


def test_member_attributions_are_normalized_and_weighted():
    confident = NaiveBayesClassifier(alpha=1e-30, min_tumors=1).fit(
        ["ductal", "acinar"], ["a", "b"]
    )
    uncertain = SVMClassifier(min_tumors=1).fit(["breast", "prostate"], ["a", "b"])
    members, texts = (
        [("sure", FrozenEstimator(confident)), ("mild", FrozenEstimator(uncertain))],
        ["ductal. breast"],
    )
    assert explain(confident, texts)["weight"][0] > 20 * explain(uncertain, texts)["weight"][0]
    for weights, expected in [
        ([2, 1], ["ductal", "breast"]),
        ([1, 2], ["breast", "ductal"]),
        ([0, 1], ["breast"]),
    ]:
        model = EnsembleClassifier(members, weights=weights).fit(["x", "y"], ["a", "b"])
        assert get_span_texts(explain(model, texts), texts) == expected


def test_members_are_matched_by_task_name_and_label():
    rows = Y["subsite"] != "C34.1"
    partial = SVMClassifier().fit(X[rows], Y.loc[rows, ["side", "subsite"]])
    members = [("partial", FrozenEstimator(partial)), ("bayes", NaiveBayesClassifier())]
    model = EnsembleClassifier(members, weights=[1, 0]).fit(X, Y[["subsite"]])
    texts = ["left. kidney", "right. breast"]
    expected = explain(partial, texts).query("task == 'subsite'").reset_index(drop=True)
    pd.testing.assert_frame_equal(explain(model, texts), expected, rtol=1e-4)


CASE = pd.DataFrame(
    {
        "text": ["left kidney", "see prior", "right lung", "see later", "see prior"],
        "tumor_id": ["A", "A", "B", "A", None],
        "date": [2, 3, 1, 1, 1],
    }
)


@pytest.mark.parametrize("context", ["mean", "concat", "attention"])
@pytest.mark.parametrize("online", [False, True])
def test_evidence_comes_from_the_visible_reports_of_the_case(models, context, online):
    encoder = FrozenEstimator(models["svm"])
    model = CaseContextClassifier(encoder, context, online=online, max_epochs=1, random_state=0)
    model.fit(X, Y, groups=(Y["subsite"] + Y["side"].astype(str) + (Y.index % 7).astype(str)))
    spans = explain(model, CASE.drop(columns="tumor_id"), groups=CASE["tumor_id"])
    pairs = set(zip(spans["row"], spans["source_row"], strict=True))
    assert pairs == {(0, 0), (1, 0), (2, 2)} | (set() if online else {(3, 0)})
    with pytest.raises(ValueError, match="needs tumor IDs"):
        explain(model, ["left kidney"])


def test_each_row_of_a_case_gets_evidence_for_its_own_code(models):
    context = CaseContextClassifier(SINGLE["svm"], "mean", online=True)
    model = AutoCoder(context, 0.5, 0.5, random_state=0).fit(X, Y, groups=Y.index // 2)
    texts = ["lung. breast. lung. lung", "breast", "breast"]
    spans = explain(model, texts, groups=["A"] * 3).query("task == 'subsite'")
    found = set(
        zip(
            spans["row"],
            spans["code"],
            spans["source_row"],
            get_span_texts(spans, texts),
            strict=True,
        )
    )
    assert {item[1:] for item in found if item[0] == 0} == {("C34.1", 0, "lung")}
    assert {item[1:] for item in found if item[0] == 2} == {
        ("C50.9", index, "breast") for index in range(3)
    }


def test_cases_and_single_reports_use_their_own_encoders():
    model = CaseContextClassifier(SVMClassifier(), cv=2, max_epochs=1, random_state=0)
    model.fit(X, Y["subsite"], groups=Y["subsite"] + (Y.index % 7).astype(str))
    texts = ["lung", "the lung", "lung"]
    spans = explain(model, texts, groups=["A", "A", "B"]).query("start == 0 and end == 4")
    weights = [
        explain(part, ["lung"])["weight"].item() for part in (model.case_encoder_, model.encoder_)
    ]
    assert weights[0] != pytest.approx(weights[1])
    assert spans["weight"].tolist() == pytest.approx([weights[0], *weights])


@pytest.mark.parametrize(
    ("text", "token", "phrase"),
    [
        ("Diffuse. B-cell. Large", "cell", "B-cell"),
        ("Markers.\nER+++; PR-", "+", "ER+"),
        ("Done. Laterality: Left\nMargins", "left", "Laterality: Left"),
        ("<b>Lung</b> wedge", "lung", "Lung"),
        ("Patient ID: 123 lung", "lung", "lung"),
        ("Été. (Œsophage).", "oesophage", "Œsophage"),
        ("a large invasive ductal carcinoma of it", "ductal", "ductal carcinoma of"),
    ],
)
def test_spans_cover_whole_words_within_clause(text, token, phrase):
    (words,) = tokenize([text])
    weights = (np.array(words) == token).astype(float)
    assert [
        text[start:end] for _, start, end in WordSpans.from_text(text).select_phrases(weights, 5)
    ] == [phrase]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("ab1 .,-+/<>\n½⑴é中%…", max_size=30), st.randoms())
def test_spans_start_at_word_and_never_overlap(text, random):
    weights = np.array([random.uniform(-1, 2) for _ in tokenize([text]).ids])
    phrases = WordSpans.from_text(text).select_phrases(weights, 4)
    assert len(phrases) <= 4
    for weight, start, end in phrases:
        assert weight > 0
        assert text[start].isalnum()
        assert start < end <= len(text)
    bounds = sorted(phrase[1:] for phrase in phrases)
    assert all(first[1] <= second[0] for first, second in pairwise(bounds))


def test_n_spans_limits_span_count(models):
    texts = ["lung. " * 9]
    for params, count in [({}, 5), ({"n_spans": 1}, 1), ({"n_spans": 10**30}, 9)]:
        spans = explain(models["logistic"], texts, **params)
        assert (spans["task"] == "subsite").sum() == count
    with pytest.raises(ValueError, match="n_spans"):
        explain(models["svm"], texts, n_spans=0)


@pytest.mark.parametrize("name", ["svm", "cnn", "lstm", "hisan", "coder"])
@pytest.mark.parametrize("texts", [[], ["", " \n"], ["unheard of"]])
def test_no_evidence_returns_empty_frame(models, name, texts):
    spans = explain(models[name], texts)
    assert spans.empty
    assert spans.dtypes.equals(explain(models[name], X[:1]).dtypes)


def test_explain_raises_for_unsupported_model():
    changed = Pipeline(
        [
            ("change", FunctionTransformer(lambda X: X.assign(text="a " + X["text"]))),
            ("svm", SVMClassifier()),
        ]
    )
    for model in (changed, EnsembleClassifier([("member", changed)])):
        with pytest.raises(ValueError, match="back through FunctionTransformer"):
            explain(model.fit(X.to_frame("text"), Y), TEXTS)
    with pytest.raises(NotFittedError):
        explain(SVMClassifier(), TEXTS)
    with pytest.raises(ValueError, match="must be a skpath classifier"):
        explain(ReportCleaner(), TEXTS)
