import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator

import skpath
from skpath import AutoCoder, CaseContextClassifier, NaiveBayesClassifier, Pipeline, SVMClassifier
from skpath.datasets import make_registry
from skpath.exceptions import InputError
from skpath.registry import TumorLinker, get_linker
from skpath.registry._link_search import MAY_BE_NEW_TUMOR, MAY_BE_OTHER_TUMOR

INPUTS = ["text", "patient_id", "tumor_id", "date"]
TASKS = ["subsite", "histology", "laterality"]
TRAIN = make_registry(300, 0, patients=True)
TEST = make_registry(300, 1, patients=True)
FEED = TEST[["text", "patient_id", "date"]]

BREAST = "Left breast, core biopsy: invasive ductal carcinoma."
RIGHT_BREAST = BREAST.replace("Left", "Right")
COLON = "Sigmoid colon, biopsy: adenocarcinoma."
LUNG = "Right lung, biopsy: adenocarcinoma."
SKIN = "Skin, left forearm, excision: melanoma."
ADDENDUM = "Addendum: Ki-67 marks 20% of the nuclei."


@pytest.fixture(scope="module")
def trained():
    return TumorLinker().fit(TRAIN[INPUTS], TRAIN[TASKS])


@pytest.fixture(scope="module", params=["labels", "no labels"])
def linker(request, trained):
    return trained if request.param == "labels" else TumorLinker().fit()


@pytest.fixture(scope="module")
def linked(trained):
    return trained.transform(FEED)


def make_patient(texts, days=None, **columns):
    days = 10 * np.arange(len(texts)) if days is None else days
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    return pd.DataFrame({"text": texts, "patient_id": "P1", "date": dates} | columns)


def number_tumors(linker, X):
    return pd.factorize(linker.transform(X)["tumor_id"])[0].tolist()


@pytest.mark.parametrize("interval", [1, 3000])
@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([BREAST, COLON], [0, 1]),
        ([BREAST, RIGHT_BREAST], [0, 1]),
        ([LUNG, "Right lung, biopsy: squamous cell carcinoma."], [0, 1]),
        ([BREAST, "Thyroid, lobectomy: papillary carcinoma."], [0, 1]),
        ([COLON, "Liver, biopsy: metastatic melanoma."], [0, 1]),
        ([BREAST, "Left breast, mastectomy: invasive lobular carcinoma."], [0, 0]),
        ([LUNG, "Right lung, biopsy: non-small cell carcinoma."], [0, 0]),
        (["Bladder: urothelial carcinoma.", "Left ureter: urothelial carcinoma."], [0, 0]),
        (["Left ovary: serous carcinoma.", "Right ovary: serous carcinoma."], [0, 0]),
        (["Stomach: diffuse large B-cell lymphoma.", "Skin: follicular lymphoma."], [0, 0]),
        (["Stomach: diffuse large B-cell lymphoma.", "Stomach: Hodgkin lymphoma."], [0, 1]),
        ([COLON, "Liver, biopsy: metastatic adenocarcinoma."], [0, 0]),
        (["Liver, biopsy: metastatic adenocarcinoma.", COLON], [0, 0]),
        ([BREAST, ADDENDUM], [0, 0]),
        ([BREAST, ""], [0, 0]),
    ],
)
def test_transform_applies_iarc_rules_at_any_interval(linker, texts, expected, interval):
    assert number_tumors(linker, make_patient(texts, [0, interval])) == expected


@pytest.mark.parametrize(
    "metastasis",
    ["Right lung, biopsy: metastatic melanoma.", "Brain, biopsy: metastatic malignant melanoma."],
)
def test_metastasis_joins_its_primary_rather_than_latest_tumor(linker, metastasis):
    X = make_patient([SKIN, LUNG, metastasis], [0, 900, 905])
    assert number_tumors(linker, X) == [0, 1, 0]


def test_benign_report_neither_splits_primary_nor_attracts_metastasis(linker):
    texts = [COLON, "Liver, biopsy: hemangioma.", "Liver, biopsy: metastatic adenocarcinoma."]
    X = make_patient(texts, [0, 400, 405])
    first, _, last = number_tumors(linker, X)
    assert first == last
    assert not linker.transform(X)["link_reason"].any()


@pytest.mark.parametrize("date_format", [None, "%Y-%m-%d", int])
def test_addendum_joins_nearest_tumor(linker, date_format):
    X = make_patient([BREAST, ADDENDUM, COLON, ADDENDUM], [0, 5, 500, 505])
    if date_format is not None:
        dates = X["date"].dt.strftime("%Y%m%d" if date_format is int else date_format)
        X["date"] = dates.astype(int if date_format is int else str)
    assert number_tumors(linker, X) == [0, 0, 1, 1]
    assert not linker.transform(X)["link_reason"].any()


@pytest.mark.parametrize("dates", [{}, {"date": None}, {"date": [1, 2, 3]}])
def test_ambiguous_addendum_has_link_reason(dates):
    X = make_patient([BREAST, COLON, ADDENDUM], [0, 1, 2], **dates)
    reasons = TumorLinker().fit().transform(X)["link_reason"]
    assert reasons.tolist() == ["", "", MAY_BE_OTHER_TUMOR]


def test_synthetic_metastases_stay_with_their_primaries(linked):
    reports = TEST.assign(linked_id=linked["tumor_id"]).dropna(subset="tumor_id")
    is_right = reports["linked_id"] == reports.groupby("tumor_id")["linked_id"].transform("first")
    counts = reports.groupby("patient_id")[["tumor_id", "linked_id"]].transform("nunique")
    is_metastasis, has_one = reports["kind"] == "metastasis", counts["tumor_id"] == 1
    assert is_metastasis.sum() > 100
    assert is_right[is_metastasis & has_one].all()
    assert is_right[is_metastasis].mean() > 0.95
    assert (counts["linked_id"][~has_one] > 1).mean() > 0.85
    assert (counts["linked_id"][has_one] > 1).mean() < 0.015


def test_classifier_links_reports_in_another_language():
    def encipher(frame):
        return frame.assign(text=[text[::-1] for text in frame["text"]])

    linker = TumorLinker().fit(encipher(TRAIN[INPUTS]), TRAIN[TASKS])
    reports = TEST[TEST["kind"].isin(["biopsy", "resection"])]
    feed = encipher(reports[["text", "patient_id", "date"]])
    assert TumorLinker().fit().transform(feed)["tumor_id"].nunique() == feed["patient_id"].nunique()
    assert not linker.reads_sites_
    ids = linker.transform(feed)["tumor_id"]
    counts = reports.assign(ids=ids).groupby("patient_id")[["site", "tumor_id", "ids"]].nunique()
    assert (counts["ids"][counts["site"] == 2] == 2).mean() > 0.6
    assert (counts["ids"][counts["tumor_id"] == 1] == 1).mean() > 0.98


def test_transform_keeps_rows_and_columns_and_fills_unique_ids(trained, linked):
    pd.testing.assert_frame_equal(linked[FEED.columns], FEED)
    assert linked["tumor_id"].str.fullmatch("L[0-9a-f]{20}").all()
    assert linked.groupby("tumor_id")["patient_id"].nunique().max() == 1
    pd.testing.assert_frame_equal(trained.transform(linked), linked)
    assert linked["link_reason"].any()


def test_result_is_independent_of_row_order_and_other_patients(trained, linked):
    part = FEED[FEED["patient_id"] < "P000060"].sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(trained.transform(part), linked.loc[part.index])


def test_given_ids_stand_and_attract_new_reports(linker):
    X = make_patient([BREAST, COLON, SKIN, SKIN, BREAST], tumor_id=[7, 7, 8, 9, "UNKNOWN"])
    assert linker.transform(X)["tumor_id"].tolist() == ["7", "7", "8", "9", "7"]
    complete = make_patient([BREAST, BREAST], tumor_id=[1, 2])
    assert linker.transform(complete)["tumor_id"].tolist() == [1, 2]


def test_ids_are_stable_from_night_to_night(linker):
    earlier = linker.transform(make_patient([BREAST, COLON], [100, 300]))
    tonight = make_patient([BREAST + " Outside slides.", COLON + " Resected.", SKIN], [0, 310, 320])
    ids = linker.transform(pd.concat([earlier, tonight]))["tumor_id"].tolist()
    assert ids[:2] == ids[2:4] == earlier["tumor_id"].tolist()
    assert ids[4] not in ids[:4]


def test_corrected_report_stays_in_its_tumor(linker):
    texts, tumor_ids = [BREAST, RIGHT_BREAST, COLON], ["T1", None, None]
    X = make_patient(texts, tumor_id=tumor_ids, report_id=["R1", "R1", "R2"])
    assert number_tumors(linker, X) == [0, 0, 1]


@pytest.mark.parametrize("columns", [["text"], ["text", "patient_id"]])
def test_new_tumor_never_takes_id_of_earlier_night(linker, columns):
    first, second = make_patient([BREAST, COLON])[columns], make_patient([SKIN, LUNG])[columns]
    if "patient_id" not in columns:
        second["text"] = [BREAST, SKIN]
    ids = [linker.transform(night)["tumor_id"] for night in (first, second)]
    assert pd.concat(ids).nunique() == 4


def test_generated_id_differs_from_given_ids(linker):
    (generated,) = linker.transform(make_patient([BREAST]))["tumor_id"]
    X = make_patient([BREAST, COLON], tumor_id=[None, generated])
    assert linker.transform(X)["tumor_id"].nunique() == 2


@pytest.mark.parametrize("patient_id", [None, "", "UNKNOWN", 999999])
def test_report_without_patient_is_its_own_tumor(linker, patient_id):
    X = make_patient([BREAST] * 3, [0, 0, 0], patient_id=patient_id, tumor_id=[None, None, "T1"])
    ids = linker.transform(X)["tumor_id"]
    assert ids.nunique() == 3
    assert ids[2] == "T1"


def test_transform_accepts_empty_and_oversized_input(linker):
    assert list(linker.transform([])) == ["text", "tumor_id", "link_reason"]
    X = make_patient([BREAST] * 1001 + ["x " * 500_001], np.zeros(1002))
    assert set(number_tumors(linker, X)) == {0}


@pytest.mark.parametrize("tasks", ["grade", "site", "histology", ["behavior", "laterality"]])
def test_fit_accepts_any_tasks(tasks):
    linker = TumorLinker().fit(TRAIN["text"][:200], TRAIN[tasks][:200])
    assert (linker.estimator_ is None) == (tasks == "grade")
    assert number_tumors(linker, make_patient([BREAST, COLON, BREAST])) == [0, 1, 0]


def test_fit_uses_given_or_frozen_estimator():
    X, y = TRAIN[INPUTS], TRAIN[TASKS]
    frozen = FrozenEstimator(SVMClassifier().fit(X, y))
    for estimator in (frozen, NaiveBayesClassifier()):
        linker = TumorLinker(estimator).fit(X, y)
        assert type(linker.estimator_) is type(estimator)
        assert number_tumors(linker, make_patient([BREAST, COLON, BREAST])) == [0, 1, 0]
    with pytest.raises(InputError, match="estimator must be"):
        TumorLinker("svm").fit(X, y)


def test_saved_autocoder_links_and_sends_doubtful_links_to_review(tmp_path):
    steps = [("link", TumorLinker()), ("classify", CaseContextClassifier(SVMClassifier(), "mean"))]
    coder = AutoCoder(Pipeline(steps), target_accuracy=0.6, random_state=0)
    skpath.save(coder.fit(TRAIN[INPUTS], TRAIN[TASKS[:2]]), tmp_path / "model.skpath")
    loaded = skpath.load(tmp_path / "model.skpath")
    linked, triage = get_linker(loaded).transform(FEED), loaded.triage(FEED)
    pd.testing.assert_frame_equal(triage, coder.triage(linked))
    is_doubtful = linked["link_reason"] != ""
    assert is_doubtful.any()
    assert triage["auto"].any()
    assert not triage["auto"][is_doubtful].any()
    assert get_linker(coder.estimator_[-1]) is None


def test_default_linker_does_not_import_torch():
    script = (
        "import sys; from skpath.registry import TumorLinker;"
        "TumorLinker().fit([f'lung {word}' for word in 'abcdef'], ['C34.1', 'C50.9'] * 3);"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize(
    ("first", "second", "is_doubtful"),
    [
        (COLON, "Cecum, resection: invasive adenocarcinoma.", True),
        (SKIN, "Skin, left calf, excision: melanoma.", True),
        (COLON, "Colon, resection: adenocarcinoma.", False),
        (COLON, "Descending and sigmoid colon, resection: adenocarcinoma.", False),
        (SKIN, "Skin, left calf: metastatic melanoma.", False),
    ],
)
def test_other_subsite_of_colon_or_skin_is_doubtful(linker, first, second, is_doubtful):
    reasons = linker.transform(make_patient([first, second], [0, 400]))["link_reason"]
    assert reasons.tolist() == ["", MAY_BE_NEW_TUMOR * is_doubtful]
