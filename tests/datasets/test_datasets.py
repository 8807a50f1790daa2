import hashlib

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier

from skpath.datasets import make_code_book, make_registry
from skpath.icdo import normalize_codes
from skpath.registry import get_histology_group

TASKS = ["site", "subsite", "laterality", "histology", "behavior", "grade"]
ORGAN_WORDS = "breast|lung|colon|prostate|skin|kidney|bladder|stomach|ovary|liver"


@pytest.fixture(scope="module")
def registry():
    return make_registry(2000, random_state=0)


def test_registry_has_standard_columns_and_spellings(registry):
    assert list(registry) == ["text", "tumor_id", "date", *TASKS]
    assert registry["tumor_id"].nunique() == 2000
    assert pd.api.types.is_datetime64_dtype(registry["date"])
    for task, kind in [("site", "subsite"), ("subsite", "subsite"), ("histology", "histology")]:
        codes = registry[task].dropna()
        assert normalize_codes(codes, kind).tolist() == codes.tolist()
    coded = registry.dropna(subset="subsite")
    assert (coded["subsite"].str[:3] == coded["site"]).all()


def test_random_state_determines_registry():
    pd.testing.assert_frame_equal(make_registry(20, 1), make_registry(20, np.random.RandomState(1)))
    assert make_registry(20, 1)["text"][0] != make_registry(20, 2)["text"][0]


def test_default_output_is_unchanged_since_release():
    csv = make_registry(200, 0).to_csv(lineterminator="\n")
    assert hashlib.sha256(csv.encode()).hexdigest().startswith("063c0631b89a6200")


def test_patients_have_second_primaries_and_benign_reports():
    registry = make_registry(1000, 0, patients=True, second_primary_probability=0.5)
    assert registry["tumor_id"].nunique() == 1000
    benign = registry[registry["kind"] == "benign"]
    assert len(benign) / registry["patient_id"].nunique() == pytest.approx(0.2, abs=0.05)
    assert benign[["tumor_id", *TASKS]].isna().all(axis=None)

    tumors = registry.groupby("tumor_id").first()
    tumors["group"] = tumors["histology"].map(get_histology_group)
    assert tumors.groupby("patient_id").size().mean() == pytest.approx(1.5, abs=0.06)
    in_one_organ = tumors[tumors.duplicated(["patient_id", "site"], keep=False)]
    pairs = in_one_organ.groupby("patient_id")[["laterality", "group"]].nunique(dropna=False)
    assert (pairs.max(axis=1) == 2).all()
    assert (pairs.min(axis=1) == 1).sum() > 50


@pytest.mark.parametrize("parameter", ["second_primary_probability", "benign_probability"])
def test_invalid_probability_raises(parameter):
    with pytest.raises(ValueError, match=parameter):
        make_registry(5, patients=True, **{parameter: 2})


@pytest.mark.parametrize("n_tumors", [0, -1, 2.5, "10"])
def test_invalid_n_tumors_raises(n_tumors):
    with pytest.raises(ValueError, match="n_tumors must be an integer"):
        make_registry(n_tumors)


def test_tumor_has_constant_labels_and_increasing_dates(registry):
    tumors = registry.groupby("tumor_id")
    assert tumors.size().mean() == pytest.approx(3.2, abs=0.15)
    assert tumors[TASKS].nunique().max().max() == 1
    assert tumors["date"].diff().min() >= pd.Timedelta(days=1)


def test_texts_are_varied(registry):
    assert registry["text"].nunique() > 0.99 * len(registry)
    assert registry["text"].str.split().str.len().between(35, 150).all()
    assert registry["text"].str.contains("\n").all()


def test_registry_has_rare_codes_missing_labels_addenda_and_metastases(registry):
    counts = registry["histology"].value_counts()
    assert counts.iloc[0] > 10 * counts.median()
    assert 0 < registry["histology"].isna().mean() < 0.05
    assert registry.loc[registry["site"] == "C61", "laterality"].isna().all()
    assert registry.loc[registry["site"] == "C50", "laterality"].notna().mean() > 0.9

    text = registry["text"].str.lower()
    addenda = text[text.str.startswith("addendum")]
    assert len(addenda) > 0.2 * len(text)
    assert not addenda.str.contains(ORGAN_WORDS).any()
    breast_texts = text[registry["site"] == "C50"]
    assert (breast_texts.str.contains("liver") & ~breast_texts.str.contains("breast")).any()


def test_case_context_improves_site_accuracy():
    train, test = make_registry(300, random_state=1), make_registry(300, random_state=2)
    vectorizer = TfidfVectorizer()
    model = RidgeClassifier().fit(vectorizer.fit_transform(train["text"]), train["site"])
    scores = pd.DataFrame(
        model.decision_function(vectorizer.transform(test["text"])), columns=model.classes_
    )
    alone = (scores.idxmax(axis=1) == test["site"]).mean()
    pooled = scores.groupby(test["tumor_id"]).transform("mean").idxmax(axis=1) == test["site"]
    assert 0.6 < alone < 0.85
    assert pooled.mean() > alone + 0.1


def test_code_book_covers_registry(registry):
    book = make_code_book()
    pairs = registry[["subsite", "histology", "behavior"]].dropna().drop_duplicates()
    for subsite, histology, behavior in pairs.itertuples(index=False):
        morphology = f"{histology}/{behavior}"
        assert all(map(book.name, [subsite, subsite[:3], histology, histology[:3], morphology]))
        assert book.lists_pair(subsite, morphology)
    assert book.lists_pair("C61.9", "8500") is False
