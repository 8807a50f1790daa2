from itertools import combinations

import numpy as np
import pytest

from skpath.datasets import make_code_book, make_registry
from skpath.icdo import CodeBook
from skpath.icdo._hierarchy import build_hierarchy

BOOK = CodeBook(
    terms={"C34": ["lung"], "8070/3": ["squamous carcinoma"]},
    site_groups=[
        {"subsites": ["C34.1", "C34.3"], "histologies": ["8070/3", "8140/3"]},
        {"subsites": ["C18.7", "C19.9"], "histologies": ["8140/3"]},
    ],
)


def get_edges(hierarchy):
    links, nodes = hierarchy.links, hierarchy.nodes
    assert (links == links.T).all()
    assert links.diagonal().all()
    return {f"{nodes[i]}-{nodes[j]}" for i, j in np.argwhere(np.triu(links, 1))}


def test_base_links_codes_to_their_parents():
    classes = [["c341", "C34.3", "not cancer"], [8075, "8070/2", "8070/3"], ["1", "2"], ["C34"]]
    hierarchy = build_hierarchy(classes, "base", BOOK)
    assert hierarchy.nodes == ["807", "8070", "8075", "C34", "C34.1", "C34.3"]
    assert hierarchy.descriptions == ["", "squamous carcinoma", "", "lung", "", ""]
    assert get_edges(hierarchy) == {"807-8070", "807-8075", "C34-C34.1", "C34-C34.3"}
    assert [task.tolist() for task in hierarchy.node_of_class] == [
        [4, 5, -1],
        [2, 1, 1],
        [-1, -1],
        [3],
    ]
    assert [np.flatnonzero(row).tolist() for row in hierarchy.task_nodes] == [
        [3, 4, 5],
        [0, 1, 2],
        [],
        [3],
    ]


def test_seer_links_site_groups_and_falls_back_for_unlisted_codes():
    classes = [["C34.1", "C34.3", "C18.7", "C19.9", "C50.9"], ["8075", "8140", "9140"]]
    assert get_edges(build_hierarchy(classes, "seer", BOOK)) == {
        *("C34.1-C34.3", "807-C34.1", "807-C34.3", "814-C34.1", "814-C34.3"),
        *("C18.7-C19.9", "814-C18.7", "814-C19.9"),
        *("807-8075", "814-8140", "914-9140", "C50-C50.9"),
    }


def test_seer_links_site_like_its_subsites():
    hierarchy = build_hierarchy([["C34"], ["C34.1"], ["8070"]], "seer", BOOK)
    assert get_edges(hierarchy) == {"C34-C34.1", "807-C34", "807-C34.1", "807-8070"}


def test_seer_matches_reference_implementation():
    book, registry = make_code_book(), make_registry(200, random_state=0)
    subsites, histologies = (registry[task].dropna().unique() for task in ("subsite", "histology"))
    expected = {f"{code[:3]}-{code}" for code in histologies}
    expected |= {f"{a}-{b}" for a, b in combinations(sorted(subsites), 2) if a[:3] == b[:3]}
    for subsite in subsites:
        for group in {code[:3] for code in histologies}:
            if any(book.lists_pair(subsite, f"{group}{digit}") for digit in range(10)):
                expected.add(f"{group}-{subsite}")
    assert get_edges(build_hierarchy([subsites, histologies], "seer", book)) == expected


def test_code_of_other_kind_is_excluded():
    hierarchy = build_hierarchy([["C34.1", "C50.9", "8070"]], "base", None)
    assert hierarchy.node_of_class[0].tolist() == [1, 3, -1]
    assert hierarchy.descriptions == [""] * 4


def test_hierarchy_is_none_without_codes():
    assert build_hierarchy([["left", "right"], [1, 2, 9]], "base", None) is None


@pytest.mark.parametrize("book", [None, CodeBook(terms=BOOK.terms), "tables.csv"])
def test_seer_raises_without_validation_list(book):
    with pytest.raises(ValueError, match=r"fetch_code_book.*load_code_book"):
        build_hierarchy([["C34.1"]], "seer", book)
