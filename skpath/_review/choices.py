"""List the codes that a registrar can enter for each task, spelled as the training labels are."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from skpath.icdo import (
    ITEM_CODE_NAMES,
    ITEM_CODES_BY_WORD,
    TOPOGRAPHY_CODES,
    Code,
    CodeBook,
    infer_item,
    infer_task_kind,
    parse_code,
    spell_like,
    standardize_label,
)

type Origin = Literal["training", "book", "implied", "unverified"]
type Labels = dict[str, str]  # The training label of each standard spelling.

_MORPHOLOGY_RANGE = range(8000, 10000)


class Choice(NamedTuple):
    """A code that the page accepts.

    Attributes
    ----------
    code : str
        The standard spelling, which the registrar types or selects.
    label : str
        What is exported.
    origin : {"training", "book", "implied", "unverified"}
        The first two are listed as matches, and the others only if typed in full. An unverified
        code needs a confirmation.
    behavior : str
        The label that a histology with a behavior digit gives to the task of behavior, or "".
    names : list of str
    """

    code: str
    label: str
    origin: Origin
    behavior: str
    names: list[str]


def describe_tasks(
    tasks: list[str], classes: list[list[str]], book: CodeBook | None
) -> list[dict[str, object]]:
    """Return the name, kind, choices and aliases of each task, given its training labels."""
    book = book or CodeBook()
    training = [
        {standardize_label(label, task) or label: label for label in labels}
        for task, labels in zip(tasks, classes, strict=True)
    ]
    kinds = list(map(_infer_kind, tasks, training, strict=True))
    behaviors = training[kinds.index("behavior")] if "behavior" in kinds else None
    descriptions: list[dict[str, object]] = []
    for task, kind, labels in zip(tasks, kinds, training, strict=True):
        if kind == "subsite":
            choices = list(_iter_sites(labels, book))
        elif kind == "histology":
            choices = list(_iter_histologies(labels, behaviors, book))
        else:
            choices = [
                Choice(code, labels.get(code, code), _get_origin(code, labels), "", [name])
                for code, name in ITEM_CODE_NAMES.get(kind or "", {}).items()
            ]
        codes = {choice.code for choice in choices}
        choices += [
            Choice(code, label, "training", "", book.names(code))
            for code, label in labels.items()
            if code not in codes
        ]
        aliases = ITEM_CODES_BY_WORD.get(kind or "", {})
        descriptions.append({"name": task, "kind": kind, "choices": choices, "aliases": aliases})
    return descriptions


def _infer_kind(task: str, labels: Labels) -> str | None:
    item = infer_item(task)
    if item and 2 * sum(code in ITEM_CODE_NAMES[item] for code in labels) >= len(labels):
        return item
    return infer_task_kind(labels)


def _get_origin(code: str, labels: Labels) -> Origin:
    return "training" if code in labels else "book"


def _iter_sites(labels: Labels, book: CodeBook) -> Iterator[Choice]:
    """Yield every topography code at the levels (site, subsite) that the task has."""
    examples = {len(code): label for code, label in labels.items() if code in TOPOGRAPHY_CODES}
    for code in sorted(TOPOGRAPHY_CODES):
        if len(code) in examples:
            label = labels.get(code) or spell_like(Code("subsite", code), examples[len(code)])
            yield Choice(code, label, _get_origin(code, labels), "", book.names(code))


def _iter_histologies(labels: Labels, behaviors: Labels | None, book: CodeBook) -> Iterator[Choice]:
    """Yield each morphology with each behavior. `behaviors` is None without a task of behavior."""
    codes = [code for code in map(parse_code, labels) if code and code.kind == "histology"]
    is_icdo4 = any(code.is_icdo4 for code in codes)
    bare_example = next((labels[code.format()] for code in codes if not code.behavior), None)
    full_example = next((labels[code.format()] for code in codes if code.behavior), "")
    trained = {code.text for code in codes}
    named = {
        code.text
        for code in map(parse_code, book.terms)
        if code and code.kind == "histology" and code.is_icdo4 == is_icdo4
    }
    possible = named if named or is_icdo4 else set(map(str, _MORPHOLOGY_RANGE))
    for text in sorted(trained | possible):
        is_verified = text in trained or text in named
        is_unnamed = text in trained and text not in named
        bare_label = bare_example and (
            labels.get(text) or spell_like(Code("histology", text), bare_example)
        )
        if bare_label:
            # A name implies a behavior, so beside a task of behavior only "8500/3" is listed.
            origin = _get_origin(text, labels) if behaviors is None else "implied"
            yield Choice(
                text, bare_label, origin if is_verified else "unverified", "", book.names(text)
            )
        for digit in ITEM_CODE_NAMES["behavior"]:
            code = f"{text}/{digit}"
            names = book.names(code) if text in named else []
            # Without a task of behavior, a bare label stands for /3 and no other behavior.
            is_bare = bool(bare_label) and (behaviors is not None or digit == "3")
            label = (
                labels.get(code)
                or (is_bare and bare_label)
                or spell_like(Code("histology", text, digit), full_example)
            )
            if is_bare and behaviors is None:
                origin = "implied" if is_verified else "unverified"
            elif code in labels or (text in labels and digit == "3"):
                origin = "training"
            else:
                origin = "book" if names else "implied" if is_unnamed else "unverified"
            behavior = "" if behaviors is None else behaviors.get(digit, digit)
            yield Choice(code, label, origin, behavior, names)
