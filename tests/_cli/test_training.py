import re
from pathlib import Path

import pandas as pd
import pytest

import skpath
from skpath import datasets, icdo
from skpath._meta import iter_classifiers
from skpath.registry import get_linker
from tests._cli.helpers import (
    SECRET,
    TASKS,
    make_raising,
    make_small_coder,
    read_csv,
    write_code_book,
    write_export,
)

make_coder = skpath.make_coder


@pytest.fixture
def fit_calls(monkeypatch):
    """The arguments of each `AutoCoder.fit`."""
    calls, fit = [], skpath.AutoCoder.fit

    def record_fit(coder, X, y):
        calls.append((coder.get_params(), X, y))
        return fit(coder, X, y)

    monkeypatch.setattr(skpath.AutoCoder, "fit", record_fit)
    return calls


def test_default_model_trains_and_codes(cli, monkeypatch, past, fit_calls):
    def make_brief_coder(*arguments):
        model = make_coder(*arguments)
        sizes = {"max_epochs": 1, "embedding_dim": 8, "n_filters": 4}
        keys = {name: name.rpartition("__")[2] for name in model.get_params()}
        return model.set_params(**{name: sizes[key] for name, key in keys.items() if key in sizes})

    monkeypatch.setitem(vars(skpath), "make_coder", make_brief_coder)
    write_code_book("book.csv")
    past.head(40).to_csv("few.csv", index=False)
    out = cli("train few.csv -o model --online --device cpu --code-book book.csv").out
    assert "Context: attention, online" in out
    parameters = fit_calls[0][0]
    assert {value for name, value in parameters.items() if name.endswith("device")} == {"cpu"}
    assert {value for name, value in parameters.items() if name.endswith("online")} == {True}
    parts = iter_classifiers(skpath.load("model"))
    assert {part.get_params().get("device") for part in parts} == {"auto", None}
    assert "Coded 40 reports" in cli("code model few.csv -o a.csv --review a.html --device cpu").out


def test_only_columns_of_codes_are_learned(cli, past):
    frame = past.head(100).rename(columns={"subsite": "primarySite", "text": "Report"})
    names = [f"{SECRET} {row}" for row in range(100)]
    frame.assign(name=SECRET, site="St Mary", laterality=None, grade=names).to_csv("a.csv")
    result = cli("train a.csv -o new --column Report=text")
    model = skpath.load("new")
    assert model.tasks_.names == TASKS
    assert get_linker(model) is not None
    assert "Inputs:  text (Report), tumor_id, date" in result.out
    assert "Task:    subsite (primarySite)" in result.out
    assert (
        "name, site, laterality, grade; site holds no ICD-O-3 codes; laterality is empty; "
        "grade has 100 different values"
    ) in result.out
    assert re.search(r"whole report +alone +0.0% +- +too few", result.out)
    assert re.search(r"validation list +no: ", result.out)
    assert re.search(r"Warning: Too few .* --target-accuracy", result.err)
    assert SECRET not in result.out + result.err


def test_options_reach_the_model(cli, monkeypatch, past):
    calls = []

    def record_call(*arguments):
        calls.append(arguments)
        return make_small_coder(*arguments)

    monkeypatch.setitem(vars(skpath), "make_coder", record_call)
    monkeypatch.setattr(icdo, "fetch_code_book", make_raising(AssertionError("not requested")))
    past.head(100).assign(Urgent=["yes", "no"] * 50).to_csv("a.csv", index=False)
    Path("sites.csv").write_text("code,name\nC50.9,Breast\n")
    Path("types.csv").write_text("code,name\n8500,Duct carcinoma\n")
    cli(
        "train a.csv -o new --task urgent --task subsite --context none --seed 5 --confidence 0.7 "
        "--target-accuracy 0.8 --calibration-size 0.3 --code-book sites.csv --code-book types.csv"
    )
    model = skpath.load("new")
    assert model.tasks_.names == ["Urgent", "subsite"]
    assert (model.target_accuracy, model.confidence, model.calibration_size) == (0.8, 0.7, 0.3)
    assert list(map(model.code_book.name, ["C50.9", "8500"])) == ["Breast", "Duct carcinoma"]
    assert (calls, model.random_state) == ([(model.code_book, None, 5)], 5)

    monkeypatch.setattr(icdo, "fetch_code_book", datasets.make_code_book)
    cli("train past.csv -o new --context gru --fetch-code-book")
    assert calls[-1] == (datasets.make_code_book(), "gru", 0)


def test_context_requires_tumors_with_several_reports(cli, past):
    past.drop_duplicates("tumor_id").head(40).to_csv("single.csv", index=False)
    result = cli("train single.csv -o new --online")
    assert "Context: none" in result.out
    assert "--online has no effect" in result.err
    assert "several reports" in cli("train single.csv -o new --context gru", status=1).err


def test_spellings_merge_and_behavior_is_kept(cli, past):
    labels = {
        "histology": ["8500/3", "8500/3", "8500/2", "85003", "NULL"],
        "laterality": ["Left", "Left", "LEFT", "left ", "1"],
    }
    pd.concat([pd.DataFrame(labels)] * 8).assign(text=past["text"][:40].array).to_csv("a.csv")
    cli("train a.csv -o new")
    assert [sorted(classes) for classes in skpath.load("new").classes_] == [
        ["1", "Left"],
        ["8500/2", "8500/3"],
    ]


def test_text_columns_encoding_and_unreadable_files(cli, past, fit_calls):
    Path("reports").mkdir()
    frame = past.head(40).rename(columns={"text": "Dx"}).assign(Note="przełyk")
    frame.to_csv("reports/b.csv", index=False, encoding="cp1250")
    Path("reports/a.pdf").write_text(SECRET)
    err = cli("train reports -o new --column Dx=text --column Note=text --encoding cp1250").err
    assert "1 unreadable file(s) or report(s) are left out: row 0." in err
    expected = "Dx: " + frame["Dx"] + "\n\nNote: przełyk"
    assert fit_calls[0][1]["text"].tolist() == expected.tolist()


def test_reviews_correct_labels_once_and_train_the_screen(cli, past, new, fit_calls):
    frame = past.head(100).rename(columns={"text": "Report", "subsite": "primarySite"})
    frame.to_csv("a.csv", index=False, date_format="%d/%m/%Y")
    added = new.head(6).assign(tumor_id=[f"N{row}" for row in range(6)])
    reviewed = pd.concat([past.head(1), added.head(3)])
    Path("exports").mkdir()
    write_export("exports/a.csv", reviewed, "2024-02-01T00:00:00Z", subsite="C80.9")
    write_export("exports/b.csv", reviewed, "2024-01-01T00:00:00Z", subsite="C76.0")
    write_export("c.csv", added.tail(3), subsite=None, histology=None, reportable="no", source="B")
    command = "train a.csv --column Report=text --date-format %d/%m/%Y --reviewed exports"
    command += " --context none -o"
    assert "with 7 reports from review" in cli(command, "new", "--reviewed", "c.csv").out
    _, X, y = fit_calls[0]
    assert len(y) == 106
    assert y.index[y["subsite"] == "C80.9"].tolist() == [0, 100, 101, 102]
    assert "C76.0" not in set(y["subsite"])
    assert X.index[X["reportable"] == "no"].tolist() == [103, 104, 105]
    assert X.index[X["source"] == "B"].tolist() == [103, 104, 105]
    assert skpath.load("new").screen_ is not None
    assert "would replace" in cli(command, "exports/a.csv", status=1).err
    err = cli("train past.csv --reviewed exports/a.csv exports/b.csv -o new", status=1).err
    assert "its own --reviewed" in err


def test_first_day_model_accepts_nothing_and_learns_from_reviews(cli, feed):
    write_code_book("book.csv")
    feed.drop(columns="tumor_id").to_csv("feed.csv", index=False)
    assert "accepts no code" in cli("train --code-book book.csv -o first").out
    assert "0 are accepted whole" in cli("code first feed.csv -o a.csv --review a.html").out
    write_export("reviewed.csv", feed.dropna(subset=TASKS))
    out = cli("train --code-book book.csv --reviewed reviewed.csv -o second").out
    assert "corrected by the reviews" in out
    cli("code second feed.csv -o b.csv")
    first, second = (read_csv(name) for name in ("a.csv", "b.csv"))
    assert set(first["subsite_auto"]) == set(second["subsite_auto"]) == {"False"}
    counts = [(codes[TASKS] == feed[TASKS]).sum(axis=None).sum() for codes in (first, second)]
    assert 0 < counts[0] < counts[1]
