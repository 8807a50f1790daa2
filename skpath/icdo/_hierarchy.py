"""Link the codes of a training set to their relatives, as in Rios et al. 2021."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np

from skpath._utils import check_choice
from skpath.exceptions import InputError
from skpath.icdo._book import CodeBook, contains_topography
from skpath.icdo._codes import Code, infer_task_kind, parse_code

_CODE_BOOK_HINT = (
    "Pass code_book=icdo.fetch_code_book(), or code_book=icdo.load_code_book(path) with your copy "
    "of the SEER Site/Histology Validation List."
)


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A graph over the codes of all tasks, and their parents.

    Parameters
    ----------
    nodes : list of str
        The nodes in their standard spellings, sorted. Tasks share them.
    descriptions : list of str
        Each node's name in the code book, or "".
    links : ndarray of bool, shape (n_nodes, n_nodes)
        Symmetric, with a true diagonal.
    node_of_class : list of ndarray of int
        Per task, the node of each class; -1 where the class is no code of the task's kind.
    task_nodes : ndarray of bool, shape (n_tasks, n_nodes)
        Each task's codes and their parents: the nodes to mask when its label is missing.
    """

    nodes: list[str]
    descriptions: list[str]
    links: np.ndarray
    node_of_class: list[np.ndarray]
    task_nodes: np.ndarray


def build_hierarchy(
    classes: Sequence[Sequence[Any]], kind: Literal["base", "seer"], code_book: CodeBook | None
) -> Hierarchy | None:
    """Build the graph over the classes of each task; None when no task has codes.

    "base" links a subsite to its site (C34.1, C34) and a histology to its group (8075, 807).
    "seer" links the subsites of a site group to each other and to its histology groups instead of
    to their site. There a site stands for its subsites, and an unlisted subsite keeps its site.
    """
    site_groups = _get_site_groups(kind, code_book)
    tasks = [_parse_task_codes(labels) for labels in classes]
    parents = {code.text: _get_parent(code, site_groups) for task in tasks for code in task if code}
    if not parents:
        return None
    nodes = sorted({*parents, *parents.values()})
    node_indices = {node: index for index, node in enumerate(nodes)}

    links = np.eye(len(nodes), dtype=bool)
    for a, b in [*parents.items(), *_iter_seer_links(nodes, site_groups)]:
        links[node_indices[a], node_indices[b]] = links[node_indices[b], node_indices[a]] = True

    task_nodes = np.zeros((len(tasks), len(nodes)), dtype=bool)
    for row, task in zip(task_nodes, tasks, strict=True):
        for code in filter(None, task):
            row[[node_indices[code.text], node_indices[parents[code.text]]]] = True

    return Hierarchy(
        nodes=nodes,
        descriptions=[_get_description(node, code_book) for node in nodes],
        links=links,
        node_of_class=[
            np.array([node_indices[code.text] if code else -1 for code in task], dtype=np.int64)
            for task in tasks
        ],
        task_nodes=task_nodes,
    )


def _get_site_groups(kind: str, code_book: CodeBook | None) -> list[dict[str, list[str]]]:
    check_choice("hierarchy", kind, ("base", "seer"))
    if not isinstance(code_book, CodeBook | None):
        raise InputError(
            f"{{parameter}} must be a CodeBook or None; got {type(code_book).__name__}. "
            f"{_CODE_BOOK_HINT}",
            parameter="code_book",
        )
    if kind == "base":
        return []
    if code_book is None or not code_book.site_groups:
        raise InputError(
            f'hierarchy="seer" needs a code book with a validation list. {_CODE_BOOK_HINT} '
            'hierarchy="base" needs none.',
            parameter="code_book",
        )
    return code_book.site_groups


def _get_description(node: str, code_book: CodeBook | None) -> str:
    # Without a slash, the five digits of an ICD-O-4 node would parse as ICD-O-3 with a behavior.
    label = f"{node}/3" if len(node) == 5 and node[0] != "C" else node
    return (code_book.name(label) if code_book else None) or ""


def _parse_task_codes(labels: Sequence[Any]) -> list[Code | None]:
    kind = infer_task_kind(labels)
    return [code if code and code.kind == kind else None for code in map(parse_code, labels)]


def _get_parent(code: Code, site_groups: list[dict[str, list[str]]]) -> str:
    """Return the parent node of `code`, or `code` itself if a site group replaces its site."""
    listed = any(contains_topography(group, code.text) for group in site_groups)
    return code.text if listed else code.parent


def _iter_seer_links(
    nodes: list[str], site_groups: list[dict[str, list[str]]]
) -> Iterator[tuple[str, str]]:
    for group in site_groups:
        topographies = [node for node in nodes if contains_topography(group, node)]
        histology_groups = {histology[:3] for histology in group["histologies"]} & set(nodes)
        yield from product(topographies, [*topographies, *histology_groups])
