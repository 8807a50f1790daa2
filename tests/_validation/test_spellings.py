import numpy as np
import pandas as pd
import pytest

from skpath import NaiveBayesClassifier, metrics, save
from skpath._validation import (
    align_labels,
    check_reports,
    encode_labels,
    standardize_labels,
)
from skpath.exceptions import SkpathWarning


def encode(labels, task, groups=None):
    """Return each row's class, or None."""
    reports = check_reports(["a"] * len(labels), groups)
    tasks, indices = encode_labels(pd.Series(labels, name=task, dtype=object), reports)
    return tasks.decode_labels(indices).tolist()


@pytest.mark.parametrize(
    ("task", "spellings", "standard"),
    [
        ("laterality", ["Left", "left ", "LEFT", "L", 2], "2"),
        ("grade", ["G2", "2", "2.0", "02", 2, "Grade II"], "2"),
        ("Behaviour", ["In situ", "in-situ", "/2", 2.0], "2"),
        ("subsite", ["C509", "c50.9"], "C50.9"),
        ("histology", [8500, "8500", "M-8500/3"], "8500"),
        ("histology", ["85002", "M-8500/21"], "8500/2"),
        ("code", ["Left", "left ", "LEFT"], "Left"),
    ],
)
def test_spellings_are_one_class_named_by_the_most_frequent(task, spellings, standard):
    labels = [*spellings[1:], spellings[0], spellings[0]]
    assert set(encode(labels, task)) == {spellings[0]}
    assert set(standardize_labels(labels, task)) == {standard}
    y_true = pd.Series(labels, name=task, dtype=object)
    assert len(align_labels(y_true, [standard])[task][0]) == 1


@pytest.mark.filterwarnings("error")
def test_missing_words_are_missing():
    assert (
        encode(["8500", "NA", "NULL", "#N/A", ".", "UNKNOWN", "None"], "histology")
        == ["8500"] + [None] * 6
    )
    assert encode(["none", "focal", "NA"], "invasion") == ["none", "focal", None]


def test_behavior_is_never_dropped():
    with pytest.warns(SkpathWarning, match="row 2: the histology has no behavior"):
        assert encode(["8500/3", "8500/2", "8500", "85203"], "histology") == [
            "8500/3",
            "8500/2",
            None,
            "85203",
        ]
    assert encode(["8500", "8500", "8500/2"], "histology") == ["8500", "8500", "8500/2"]
    assert encode(["81403/3", "81403"], "histology") == ["81403/3", "81403"]


def test_metrics_keep_behavior():
    with pytest.warns(SkpathWarning, match="row 3"):
        scores = metrics.report(["8500/2"] * 3 + ["8500"], ["8500/3"] * 4)
    assert scores.iloc[0][["n", "accuracy"]].tolist() == [3, 0]
    with pytest.warns(SkpathWarning, match="with and without behavior"):
        assert metrics.report(["8500/2", "8500/3"], [8500, 8500]).iloc[0]["accuracy"] == 0.5


def test_icd10_sites_are_missing_only_as_topography():
    labels = ["C50.9", "C34.1", "C18.7", "C43.5", "C79.5"]
    with pytest.warns(SkpathWarning, match="rows 3, 4: the code is no ICD-O-3 topography"):
        assert encode(labels, "subsite") == [*labels[:3], None, None]
    assert encode(labels, "icd10") == labels


@pytest.mark.parametrize(
    ("task", "code"), [("histology", "8500"), ("code", "C50.9"), ("grade", "2")]
)
def test_notes_are_missing_and_shared_labels_stay(task, code):
    labels = [code] * 20 + ["see Quill chart"] * 6 + ["cytology only"] * 5 + ["not cancer"]
    groups = [*range(20), *[20] * 6, *range(21, 27)]
    with pytest.warns(SkpathWarning, match="the label is no code") as caught:
        assert encode(labels, task, groups) == [*labels[:20], *[None] * 6, *labels[26:]]
    assert caught[0].message.rows.tolist() == list(range(20, 26))
    assert "Quill" not in str(caught[0].message)


def test_note_is_not_saved(tmp_path):
    with pytest.warns(SkpathWarning, match="row 3"):
        model = NaiveBayesClassifier(min_tumors=1).fit(
            ["ductal", "ductal ca", "lobular", "other"], ["8500", "8500", "8520", "see Quill"]
        )
    save(model, tmp_path / "model.skpath")
    assert model.classes_.tolist() == ["8500", "8520"]
    assert b"Quill" not in (tmp_path / "model.skpath").read_bytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("convert", [pd.DataFrame, lambda rows: np.array(rows, dtype=object)])
def test_inner_estimators_keep_labels_that_are_rare_in_their_rows(convert):
    rows = [["8500", "1"]] * 26 + [["cytology only", "2"]] * 25
    tasks, indices = encode_labels(convert(rows), len(rows))
    assert encode_labels(tasks.decode_labels(indices[:27]), 27)[0].sizes == [2, 2]


@pytest.mark.parametrize("groups", [None, range(38)])
def test_repeated_note_is_missing_if_no_id_repeats(groups):
    with pytest.warns(SkpathWarning, match="fewer than 25 reports"):
        assert encode(["8500"] * 30 + ["see Quill"] * 8, "histology", groups)[30:] == [None] * 8


def test_undefined_subsite_is_missing():
    with pytest.warns(SkpathWarning, match="row 2: the code is no ICD-O-3 topography"):
        assert encode(["C50.9", "C18", "C507"], "subsite") == ["C50.9", "C18", None]
