"""`TermReranker`: unseen codes, agreement between tasks, context and evidence."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.preprocessing import FunctionTransformer

import skpath
from skpath import CaseContextClassifier, SVMClassifier, TermReranker, datasets
from skpath._validation import Tasks
from skpath.reranking._compatibility import infer_kinds, resolve_contradictions

BOOK = datasets.make_code_book()
REGISTRY = (
    datasets.make_registry(150, random_state=0)
    .query("site != 'C44'")
    .dropna(subset=["subsite", "histology"])
)
TASKS = ["site", "subsite", "histology", "behavior", "grade"]
MELANOMA = "FINAL DIAGNOSIS: Skin, back, excision: malignant melanoma."


@pytest.fixture(scope="module")
def model():
    return TermReranker(SVMClassifier(), BOOK).fit(REGISTRY, REGISTRY[TASKS])


def test_predicts_codes_absent_from_training(model):
    assert "8720" not in set(REGISTRY["histology"])
    codes = model.predict([MELANOMA]).iloc[0]
    assert (codes["site"], codes["subsite"][:3], codes["histology"]) == ("C44", "C44", "8720")


def test_negated_and_historical_terms_do_not_change_the_code(model):
    text = "Breast, left, biopsy: invasive ductal carcinoma."
    texts = [f"{text} No melanoma is seen.", f"History of melanoma.\nDIAGNOSIS: {text}"]
    assert model.predict(texts)["histology"].tolist() == ["8500", "8500"]


def test_unseen_codes_use_the_spelling_of_the_labels():
    y = REGISTRY["histology"].astype(int)
    assert TermReranker(SVMClassifier(), BOOK).fit(REGISTRY, y).predict([MELANOMA]) == [8720]


def test_other_tasks_keep_the_probabilities_of_the_estimator(model):
    expected = model.estimator_.predict_proba(REGISTRY[:20])[-1]
    np.testing.assert_allclose(model.predict_proba(REGISTRY[:20])[-1], expected, atol=1e-6)


def test_labels_that_are_no_codes_are_not_reranked():
    y = np.where(REGISTRY["site"] == "C50", "breast", "other")
    model = TermReranker(SVMClassifier(), BOOK).fit(REGISTRY, y)
    assert model.term_estimator_ is None
    np.testing.assert_allclose(
        model.predict_proba([MELANOMA]), model.estimator_.predict_proba([MELANOMA])
    )


def test_site_is_the_parent_of_subsite(model):
    codes = model.predict(datasets.make_registry(60, random_state=1))
    assert (codes["subsite"].str[:3] == codes["site"]).all()


def test_contradictions_are_resolved_with_a_near_tie():
    classes = [np.array(labels, object) for labels in (["8500/2", "8500/3"], ["2", "3"])]
    tasks = Tasks(["histology", "behavior"], classes, "frame")
    scores = [np.log([[0.9, 0.1]]), np.log([[0.2, 0.8]])]
    resolve_contradictions(scores, tasks, infer_kinds(tasks))
    assert 0 < scores[1][0, 0] - scores[1][0, 1] < 0.01


def test_explain_shows_the_term_of_an_unseen_code(model):
    spans = skpath.explain(model, [MELANOMA]).query("task == 'histology'")
    assert "melanoma" in MELANOMA[spans["start"].iloc[0] : spans["end"].iloc[0]]


@pytest.mark.parametrize("online", [False, True])
def test_terms_are_read_within_the_context_scope(online):
    context = CaseContextClassifier(SVMClassifier(), "mean", online=online)
    model = TermReranker(context, BOOK).fit(REGISTRY, REGISTRY[["subsite", "histology"]])
    addendum = "Addendum: the margins are clear."
    case = pd.DataFrame({"text": [addendum, MELANOMA, addendum], "tumor_id": "T"})
    is_melanoma = model.predict(case)["histology"] == "8720"
    assert is_melanoma.tolist() == [not online, True, True]


def test_make_coder_takes_the_same_keys_with_and_without_a_code_book():
    params = {"classify__online": True, "classify__encoder__all__hierarchy_weight": 0.5}
    for book in (None, BOOK):
        values = clone(skpath.make_coder(book).set_params(**params)).get_params()
        assert [v for k, v in values.items() if k.endswith("__online")] == [True]
        assert [v for k, v in values.items() if "cnn" in k and k.endswith("hierarchy_weight")] == [
            0.5
        ] * 3


def test_transform_and_attributes_of_the_estimator_are_available(model):
    assert not hasattr(model, "transform")
    assert not hasattr(model, "encoder_")
    context = CaseContextClassifier(SVMClassifier(), "mean")
    reranker = TermReranker(context, BOOK).fit(REGISTRY, REGISTRY["histology"])
    expected = reranker.estimator_.transform(REGISTRY[:5])
    np.testing.assert_array_equal(reranker.transform(REGISTRY[:5]), expected)
    assert reranker.encoder_ is reranker.estimator_.encoder_
    assert hasattr(skpath.make_coder(BOOK, context=None), "fit_transform")


def test_terms_use_the_tumor_ids_that_a_step_of_the_estimator_sets():
    steps = [("link", FunctionTransformer(lambda X: X.assign(tumor_id=X["case"])))]
    context = CaseContextClassifier(SVMClassifier(), "mean")
    X, y = REGISTRY[["text", "tumor_id"]], REGISTRY["histology"]
    unlinked = X.rename(columns={"tumor_id": "case"})
    model = TermReranker(skpath.Pipeline([*steps, ("classify", context)]), BOOK).fit(unlinked, y)
    expected = TermReranker(context, BOOK).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(unlinked), expected, atol=1e-6)


@pytest.mark.parametrize("online", [False, True])
def test_report_without_evidence_changes_no_probability(online):
    context = CaseContextClassifier(SVMClassifier(), "mean", online=online)
    model = TermReranker(context, BOOK).fit(REGISTRY, REGISTRY["histology"])
    X = REGISTRY[["text", "tumor_id"]][:20]
    for text in ("Fax cover sheet. To: cancer registry.", "Signed by Dr. Quill, 1 of 2."):
        pages = X.drop_duplicates("tumor_id").assign(text=text)
        proba = model.predict_proba(pd.concat([pages, X]))[len(pages) :]
        np.testing.assert_allclose(proba, model.predict_proba(X), atol=1e-6)
