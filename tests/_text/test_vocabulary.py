"""Which words and n-grams a model may keep, and `ReportVectorizer` against `TfidfVectorizer`."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from skpath import ReportCleaner, ReportVectorizer, datasets
from skpath._text import ngrams, tokenizer
from skpath._text.vocabulary import UNKNOWN_ID, encode_texts, learn_vocabulary
from skpath._validation import check_reports

REGISTRY = datasets.make_registry(120, random_state=0)[["text", "tumor_id"]]
OTHERS = [f"lung wedge {letter}" for letter in "abcdefgh"]
VARIED = ["Ada Quill , lung", "Ada Quill , wedge", "Ada Quill , lung wedge"]


def is_name_learned(texts, **ids):
    """Return whether the name in `texts` is kept as a word, and in an n-gram."""
    X = pd.DataFrame({"text": [*texts, *OTHERS]})
    X = X.assign(**{name: [*values, *"stuvwxyz"] for name, values in ids.items()})
    as_word = "quill" in learn_vocabulary(check_reports(X), 3).vocabulary
    assert ("ada quill" in ReportVectorizer().fit(X).vocabulary_) == as_word
    return as_word


def test_word_requires_three_tumors():
    assert is_name_learned(VARIED, tumor_id="ABC")
    assert not is_name_learned(VARIED, tumor_id="ABA")
    assert not is_name_learned(["Ada Quill " * 50, *VARIED], tumor_id="AAAA")


def test_frequency_counts_patients_when_known():
    assert is_name_learned(VARIED, tumor_id="111", patient_id="PQR")
    assert not is_name_learned(VARIED, tumor_id="123", patient_id="PPP")


def test_rows_without_ids_count_separately():
    assert is_name_learned(VARIED)
    assert is_name_learned(VARIED, tumor_id=[None, "", None])
    assert not is_name_learned(VARIED[:2])


@pytest.mark.parametrize("ids", [{}, {"tumor_id": "ABC"}])
def test_identical_texts_count_once(ids):
    assert not is_name_learned(["Ada Quill, lung", "Ada Quill, lung", "ADA QUILL ,\r\nlung"], **ids)


def test_report_with_many_ids_counts_once():
    copies = pd.DataFrame({"text": "Ada Quill", "tumor_id": range(2 * len(REGISTRY))})
    assert "quill" not in ReportVectorizer().fit(pd.concat([REGISTRY, copies])).vocabulary_


def test_repetitive_corpus_counts_copies_with_distinct_ids():
    texts = ["breast core", "lung wedge"] * 5
    assert "lung wedge" in ReportVectorizer().fit(texts, groups=range(10)).vocabulary_
    with pytest.warns(UserWarning, match="No word is used by min_tumors=3"):
        vectorizer = ReportVectorizer().fit(texts)
    assert vectorizer.vocabulary_ == {}
    assert vectorizer.transform(texts).nnz == 0


def test_name_of_common_words_is_no_ngram():
    texts = [f"{color} mass {letter}" for color in ("rose", "brown") for letter in "abc"]
    texts += ["rose brown a", "rose brown b", "rose brown c"]
    vocabulary = ReportVectorizer().fit(texts, groups=[*"ABCDEF", *"GGG"]).vocabulary_
    assert {"rose", "brown", "rose mass"} <= vocabulary.keys()
    assert "rose brown" not in vocabulary


def test_encode_texts_maps_other_words_to_unknown():
    vocabulary = learn_vocabulary(check_reports(OTHERS), 3).vocabulary
    ids, offsets = encode_texts(["wedge of lung", ""], vocabulary)
    assert ids.tolist() == [vocabulary["wedge"], UNKNOWN_ID, vocabulary["lung"]]
    assert offsets.tolist() == [0, 3, 3]


def make_reference_vectorizer(**params):
    return TfidfVectorizer(tokenizer=str.split, token_pattern=None, sublinear_tf=True, **params)


@pytest.mark.parametrize("ngram_range", [(1, 1), (1, 2), (2, 3), (3, 3)])
@pytest.mark.parametrize("min_tumors", [1, 3])
def test_vectorizer_equals_tfidf_vectorizer(ngram_range, min_tumors, monkeypatch):
    monkeypatch.setattr(tokenizer, "_CHUNK_CHARACTERS", 20_000)
    monkeypatch.setattr(ngrams, "_CHUNK_TOKENS", 3_000)
    cleaned = pd.Series(ReportCleaner().transform(REGISTRY["text"]))
    distinct = ~cleaned.str.replace("\n", " ").duplicated()
    raw, cleaned = [*REGISTRY["text"][distinct], ""], [*cleaned[distinct], ""]
    model = ReportVectorizer(ngram_range=ngram_range, min_tumors=min_tumors)
    reference = make_reference_vectorizer(ngram_range=ngram_range, min_df=min_tumors)
    assert abs(model.fit_transform(raw[:200]) - reference.fit_transform(cleaned[:200])).max() < 1e-6
    assert abs(model.transform(raw[200:]) - reference.transform(cleaned[200:])).max() < 1e-6
    assert model.get_feature_names_out().tolist() == reference.get_feature_names_out().tolist()
    assert model.vocabulary_ == reference.vocabulary_


def test_max_features_keeps_highest_document_frequencies():
    texts = ["a a a a a b c", "a b c d", "c d e", "c b f"]
    vectorizer = ReportVectorizer(ngram_range=(1, 1), min_tumors=1, max_features=2).fit(texts)
    assert list(vectorizer.vocabulary_) == ["b", "c"]


def test_sampled_corpus_selects_subset_of_ngrams(monkeypatch):
    full = ReportVectorizer().fit(REGISTRY).vocabulary_
    monkeypatch.setattr(ngrams, "_MAX_SAMPLE_TOKENS", 5_000)
    sampled = ReportVectorizer().fit(REGISTRY).vocabulary_
    assert set() < sampled.keys() < full.keys()


@pytest.mark.parametrize("pair", [("B-cell", "T-cell"), ("grade 2", "grade 3"), ("ER+", "ER-")])
def test_single_character_tokens_change_features(pair):
    first, second = ReportVectorizer(min_tumors=1).fit_transform(pair).toarray()
    assert not np.allclose(first, second)


@pytest.mark.parametrize(
    "params",
    [
        *({"ngram_range": value} for value in [(2, 1), (1, 4), 2, "12", (1, 2.5), (1, (2, 3))]),
        {"min_tumors": 0},
        {"max_features": None},
    ],
    ids=str,
)
def test_fit_raises_for_invalid_parameter(params):
    with pytest.raises(ValueError, match=f"{next(iter(params))} must be"):
        ReportVectorizer(**params).fit(OTHERS)


HEADERS = [
    "Patient: QUILL ZELDA MRN: X4471902 ",
    "Patient Name : Quill, Zelda\nMedical record #: 4471902\n",
    "<tr><td>Name:</td><td>Zelda Quill</td></tr>",
    "QUILL, ZELDA X4471902 S21-{accession}\n",
]


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("ids", [None, [""] * 3, ["S1", "S2", "S3"]], ids=str)
def test_name_in_reports_without_patient_ids_is_not_learned(header, ids):
    texts = [
        f"{header.format(accession=500_000 + row)}{text}\nAda Quill was informed."
        for row, text in enumerate(REGISTRY["text"][:3])
    ]
    X = pd.concat([pd.DataFrame({"text": texts, "tumor_id": ids}), REGISTRY])
    for reports in (X, X["text"], ReportCleaner().transform(X["text"])):
        vocabulary = " ".join(ReportVectorizer().fit(reports).vocabulary_)
        assert not re.search("quill|zelda|4471902", vocabulary)


def test_name_of_common_words_is_no_ngram_without_ids():
    texts = [f"{color} mass {letter}" for color in ("rose", "brown") for letter in "abc"]
    texts += [f"Patient: Rose Brown\n{letter}" for letter in "abc"]
    vocabulary = ReportVectorizer().fit(texts).vocabulary_
    assert {"rose", "brown"} <= vocabulary.keys()
    assert "rose brown" not in vocabulary


@pytest.mark.parametrize("field", ["Patient: {name} Lee", "Specimen name:"])
def test_diagnosis_after_a_label_is_learned(field):
    texts = [f"{field.format(name=name)} pilomatrixoma {name}" for name in ("Ann", "Bo", "Cy")]
    assert "pilomatrixoma" in ReportVectorizer().fit([*texts, *OTHERS]).vocabulary_


@pytest.mark.parametrize(
    "sentence",
    [
        "Discussed with Mrs. Quill",
        "Sent for Mr Abe Quill",
        "SEEN WITH MRS. QUILL",
        "Ada B. Quill is a 54-year-old woman",
        "From Ada Quill, an 80 year old",
        "The patient, Ada Quill, had a",
        'Labeled with the patient\'s name "Quill, Ada"',
    ],
)
def test_name_in_running_text_counts_once(sentence):
    texts = [f"{sentence} {ending}" for ending in ("lung", "wedge", "lung wedge")]
    vocabulary = learn_vocabulary(check_reports([*texts, *OTHERS]), 3).vocabulary
    assert "quill" not in vocabulary
    assert "lung" in vocabulary
