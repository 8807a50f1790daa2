import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator

from skpath import CaseContextClassifier, NaiveBayesClassifier
from skpath._validation import check_reports, encode_labels
from skpath.autocoding import TermCounts, TextRules, _reasons
from skpath.autocoding import _text_checks as checks
from skpath.autocoding._findings import extract_findings, merge_in_scope
from skpath.autocoding._task_codes import decode_tumor_codes
from skpath.base import ContextScope
from skpath.terminology import TermMatcher
from tests._persistence.model_files import REPORTS, load_fixture
from tests.autocoding.helpers import (
    BREAST,
    LABELS,
    LUNG,
    PROSTATE,
    TASKS,
    fit_coder,
    make_corpus,
    triage_texts,
)

IN_SITU = "Left breast, biopsy of the mass: ductal carcinoma in situ."
BENIGN = "Left breast, biopsy of the mass: no evidence of invasive ductal carcinoma."
ADDENDUM = "Addendum to the biopsy of the mass."


def get_disabled_rules(coder):
    return set(coder.rules_.text_rules.disabled_rules)


@pytest.mark.parametrize(
    ("text", "task", "reason"),
    [
        (BENIGN, "subsite", _reasons.NO_DIAGNOSIS),
        (BREAST.replace(": ", ": cannot exclude "), "subsite", _reasons.UNCERTAIN_DIAGNOSIS),
        (
            "History of invasive ductal carcinoma of the left breast.",
            "subsite",
            _reasons.HISTORICAL_DIAGNOSIS,
        ),
        (IN_SITU, "histology", _reasons.BEHAVIOR_CONFLICT),
        (BREAST.replace("ductal", "lobular"), "histology", _reasons.UNLEARNED_HISTOLOGY),
        (
            BREAST.replace("ductal carcinoma", "adenocarcinoma"),
            "histology",
            _reasons.HISTOLOGY_CONFLICT,
        ),
        (LUNG.replace("lung", "tonsil"), "subsite", _reasons.UNLEARNED_SITE),
        (LUNG.replace("Right lung", "Prostate"), "subsite", _reasons.SITE_CONFLICT),
        (LUNG.replace("Right lung, ", ""), "subsite", _reasons.UNSTATED_SITE),
        (LUNG.replace(": ", ": metastatic "), "subsite", _reasons.UNSTATED_PRIMARY),
        (f"{LUNG} A tonsil secondary.", "subsite", _reasons.UNSTATED_PRIMARY),
        (f"{LUNG} Prostate met.", "subsite", _reasons.UNSTATED_PRIMARY),
        (f"{PROSTATE} Invasion is not seen.", "histology", _reasons.BEHAVIOR_CONFLICT),
        (LUNG.replace("Right", "Left"), "laterality", _reasons.SIDE_CONFLICT),
        (f"A. {BREAST} B. {LUNG}", "subsite", _reasons.MULTIPLE_PRIMARIES),
    ],
)
def test_text_that_does_not_support_code_goes_to_review(coder, text, task, reason):
    row = coder.triage([text], target_accuracy=0.5).loc[0]
    assert row[f"{task}_reason"] == reason
    assert not row["auto"]


@pytest.mark.parametrize(
    "other",
    [
        PROSTATE,
        BREAST.replace("Left breast", "Pancreas"),
        BREAST.replace("Left", "Right"),
        LUNG.replace("Right lung", "Left breast"),
    ],
)
def test_different_tumors_under_one_id_go_to_review(coder, other):
    table = triage_texts(coder, [BREAST, other, ADDENDUM, BREAST, BREAST], tumor_id=list("AAABB"))
    assert table["auto"].tolist() == [False] * 3 + [True] * 2
    assert (table["subsite_reason"][:2] == _reasons.CONFLICTING_REPORTS).all()


@pytest.mark.parametrize(
    "texts",
    [
        ["Left ovary: serous carcinoma.", "Right ovary: serous carcinoma."],
        [LUNG, "Pleura, biopsy: squamous cell carcinoma."],
        [LUNG, "Liver, biopsy: metastatic squamous cell carcinoma."],
        [LUNG, "Left lung, biopsy: metastatic squamous cell carcinoma."],
        ["Right ovary: serous carcinoma.", "Sigmoid colon: serous carcinoma."],
        ["Left thyroid lobe: papillary carcinoma.", "Right thyroid lobe: papillary carcinoma."],
        ["Larynx: squamous cell carcinoma. Thyroid: pending.", "Thyroid: squamous cell carcinoma."],
        ["Lung: adenocarcinoma.", "Lung: adenocarcinoma with mixed subtypes."],
    ],
)
def test_spread_of_one_tumor_is_no_conflict(texts):
    reports = check_reports(texts, groups=["A", "A"])
    findings = extract_findings(TermMatcher().fit(), reports)
    assert not any(row.has_conflict for row in merge_in_scope(findings, reports, ContextScope.CASE))


def test_unlearned_subtype_is_not_accepted_as_its_parent():
    subtype = LUNG.replace("squamous", "keratinizing squamous")
    labels = LABELS | {LUNG + " Right" * count: LABELS[LUNG] for count in (1, 2, 3)}
    coder = fit_coder(*make_corpus(400, labels | {subtype: LABELS[LUNG]}))
    assert coder.triage([subtype])["histology_reason"].item() == _reasons.UNLEARNED_HISTOLOGY


@pytest.mark.parametrize("suffix", ["Vascular invasion is not seen.", "Criteria are met."])
def test_similar_wording_does_not_change_behavior(suffix):
    (findings,) = extract_findings(TermMatcher().fit(), check_reports([f"{PROSTATE} {suffix}"]))
    assert findings.behavior == "invasive"


def has_histology_conflict(text, histology, counts, labeled_codes=(), **changes):
    (findings,) = extract_findings(TermMatcher().fit(), check_reports([text]))
    labels = pd.DataFrame({"subsite": ["C56.9"], "histology": [histology]})
    (codes,) = decode_tumor_codes(*encode_labels(labels, 1))
    knowledge = checks.CodingKnowledge(TermCounts(counts), set(labeled_codes))
    violations = checks.check_histology(findings._replace(**changes), codes, knowledge)
    return any(violation.reason == _reasons.HISTOLOGY_CONFLICT for violation in violations)


@pytest.mark.parametrize(("labeled_codes", "expected"), [({"8480"}, True), (set(), False)])
def test_subtype_with_training_label_does_not_support_its_parent(labeled_codes, expected):
    counts = {"histology|C56": 5}
    text = "Ovary: mucinous adenocarcinoma."
    assert has_histology_conflict(text, "8140", counts, labeled_codes) == expected


@pytest.mark.parametrize(("histology", "expected"), [("8070", True), ("8560", False)])
def test_combined_carcinoma_does_not_support_its_component(histology, expected):
    text = "Ovary: adenosquamous carcinoma. Comment: 40% is squamous cell carcinoma."
    assert has_histology_conflict(text, histology, {}) == expected


@pytest.mark.parametrize("is_low_grade", [True, False])
def test_low_grade_serous_carcinoma_has_no_convention(is_low_grade):
    counts = {"main histology|C56|8460": 9, "main histology|C56|8460|8441": 9}
    changes = dict.fromkeys(["main_histologies", "histologies"], ("8460",))
    changes["is_low_grade_serous"] = is_low_grade
    assert has_histology_conflict("Ovary.", "8441", counts, **changes) == is_low_grade


def test_frozen_model_keeps_conventions_of_its_predictions():
    labels = LABELS | {PROSTATE: ("C61.9", 8550, None)}
    frozen = FrozenEstimator(NaiveBayesClassifier().fit(*make_corpus(100, labels)))
    table = fit_coder(*make_corpus(100, labels, start=100), frozen).triage([PROSTATE, IN_SITU])
    assert table["histology_reason"].tolist() == ["", _reasons.BEHAVIOR_CONFLICT]


def test_model_of_format_1_has_rules_that_need_no_fit():
    coder = load_fixture("autocoder")
    assert coder.rules()["in_force"][:5].all()
    assert (coder.triage(REPORTS)["reportable"] == "yes").any()
    negated = REPORTS.assign(
        text=REPORTS["text"].str.replace(r"(?i)\w*(carcinoma|melanoma)", "tissue", regex=True)
    )
    assert not coder.triage(negated).filter(like="auto").any(axis=None)


@pytest.mark.filterwarnings("ignore:Too few calibration tumors")
def test_shared_training_ids_do_not_disable_rule_on_primaries():
    X, y = make_corpus(400)
    assert not get_disabled_rules(fit_coder(X.assign(tumor_id=X.index // 2 + 1), y))


def test_diagnosis_in_case_supports_addendum_only_under_context():
    X, y = make_corpus(400, {BREAST: LABELS[BREAST], ADDENDUM: LABELS[BREAST]})
    X["tumor_id"] = X.index // 2 + 1
    context = CaseContextClassifier(NaiveBayesClassifier(), "mean")
    for estimator, expected in ((context, "yes"), (NaiveBayesClassifier(), "review")):
        coder = fit_coder(X, y, estimator)
        table = triage_texts(coder, [BREAST, ADDENDUM, ADDENDUM], tumor_id=list("AAB"))
        assert table["reportable"].tolist() == ["yes", expected, "review"]
        assert table["auto"].tolist() == [True, expected == "yes", False]


def test_conventions_of_training_labels_are_accepted():
    labels = LABELS | {PROSTATE: ("C61.9", 8550, None), IN_SITU: LABELS[BREAST]}
    coder = fit_coder(*make_corpus(400, labels))
    table = coder.triage([PROSTATE, IN_SITU])
    assert table["histology"].tolist() == [8550, 8500]
    assert table["histology_auto"].all()


@pytest.mark.parametrize(("kept_count", "expected"), [(15, False), (4, True)])
def test_minority_code_of_a_term_that_is_usually_kept_is_no_convention(kept_count, expected):
    key = "main histology|C64|8317"
    counts = TermCounts({key: 19, f"{key}|8317": kept_count, f"{key}|8310": 19 - kept_count})
    assert counts.is_recoding(tuple(key.split("|")), "8310") == expected


@pytest.mark.parametrize(
    ("suffix", "is_accepted"),
    [("with focal mucinous. features", False), ("with no mucinous component", True)],
)
def test_features_of_unlearned_variant_go_to_review(coder, suffix, is_accepted):
    reason = coder.triage([f"{PROSTATE[:-1]} {suffix}."], target_accuracy=0.5)["histology_reason"]
    assert (reason.item() != _reasons.UNLEARNED_HISTOLOGY) == is_accepted


def test_report_of_two_primaries_teaches_no_convention():
    findings = extract_findings(TermMatcher().fit(), check_reports([f"A. {BREAST} B. {LUNG}"]))
    codes = decode_tumor_codes(*encode_labels(["C50.9"], 1))
    assert TermCounts.from_codes(findings, codes, np.arange(1)).counts == {}


def test_rules_are_disabled_for_another_language():
    labels = {
        "Linke Brust, Stanze: invasives duktales Karzinom": ("C50.9", 8500, "2"),
        "Rechte Lunge, Stanze: Plattenepithelkarzinom": ("C34.9", 8070, "1"),
    }
    coder = fit_coder(*make_corpus(200, labels))
    table = coder.triage(list(labels))
    assert table["auto"].all()
    assert (table["reportable"] == "yes").all()
    assert not coder.rules()["in_force"].any()
    assert "language" in coder.rules()["note"][0]


def test_diagnosis_rule_is_disabled_if_it_rejects_a_class():
    labels = dict.fromkeys(LABELS, ("abnormal",)) | {BENIGN: ("normal",)}
    coder = fit_coder(*make_corpus(400, labels, ["finding"]))
    assert get_disabled_rules(coder) == {"diagnosis", "behavior", "site", "histology", "side"}
    assert coder.triage([BENIGN])["auto"].item()


@pytest.mark.parametrize(
    ("vocabulary", "labels", "enabled_count"),
    [
        ({"left", "breast", "biopsy", "carcinoma"}, LABELS[BREAST], 6),
        (None, LABELS[BREAST], 6),
        ({"mama", "izquierda", "biopsia", "carcinoma"}, LABELS[BREAST], 0),
        ({"the", "of", "and", *map(str, range(1000))}, LABELS[BREAST], 0),
        ({"left", "breast", "biopsy"}, ("a", "b", "c"), 0),
    ],
)
def test_rules_without_fit_depend_on_language_and_labels(vocabulary, labels, enabled_count):
    tasks, _ = encode_labels(pd.DataFrame([labels], columns=TASKS), 1)
    assert len(TextRules.from_vocabulary(tasks, vocabulary).disabled_rules) == 6 - enabled_count
