import re

import skpath
from tests._cli.helpers import TASKS, make_small_coder


def parse_rows(out):
    lines = out.partition("\n\n")[0].splitlines()[1:]
    return {task: cells for task, *cells in (re.split("  +", line) for line in lines)}


def test_scores_match_triage_in_any_spelling(cli, coder, new, small_chunks):
    y_true = new.assign(histology=new["histology"].mask(new.index < 20))
    y_true.assign(subsite=new["subsite"].str.replace(".", "").str.lower()).to_csv("a.csv")
    rows, triage = parse_rows(cli("evaluate model a.csv").out), coder.triage(new)
    is_known, is_correct = y_true[TASKS].notna(), y_true[TASKS] == triage[TASKS]
    masks = {task: (is_known[task], is_correct[task], triage[f"{task}_auto"]) for task in TASKS}
    masks["whole report"] = is_known.all(axis=1), is_correct.all(axis=1), triage["auto"]
    for task, (known, correct, accepted) in masks.items():
        fractions = accepted[known].mean(), correct[known & accepted].mean(), correct[known].mean()
        assert rows[task][:4] == [str(known.sum()), *(f"{value:.1%}" for value in fractions)]


def test_absent_task_is_not_scored(cli, new):
    new.drop(columns="subsite").to_csv("a.csv", index=False)
    result = cli("evaluate model a.csv")
    assert "no codes for ['subsite']" in result.err
    assert list(parse_rows(result.out)) == ["histology"]


def test_status_is_3_below_target(cli, new):
    new.assign(subsite="C80.9").to_csv("a.csv", index=False)
    out = cli("evaluate model a.csv", status=3).out
    assert "Significantly below the target: subsite" in out


def test_one_bare_histology_does_not_drop_behavior(cli, past, new):
    coder = skpath.AutoCoder(make_small_coder(), 0.5, confidence=0.5, random_state=0)
    skpath.save(coder.fit(past[:200], past[["histology"]][:200] + "/3"), "model")
    histologies = (new["histology"] + "/2").mask(new.index == 0, "9999")
    new.assign(histology=histologies).to_csv("a.csv", index=False)
    assert parse_rows(cli("evaluate model a.csv", status=3).out)["histology"][3] == "0.0%"
