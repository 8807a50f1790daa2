"""The tokenizer and the cleaner, against a reference implementation."""

import re

import numpy as np
import pandas as pd
import pytest
from anyascii import anyascii
from hypothesis import given, settings
from hypothesis import strategies as st

from skpath import ReportCleaner, SVMClassifier, explain
from skpath._text import tokenizer
from skpath._text.tokenizer import find_token_spans, tokenize

TOKEN = re.compile(
    r"""(?P<abbreviation>dr|am|pm)\.+
    | (?P<decimal>\d+\.\d+)
    | (?P<subsite>c\d\d)(?=\.\d)
    | (?P<prefix>[a-z\d]*[a-z])(?=\d+\.\d)
    | (?P<word>[a-z\d]+)
    | (?P<mark>[!-~])(?P=mark)*
    | (?P<han>癌)
    | (?P<line>\n)""",
    re.VERBOSE,
)
IDENTIFIER = re.compile(r" *[^\0- 癌]*\d[^\0- 癌]*")
LABELS = [[word, "id"] for word in ("registry", "patient", "tumor", "document")]


def transliterate(text):
    return "癌".join(anyascii(part).lower() for part in text.split("癌"))


def tokenize_reference(text):
    """Return the tokens of a text without markup, with a "\\n" between lines."""
    text = re.sub("[\r\v\f\x85\u2028\u2029]", "\n", text)
    text, position, tokens = transliterate(text).replace("\t", " "), 0, []
    while match := TOKEN.search(text, position):
        token, position = match[match.lastgroup], match.end()
        if token in ":#" and tokens[-2:] in LABELS:
            del tokens[-2:]
            position = (IDENTIFIER.match(text, position) or match).end()
        elif match["decimal"]:
            tokens.append("floattoken")
        elif token.isdigit() and int(token) > 100:
            tokens.append("largeinttoken")
        elif token != "\n" or tokens[-1:] not in ([], ["\n"]):
            tokens.append(token)
    return tokens[:-1] if tokens[-1:] == ["\n"] else tokens


def get_tokens(text, lines=False):
    return next(iter(tokenize([text], lines)))


def clean(text):
    return ReportCleaner().transform([text])[0]


PIECES = [
    *["Dr", "am", "pm", "c", "C50", "x", "id", "Patient ID", "tumor id", "floattoken", "é", "ß"],
    *["0", "7", "100", "101", "2.5", ".", ".", ":", "#", "+", "-", ">", "½", "≥", "…", "癌"],
    *[" ", " ", "\t", "\n", "\r\n", "\r", "\u2028", "\xa0", "\u200b", "\u0301", "\0", "\x7f"],
]
MARKUP = ["<", "<p>", "</p>", "<a b='c'>", "<patientid>", "</patientid>", "<![CDATA[", "]]>", "‹"]
ESCAPES = ["&lt;", "&amp;", "&eacute;", "&", ";", "\\", "\\.br\\", "<!--", "-->"]


def build_text_strategy(pieces):
    return st.lists(st.sampled_from(pieces) | st.characters(max_codepoint=0x2E7F), max_size=25).map(
        "".join
    )


seeded_settings = settings(derandomize=True, deadline=None, database=None, max_examples=300)


@seeded_settings
@given(
    st.lists(build_text_strategy(PIECES).filter(lambda text: "<" not in anyascii(text)), max_size=4)
)
def test_tokenize_equals_reference(reports):
    expected = [tokenize_reference(report) for report in reports]
    assert list(tokenize(reports, lines=True)) == expected
    assert list(tokenize(reports)) == [
        [word for word in report if word != "\n"] for report in expected
    ]


def test_tokenize_equals_reference_on_real_reports(shared):
    reports = pd.read_parquet(shared / "data/tcga.parquet", columns=["text"])["text"][::40]
    reports = [report.replace("<", " ") for report in reports]
    assert list(tokenize(reports, lines=True)) == [tokenize_reference(report) for report in reports]


@seeded_settings
@given(build_text_strategy(PIECES + MARKUP + ESCAPES))
def test_cleaner_preserves_tokens(text):
    assert get_tokens(clean(text), lines=True) == get_tokens(text, lines=True)
    assert clean(clean(text)) == clean(text)


@seeded_settings
@given(build_text_strategy(PIECES + MARKUP))
def test_spans_are_sorted_and_match_tokens(text):
    starts, ends = find_token_spans(text)
    assert (np.diff(starts) >= 0).all()
    for token, start, end in zip(get_tokens(text), starts, ends, strict=True):
        assert 0 <= start < end <= len(text)
        span = text[start:end]
        if span.isascii():
            assert get_tokens(span) == [token]
        else:  # one character may be several tokens, as ½ is
            assert token in transliterate(span) or token in ("floattoken", "largeinttoken")


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("Patient ID: 12-345 Lung", "lung"),
        ("Tumor ID: pending", "pending"),
        ("<PatientID>Ann 7</PatientID><Text a='b'>Lung</Text>", "lung"),
        ("<?xml version='1.0'?><a><![CDATA[Lung]]></a>", "lung"),
        ("left<br/>lung<i>x</i>", "left\nlung x"),
        ("<5 mm and >2 cm", "< 5 mm and > 2 cm"),
        ("margin <one mm, tumor >two cm", "margin < one mm , tumor > two cm"),
        ("a\tb\rc\nd\r\ne\n\n\nf\n", "a b\nc\nd\ne\nf"),
        ("Dr. Lee, 9 am. Exam.", "dr lee , 9 am exam ."),
        ("2.5x3.0 cm", "floattoken x floattoken cm"),
        ("100, 101, 0099, " + "9" * 30, "100 , largeinttoken , 0099 , largeinttoken"),
        ("C50.9 CD20 pT1a", "c50 . 9 cd20 pt1a"),
        ("Sjögren ≥ 5 µm", "sjogren > = 5 um"),
        ("ER+++ ---- PR-", "er + - pr -"),
        ("\ud800 \0", ""),
    ],
)
def test_cleaner_applies_preprocessing_steps(text, cleaned):
    assert clean(text) == cleaned


def test_spans_index_original_text():
    text = "<p>Größe:\r\n2.5 cm</p>"
    assert [text[a:b] for a, b in zip(*find_token_spans(text), strict=True)] == [
        *("Größe", ":", "2.5", "cm")
    ]


def test_word_ids_survive_hash_table_growth():
    words = [f"w{number}" for number in range(20_000)]
    result = tokenize([" ".join(words), " ".join(reversed(words))])
    assert list(result) == [words, words[::-1]]
    assert len(result.words) == len(set(result.words))


@pytest.mark.parametrize(
    "piece",
    [
        "<a ",
        "<a b='",
        "<![cdata[",
        "<patientid>",
        "patient id:",
        "1.",
        "<!--",
        "<style>",
        "&a",
        "\\X00",
    ],
)
def test_tokenize_reads_long_unclosed_markup(piece):
    text = piece * (500_000 // len(piece)) + " melanoma"
    assert get_tokens(text)[-1] == "melanoma"


def test_cleaner_keeps_other_columns_across_chunks(monkeypatch):
    monkeypatch.setattr(tokenizer, "_CHUNK_CHARACTERS", 300)
    frame = pd.DataFrame({"note": [1, 2, 3], "text": ["A.", "", "B-cell"]}, index=[5, 5, 0])
    expected = frame.assign(text=["a .", "", "b - cell"])
    pd.testing.assert_frame_equal(ReportCleaner().transform(frame), expected)
    assert ReportCleaner().transform(frame["text"]) == expected["text"].tolist()
    assert frame["text"].tolist() == ["A.", "", "B-cell"]


HTML = """<!DOCTYPE html PUBLIC "-//W3C//DTD HTML 4.01//EN"><html><head>
<style type="text/css">p > b { color: #333; }</style><script>if (a<b) { run(); }</script></head>
<!-- generated <b>today</b> --><body><table><tr><td nowrap style="font:&quot;Arial&quot;">
Sj&ouml;gren&nbsp;&amp; H&E; margin &lt;1&#160;mm</td></tr></table><a href=/a/b>ER&#x2B;</a>"""


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (HTML, "Sjögren & H&E; margin <1 mm\nER+"),
        ("&lt;p&gt; &amp;lt; &#0; &#xD800;", "< p > & lt ; \ufffd \ufffd"),
        (r"left\X0D\lung\.br\\H\H\T\E\N\ \X0D0A\caf\XC3A9\\.in+4\x", "left\nlung\nH&E\ncafé x"),
        (r"C:\Temp\new", r"C : \ Temp \ new"),
        ("左乳腺癌，2级。ｶﾞﾝです", "左 乳 腺 癌 , 2 级 . ガ ン で す"),
    ],
    ids=["html", "escaped markup", "hl7", "path", "unspaced"],
)
def test_encoded_text_has_tokens_of_plain_text(text, plain):
    assert get_tokens(text, lines=True) == get_tokens(plain, lines=True)


def test_spans_cover_escapes_and_unspaced_characters():
    text = r"é<b>caf&eacute;</b>&nbsp;腺癌\.br\ER&#43; 𠀀ｶﾞ"
    spans = [text[start:end] for start, end in zip(*find_token_spans(text), strict=True)]
    assert spans == ["é", "caf&eacute;", "腺", "癌", "ER", "&#43;", "𠀀", "ｶﾞ"]


def test_chinese_reports_are_classified_and_explained():
    rng = np.random.default_rng(0)
    diagnoses = {"C16.9": "胃腺癌", "C22.0": "肝细胞癌", "C34.9": "肺鳞癌"}
    sites = rng.choice(list(diagnoses), 60)
    fillers = ["".join(rng.choice(list("送检组织灰白质中切面可见"), 8)) for _ in sites]
    texts = [f"{a}{diagnoses[site]}{a[::-1]}。" for a, site in zip(fillers, sites, strict=True)]
    model = SVMClassifier().fit(texts[:40], sites[:40])
    assert model.score(texts[40:], sites[40:]) == 1
    span = explain(model, texts[-1:]).iloc[0]
    assert diagnoses[sites[-1]][:2] in texts[-1][span["start"] : span["end"]]
