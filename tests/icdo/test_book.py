import copy
import dataclasses
import json

import pytest

from skpath.icdo import CodeBook, load_code_book
from skpath.icdo._terms import strip_notes


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("c341", "Lung, top"),
        ("C34", "AIRWAYS"),
        ("C18", "Large bowel"),
        ("C19", None),
        ("C61.9", "PROSTATE"),
        (8070.0, "Flat cancer"),
        ("M-8070/2", "Flat cancer in situ"),
        ("8070/1", None),
        ("8077", "Severe change"),
        (8140, "Gland ca."),
        (807, "FLAT TYPES"),
        ("9999", None),
        ("not cancer", None),
        (None, None),
    ],
)
def test_name_returns_preferred_term(book, label, name):
    assert book.name(label) == name


def test_names_are_of_one_behavior_and_best_first(book):
    best = ["Flat cancer", "Scaly cancer", "Flat ca.", "Old flat name", "Moved name"]
    book.names(8070).clear()
    assert book.names(8070) == [*best, "Cancer, flat"]


@pytest.mark.parametrize(
    "note",
    [
        "(C50._)",
        "(C50. _, C06.9) [2021+]",
        "(C56.9 [F], C62._[M])",
        "[OF BREAST} (C50._)",
        "C50._)",
        "(C42.1) PRE-2010 ONLY. FOR 2010+ USE CODE 9811/3.]",
        "(see also M-9670/3)",
        "(except of bone)",
        "([obs]- see 8000/3)",
        "{see Growth (malignant)}",
    ],
)
def test_strip_notes_keeps_name(note):
    name = "Growth (malignant) with t(9;22)(q34;q11), C19MC-altered"
    assert strip_notes(f"{name} {note}") == name


@pytest.mark.parametrize(
    ("subsite", "histology", "listed"),
    [
        ("c341", 8070, True),
        ("C34", "8070/2", True),
        ("C34.1", "8070/0", False),
        ("C34.2", 8070, False),
        ("C34.1", 8140, False),
        ("C50.9", 9999, False),
        ("C34.1", "not cancer", None),
        (None, 8070, None),
        (8070, "C34.1", None),
    ],
)
def test_lists_pair(book, subsite, histology, listed):
    assert book.lists_pair(subsite, histology) is listed


def test_lists_pair_returns_none_without_list(paths):
    assert load_code_book(*paths[1:]).lists_pair("C34.1", 8070) is None


def test_book_is_serializable_and_comparable(book, paths):
    assert CodeBook(**json.loads(json.dumps(dataclasses.asdict(book)))) == book
    assert load_code_book(*reversed(paths)) == book != load_code_book(paths[0])
    assert copy.deepcopy(book) is book
    assert len(repr(book)) < 60


@pytest.mark.parametrize(
    ("subsite", "histology", "behavior", "expected"),
    [
        ("C34.1", 8070, 2, True),
        ("C34.1", 8070, "In situ", True),
        ("C34.1", 8070, 0, False),
        ("C34.1", 8070, None, True),
        ("C34.1", "8070/3", 2, False),
        ("C43.5", 8070, 3, False),
        ("C34.1", "80700/3", 3, None),
    ],
)
def test_lists_triple(book, subsite, histology, behavior, expected):
    assert book.lists_triple(subsite, histology, behavior) is expected
