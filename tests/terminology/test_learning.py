import pickle

import pandas as pd
import pytest

from skpath import load, save
from skpath.exceptions import InputError, SkpathWarning
from skpath.terminology import TermMatcher


def fit_matcher(examples):
    """Fit on (text, wording, code) triples."""
    spans = [
        (row, text.index(wording), text.index(wording) + len(wording), code)
        for row, (text, wording, code) in enumerate(examples)
    ]
    mentions = pd.DataFrame(spans, columns=["row", "start", "end", "code"])
    return TermMatcher().fit([text for text, _, _ in examples], mentions)


def test_learned_wording_has_assertions_and_survives_saving(tmp_path):
    matcher = fit_matcher([("Surname 4471902: zorbic growth.", "zorbic growth", 85003)])
    save(matcher, tmp_path / "model")
    mentions = load(tmp_path / "model").find_mentions(["No growth of zorbic type."])
    assert mentions[["code", "assertion"]].to_numpy().tolist() == [["8500/3", "negated"]]
    stored = (tmp_path / "model").read_bytes().lower() + pickle.dumps(matcher).lower()
    assert b"surname" not in stored
    assert b"4471902" not in stored


def test_score_ranks_the_codes_of_a_wording_by_precision():
    matcher = fit_matcher([("zorb", "zorb", "8140/3")] * 4 + [("zorb", "zorb", "8500/3")])
    scores = matcher.find_mentions(["A zorb."]).set_index("code")["score"]
    assert scores.to_dict() == pytest.approx({"8140/3": 4.4 / 6, "8500/3": 1.4 / 6}, abs=1e-3)


def test_learned_suffix_extends_to_other_histologies(tmp_path):
    examples = [
        (f"{prefix}{name}", f"{prefix}{name}", f"{code}/{suffix}")
        for name, code in (("melanoma", 8720), ("adenocarcinoma", 8140), ("thymoma", 8580))
        for prefix, suffix in (("", "3"), ("disseminated ", "6"))
    ]
    save(fit_matcher(examples * 5), tmp_path / "model")
    mentions = load(tmp_path / "model").find_mentions(["seminoma", "disseminated seminoma"])
    plain, disseminated = mentions.loc[mentions["code"] == "9061/6", "score"]
    assert disseminated > 2 * plain


def test_span_with_an_identifier_is_not_learned():
    with pytest.warns(SkpathWarning, match="row 0") as caught:
        matcher = fit_matcher([("zorb X4471902", "zorb X4471902", "8140/3")])
    assert "4471902" not in str(caught[0].message) + str(matcher.terms_)


@pytest.mark.parametrize(
    ("column", "value"),
    [("row", 1), ("row", -1), ("start", None), ("start", 0.5), ("end", 5), ("code", "Surname")],
)
def test_fit_raises_for_an_invalid_mention(column, value):
    mention = {"row": 0, "start": 0, "end": 4, "code": "8140/3"}
    with pytest.raises(InputError) as caught:
        TermMatcher().fit(["zorb"], pd.DataFrame([mention, mention | {column: value}]))
    assert (caught.value.column, caught.value.rows.tolist()) == (column, [1])
    assert "Surname" not in str(caught.value)


def test_fit_raises_for_mentions_without_the_columns():
    with pytest.raises(InputError, match="frame with the columns"):
        TermMatcher().fit(["zorb"], ["8140/3"])


def test_no_mentions_teach_nothing():
    mentions = pd.DataFrame(columns=["row", "start", "end", "code"])
    assert TermMatcher().fit(["carcinoma"], mentions).terms_ == {}
