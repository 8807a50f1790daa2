"""What `write_review_page` writes; no browser is needed."""

import json
import re

import pandas as pd
import pytest

from skpath import AutoCoder, Pipeline, SVMClassifier, datasets, write_review_page
from skpath._review.choices import describe_tasks
from skpath._validation import MAX_CHARACTERS, MAX_REPORTS
from skpath.exceptions import InputError
from skpath.registry import TumorLinker
from tests._review.conftest import BOOK
from tests.triage_tables import make_frame, make_triage


def read_payload(path):
    html = path.read_text(encoding="utf-8")
    return json.loads(re.search(r'application/json">(.*?)</script>', html)[1])


def list_rows(path, flag):
    return [report["row"] for report in read_payload(path)["reports"] if report[flag]]


def test_policy_allows_only_own_script_and_style(write_page):
    html = write_page(make_frame(1), make_triage([0])).read_text(encoding="utf-8")
    policy = re.search(r'Content-Security-Policy" content="(.*?)"', html)[1]
    assert policy.startswith("default-src 'none'; script-src 'sha256-")
    assert "unsafe" not in policy


def test_queue_has_doubts_and_conflicts_but_no_screened_out_reports(write_page):
    frame = make_frame(8, tumor_id=list("ABCDEFGG"))
    frame.loc[2, "link_reason"], frame.loc[3, "read_error"] = "other side", "truncated"
    triage = make_triage([1, 0] + [1] * 6, subsite=["C50.9"] * 7 + ["C50.4"], histology=8500)
    triage["reportable"] = ["yes", "no", "yes", "no", "review", "yes", "yes", "yes"]
    path = write_page(frame, triage)
    assert list_rows(path, "isQueued") == [2, 3, 4, 6, 7]
    assert not re.search("report [015]", path.read_text(encoding="utf-8"))


def test_audit_sample_is_reproducible_fraction_of_accepted_reports(write_page):
    frame, triage = make_frame(510), make_triage([0] * 10 + [1] * 500)
    samples = [
        list_rows(write_page(frame, triage, audit_fraction=0.02, random_state=seed), "isAudit")
        for seed in (None, None, 1)
    ]
    assert [len(sample) for sample in samples] == [10] * 3
    assert samples[0] == samples[1] != samples[2]
    assert min(map(min, samples)) >= 10


def test_audit_samples_small_batches_at_same_rate(write_page):
    frame, triage = make_frame(2), make_triage([1, 1])
    pages = (write_page(frame, triage, audit_fraction=0.25, random_state=n) for n in range(12))
    assert {len(list_rows(path, "isAudit")) for path in pages} == {0, 1}


def test_runners_up_keep_labels_that_look_like_display_strings(write_page):
    classes = {"label": ["a", "b (0.10); c", 7.0]}
    path = write_page(make_frame(1), make_triage([0], label="a"), classes)
    others = read_payload(path)["reports"][0]["codes"][0]["others"]
    assert [label for label, _ in others] == ["b (0.10); c", "7"]


def test_only_readable_reports_of_queued_tumors_are_explained(write_page):
    texts = ["accepted", "x" * (MAX_CHARACTERS + 1), "context", "unsure"]
    texts += ["crowd"] * (MAX_REPORTS + 1)
    frame = pd.DataFrame({"text": texts, "tumor_id": list("ABBC") + ["D"] * (MAX_REPORTS + 1)})
    triage = make_triage(frame["text"].isin(["accepted", "context"]))
    path = write_page(frame, triage, spans=[(1, "subsite", "C50.9", 1, 0, 6, 1.0)])
    assert read_payload(path)["reports"][2]["codes"][0]["spans"] == [[3, 0, 6, 1.0]]


@pytest.mark.parametrize(
    ("classes", "expected", "absent"),
    [
        (["C509", "not cancer"], {"C18.7": "C187", "not cancer": "not cancer"}, ["C50", "C50.7"]),
        (["C50"], {"C18": "C18"}, ["C50.9"]),
        (["8500"], {"8520": "8520", "8500/3": "8500", "8500/2": "8500/2"}, ["8599"]),
        (["M-8500/3"], {"8520/3": "M-8520/3", "8500/2": "M-8500/2"}, ["8500"]),
        (["85003"], {"8500/2": "85002"}, []),
        (["81400/3"], {"81400/2": "81400/2"}, ["8500/3"]),
    ],
)
def test_choices_take_training_spelling(classes, expected, absent):
    (task,) = describe_tasks(["label"], [classes], BOOK)
    labels = {choice.code: choice.label for choice in task["choices"]}
    assert expected.items() <= labels.items()
    assert not labels.keys() & absent


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"keep": ["ward"]}, "keep names 'ward', which is not a column"),
        ({"keep": ["subsite"]}, "as does a column of the export"),
        ({"audit_fraction": 2}, "audit_fraction must be"),
        ({"target_accuracy": 0.9}, "no effect on a given triage"),
    ],
)
def test_write_raises_for_invalid_parameters(write_page, tmp_path, parameters, message):
    with pytest.raises(InputError, match=message):
        write_page(make_frame(1, subsite="C50.9"), make_triage([0]), **parameters)
    assert not list(tmp_path.iterdir())


def test_write_raises_for_model_without_triage(tmp_path):
    with pytest.raises(InputError, match="must be a fitted AutoCoder; got SVMClassifier"):
        write_review_page(SVMClassifier(), ["text"], tmp_path / "page.html")


def test_linker_of_coder_groups_reports_without_tumor_ids(tmp_path):
    past = datasets.make_registry(60, random_state=0)
    pipeline = Pipeline([("link", TumorLinker()), ("classify", SVMClassifier())])
    coder = AutoCoder(pipeline, 0.5, random_state=0)
    coder.fit(past, past[["subsite"]])
    texts = ["Colon: adenocarcinoma", "Skin: melanoma", "Liver: metastatic adenocarcinoma"]
    new = pd.DataFrame({"text": texts, "patient_id": "P"})
    write_review_page(coder, new, tmp_path / "page.html", audit_fraction=1)
    reports = sorted(read_payload(tmp_path / "page.html")["reports"], key=lambda r: r["row"])
    expected = coder.estimator_[0].transform(new)["tumor_id"].tolist()
    assert [report["cells"]["tumor_id"] for report in reports] == expected
