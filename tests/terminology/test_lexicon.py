import pytest

from skpath import load, save
from skpath.exceptions import InputError
from skpath.terminology import Lexicon, TermMatcher, load_lexicon

GERMAN = """
[histologies]
"8140/3" = ["Adenokarzinom"]
[cues]
negation_before = ["kein"]
[sections]
history = ["Anamnese"]
diagnosis = ["Diagnose"]
[words]
ending = ["s", "e"]
"""
REPORTS = ["Anamnese: Adenokarzinom. Diagnose: kein Nachweis eines Adenokarzinoms.", "Melanoma"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_lexicon_replaces_or_extends_english(tmp_path, encoding):
    path = tmp_path / "german.toml"
    path.write_text(GERMAN, encoding=encoding, newline="\r\n")
    save(TermMatcher(lexicon=load_lexicon(path)).fit(), tmp_path / "model")
    assertions = load(tmp_path / "model").find_mentions(REPORTS)["assertion"].tolist()
    assert assertions == ["historical", "negated"]
    extended = TermMatcher(lexicon=load_lexicon(path, include_english=True)).fit()
    assert extended.find_mentions(REPORTS)["assertion"].tolist() == [*assertions, "affirmed"]


def test_empty_lexicon_finds_nothing():
    summary = TermMatcher(lexicon=Lexicon()).fit().summarize_reports(["Carcinoma."])
    assert summary["diagnosis"].tolist() == ["none"]


def test_terms_are_found_in_text_without_spaces():
    lexicon = Lexicon(histologies={"8140/3": ["腺癌"]}, cues={"negation_before": ["未见"]})
    mentions = TermMatcher(lexicon=lexicon).fit().find_mentions(["结肠腺癌。切缘未见腺癌。"])
    assert mentions[["start", "assertion"]].to_numpy().tolist() == [[2, "affirmed"], [9, "negated"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[cues", "not a UTF-8 TOML file"),
        (b"# \xe9", "not a UTF-8 TOML file"),
        (b"", "is empty"),
        (b"[cue]", "has the table 'cue'"),
        (b"cues = 1", "must be a table"),
        (b"[cues]\nnegation = ['kein']", "has the key 'negation'"),
        (b"[cues]\nnegation_before = 'kein'", "must be a list of strings"),
        (b"[histologies]\n8140 = ['a']", "with its behavior"),
        (b"[sites]\nC50 = ['a']", "a subsite"),
    ],
)
def test_invalid_file_raises_with_the_cause(tmp_path, content, message):
    (tmp_path / "lexicon.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_lexicon(tmp_path / "lexicon.toml")
