import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from skpath import load, save
from skpath._validation import check_reports
from skpath.exceptions import InputError
from skpath.icdo import CodeBook
from skpath.terminology import TermClassifier, extend_classes
from skpath.terminology._correction import subsample_rows

SUBSITES = ["C18.7", "C18.9", "C22.0", "C50.9", "C54.1", "C55.9", "C70.9", "C73.9", "C80.9"]
HISTOLOGIES = ["8000/3", "8050/3", "8140/3", "8260/3", "8380/3", "8500/3", "8970/3", "9530/0"]
CODE_BOOK = CodeBook({code: [] for code in SUBSITES + HISTOLOGIES} | {"8983/3": ["Zorboma"]})
CASES = {
    "Sigmoid colon, resection: Adenocarcinoma invading the liver.": ["C18.7", "8140", "3"],
    "Breast: Ductal carcinoma in situ. No invasive carcinoma.": ["C50.9", "8500", "2"],
    "Liver, biopsy: Metastatic adenocarcinoma of colonic origin.": ["C18.9", "8140", "3"],
    "Liver, biopsy: Metastatic adenocarcinoma.": ["C80.9", "8140", "3"],
    "Thyroid: Papillary carcinoma.": ["C73.9", "8260", "3"],
    "Uterus, hysterectomy: Endometrioid carcinoma of the endometrium.": ["C54.1", "8380", "3"],
    "History of breast cancer. Meningioma.": ["C70.9", "9530", "0"],
    "Breast: zorboma.": ["C50.9", "8983", "3"],
}


def test_codes_agree_without_labels_or_reports(tmp_path):
    save(clone(TermClassifier(CODE_BOOK)).fit(), tmp_path / "model")
    predicted = load(tmp_path / "model").predict(pd.Series(list(CASES), index=list(CASES)))
    assert list(predicted) == ["subsite", "histology", "behavior"]
    assert predicted.T.to_dict("list") == CASES


def test_text_without_terms_gets_no_confident_code():
    subsites, histologies, _ = TermClassifier(CODE_BOOK).fit([]).predict_proba(["", "Page 1 of 2"])
    assert max(subsites.max(), histologies.max()) < 0.5
    np.testing.assert_allclose(subsites.sum(axis=1), 1)


def test_labels_override_terms_and_unlabeled_codes_stay_predictable(tmp_path):
    texts = ["Left breast: adenocarcinoma.", "Colon: adenocarcinoma.", "Scar."] * 10
    y = pd.DataFrame(
        {
            "subsite": ["C509", "C189", None] * 10,
            "histology": ["85003", "81403", "not cancer"] * 10,
            "laterality": [2, 0, 1] * 10,
        }
    )
    save(TermClassifier(CODE_BOOK).fit(texts, y), tmp_path / "model")
    model = pickle.loads(pickle.dumps(load(tmp_path / "model")))
    predicted = model.predict([*texts[:3], "Liver, resection: Hepatoblastoma."])
    assert predicted["histology"].tolist() == ["85003", "81403", "not cancer", "89703"]
    assert predicted["subsite"].iloc[[0, 1, 3]].tolist() == ["C509", "C189", "C220"]
    assert predicted["laterality"].iloc[0] == 2


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ([8500], [8140, 8500]),
        (["M-8500/3"], ["M-8140/2", "M-8140/3", "M-8500/3"]),
        (["c50"], ["c18", "c50"]),
        (["C50.9", "other"], ["C18.7", "C50.9", "other"]),
        (["left", "right"], ["left", "right"]),
    ],
)
def test_added_classes_are_spelled_like_the_labels(classes, expected):
    codes = ["C18.7", "C50.9", "8140/2", "8140/3", "8500/3"]
    extended, indices = extend_classes(np.array(classes, dtype=object), codes)
    assert extended.tolist() == expected
    assert extended[indices].tolist() == classes


@pytest.mark.parametrize("code_book", [None, CodeBook({"C50.9": ["Breast"]})])
def test_fit_raises_without_codes_of_both_kinds(code_book):
    with pytest.raises(InputError, match="code_book must name or list"):
        TermClassifier(code_book).fit()


@pytest.mark.parametrize(("invasive", "in_situ"), [(3, 2), ("3", "2"), ("malignant", "in situ")])
def test_behavior_that_the_labels_lack_is_predicted(invasive, in_situ):
    y = pd.Series([invasive] * 4, name="behavior")
    model = TermClassifier(CODE_BOOK).fit(["Invasive ductal carcinoma with DCIS."] * 4, y)
    assert model.predict(["DCIS.", "Adenocarcinoma."]).tolist() == [in_situ, invasive]


def test_attributions_weigh_only_affirmed_mentions_of_the_class():
    texts = ["", "Thyroid lobe. Papillary carcinoma. No adenocarcinoma in the colon."]
    model = TermClassifier(CODE_BOOK).fit()
    chosen = np.column_stack([task.argmax(axis=1) for task in model.predict_proba(texts)])
    chosen[:, 2] = -1
    weights, offsets, _ = model.compute_token_attributions(texts, chosen)
    assert offsets.tolist() == [0, 0, 12]
    assert [np.flatnonzero(task).tolist() for task in weights.T] == [[0, 3, 4], [3, 4], []]


def test_subsample_keeps_rare_labels_and_total_weights(monkeypatch):
    monkeypatch.setattr("skpath.terminology._correction.MAX_TRAINING_COUNT", 12)
    labels = np.repeat([0, 1], [100, 2])
    rows, weights = subsample_rows(labels[:, None], None)
    assert np.bincount(labels[rows]).tolist() == [10, 2]
    assert np.bincount(labels[rows], weights).tolist() == [100, 2]


def test_embeddings_are_the_log_probabilities_before_the_correction():
    texts = ["Breast: adenocarcinoma."] * 10
    model = TermClassifier(CODE_BOOK).fit(texts, ["8500"] * 10)
    (log_proba,), embeddings = model.predict_with_embeddings(check_reports(texts[:1]))
    assert model.classes_[[log_proba.argmax(), embeddings.argmax()]].tolist() == ["8500", "8140"]
