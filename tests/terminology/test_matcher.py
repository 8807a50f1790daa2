import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skpath.datasets import make_registry
from skpath.exceptions import InputError
from skpath.icdo import CodeBook
from skpath.terminology import TermMatcher


def find_histologies(matcher, text):
    mentions = matcher.find_mentions([text]).query("kind == 'histology'")
    return [(row.code, text[row.start : row.end]) for row in mentions.itertuples()]


@pytest.mark.parametrize(
    ("wording", "code"),
    [
        ("Carcinoma, squamous cell", "8070/3"),
        ("carcinoma, moderately differentiated, squamous", "8070/3"),
        ("SCC", "8070/3"),
        ("DCIS", "8500/2"),
        ("duct carcinoma in-situ", "8500/2"),
        ("non-small cell carcinoma", "8046/3"),
        ("adeno-carcinoma", "8140/3"),
        ("adenocar-\ncinoma", "8140/3"),
        ("adeno\u00adcarcinoma", "8140/3"),
        ("SMALL CELL. CARCINOMA", "8041/3"),
        ("renal cell. carcinoma", "8312/3"),
        ("adenocarcin0ma", "8140/3"),
        ("oarcinoma", "8010/3"),
        ("SEROUSPAPILLARY CARCINOMA", "8441/3"),
        ("Wilms' tumours", "8960/3"),
        ("Sézary syndrome", "9701/3"),
        ("porocarcinoma", "8010/3"),
        ("small&nbsp;cell <b>carcinoma", "8041/3"),
    ],
)
def test_wording_is_found_with_its_code_and_span(matcher, wording, code):
    assert find_histologies(matcher, f"Résultat 😀: {wording}. Margins clear.") == [(code, wording)]


@pytest.mark.parametrize(
    "text",
    [
        "Subdural hematoma and sarcoid granuloma.",
        "Pre-malignant, non-malignant pseudolymphoma.",
        "Riverside Cancer Center.",
        "It measures 5 cml from the margin.",
    ],
)
def test_similar_words_are_not_terms(matcher, text):
    assert find_histologies(matcher, text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Adenocarcinoma and tubular adenoma", ["8140/3", "8211/0"]),
        ("Urothelial carcinoma with squamous differentiation", ["8120/3"]),
        ("Invasive ductal carcinoma and lobular carcinoma in situ", ["8500/3", "8520/2"]),
        ("In situ and invasive ductal carcinoma", ["8500/3"]),
        ("Urothelial carcinoma, high grade, non-invasive", ["8120/2"]),
        ("Metastatic adenocarcinoma", ["8140/3"]),
    ],
)
def test_modifiers_apply_to_their_own_term(matcher, text, expected):
    assert [code for code, _ in find_histologies(matcher, text)] == expected


def test_part_of_an_organ_needs_the_organ(matcher):
    mentions = matcher.find_mentions(["Stomach, body.", "Pancreas, body.", "Foreign body."])
    assert mentions.groupby("row")["code"].agg(list).to_dict() == {
        0: ["C16.9", "C16.2"],
        1: ["C25.9", "C25.1"],
    }


def test_code_book_adds_names_but_no_ambiguous_abbreviation():
    code_book = CodeBook({"8983/3": ["Zorbic tumor, NOS"], "9826/3": ["B-ALL"]})
    text = "Tumor of zorbic type. B. All margins are clear."
    assert find_histologies(TermMatcher(code_book).fit(), text) == [("8983/3", "Tumor of zorbic")]


def test_describe_mentions_keeps_nested_terms_with_features(matcher):
    text = "Diagnosis: Left kidney: papillary renal cell carcinoma."
    mentions = matcher.describe_mentions([text]).query("kind == 'histology'")
    (outer,) = mentions[~mentions["nested"]].itertuples()
    assert (outer.code, outer.word_count, outer.section) == ("8260/3", 4, "diagnosis")
    assert (outer.site, outer.side, outer.role) == ("C64", "left", "primary")
    nested = mentions[mentions["nested"]]
    assert {"8312/3", "8010/3"} <= set(nested["code"])
    assert (nested["rarity"] < outer.rarity).all()


def test_mentions_do_not_depend_on_other_reports_or_chunks(matcher, monkeypatch):
    words = "no of non- carcinoma in situ history: ductal absent metastatic lung, left: ? . \n"
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(words.split(" "), rng.integers(9))) for _ in range(60)]
    texts += make_registry(3, random_state=0)["text"].tolist()
    together = matcher.describe_mentions(texts)
    monkeypatch.setattr("skpath._text.tokenizer._CHUNK_CHARACTERS", 1)
    pd.testing.assert_frame_equal(matcher.describe_mentions(texts), together)


@pytest.mark.parametrize("texts", [[], [""], ["...", "\ud800"]])
def test_texts_without_words_have_no_mentions(matcher, texts):
    mentions = matcher.find_mentions(np.array(texts, dtype=object))
    assert list(mentions) == ["row", "kind", "code", "start", "end", "assertion", "score"]
    assert mentions.empty
    assert matcher.summarize_reports(texts)["diagnosis"].tolist() == ["none"] * len(texts)


def test_long_report_is_read_to_its_end(matcher):
    text = "No carcinoma. " * 70_000 + "Seminoma."
    last = matcher.find_mentions([text]).iloc[-1]
    assert (last["code"], last["assertion"], last["end"]) == ("9061/3", "affirmed", len(text) - 1)


def test_pickle_holds_no_index_and_clone_is_unfitted(matcher):
    matcher.find_mentions(["carcinoma"])
    assert len(pickle.dumps(matcher)) < 500
    with pytest.raises(NotFittedError):
        clone(matcher).find_mentions(["carcinoma"])


@pytest.mark.parametrize("parameter", ["code_book", "lexicon"])
def test_fit_raises_for_a_path_as_parameter(parameter):
    with pytest.raises(InputError, match=f"load_{parameter}") as caught:
        TermMatcher(**{parameter: "table.csv"}).fit()
    assert caught.value.parameter == parameter


def test_import_does_not_load_torch():
    code = "import sys, skpath.terminology; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
