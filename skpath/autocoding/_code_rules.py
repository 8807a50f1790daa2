"""The review rules that depend only on the predicted codes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from skpath._validation import MISSING, Tasks
from skpath.autocoding import _reasons
from skpath.autocoding._task_codes import factorize_sites, find_tasks, infer_roles
from skpath.icdo import CodeBook, infer_task_kind, parse_code

_MAX_RELATIVE_LABEL_RATE = 0.1


@dataclass(frozen=True, repr=False)
class CodeRules:
    """What the rules on codes need from the fit.

    Attributes
    ----------
    unlabeled_classes : list of ndarray of int
        For each task, the classes that the estimator knows without a training label.
    rarely_labeled_mask : ndarray of bool, of shape (classes of the first subsite task, tasks)
        The tasks that are hardly ever labeled for the class's site.
    optional_tasks : list of int
        The tasks that do not apply to such a site. The others go to review there.
    validation_list : CodeBook
        A book without names.
    """

    unlabeled_classes: list[np.ndarray]
    rarely_labeled_mask: np.ndarray
    optional_tasks: list[int]
    validation_list: CodeBook

    @classmethod
    def from_labels(
        cls,
        tasks: Tasks,
        labels: np.ndarray,
        unlabeled_classes: list[np.ndarray],
        code_book: CodeBook | None,
    ) -> Self:
        """Record where `labels` are missing. No rule depends on a model's errors."""
        validation_list = CodeBook(site_groups=code_book.site_groups if code_book else [])
        required = find_tasks(infer_roles(tasks), "subsite", "histology", "behavior")
        optional = [task for task in range(len(tasks.names)) if task not in required]
        return cls(
            unlabeled_classes, _find_rarely_labeled(tasks, labels), optional, validation_list
        )

    def find_applicable(self, tasks: Tasks, class_indices: np.ndarray) -> np.ndarray:
        """Return a mask of the (reports, tasks) cells that apply to the predicted site."""
        is_optional = np.isin(np.arange(len(tasks.names)), self.optional_tasks)
        return ~(is_optional & self._get_rarely_labeled(tasks, class_indices))

    def iter_violations(
        self, tasks: Tasks, class_indices: np.ndarray
    ) -> Iterator[tuple[np.ndarray, str]]:
        """Yield a mask over `class_indices`, of shape (reports, tasks), with each rule's reason."""
        invalid_classes = [np.flatnonzero(find_non_codes(classes)) for classes in tasks.classes]
        for class_lists, reason in (
            (invalid_classes, _reasons.NOT_A_CODE),
            (self.unlabeled_classes, _reasons.UNLABELED_CODE),
        ):
            masks = list(map(np.isin, class_indices.T, class_lists, strict=True))
            yield np.column_stack(masks), reason
        yield self._get_rarely_labeled(tasks, class_indices), _reasons.RARELY_LABELED
        roles = infer_roles(tasks)
        for pair in product(find_tasks(roles, "subsite"), find_tasks(roles, "histology")):
            columns = [*pair, *find_tasks(roles, "behavior")[:1]]
            mask = np.zeros(class_indices.shape, dtype=bool)
            mask[:, columns] = self._find_unlisted(tasks, class_indices, columns)[:, None]
            yield mask, _reasons.UNLISTED_COMBINATION

    def _get_rarely_labeled(self, tasks: Tasks, class_indices: np.ndarray) -> np.ndarray:
        for task in find_tasks(infer_roles(tasks), "subsite"):
            return self.rarely_labeled_mask[class_indices[:, task]]
        return np.zeros(class_indices.shape, dtype=bool)

    def _find_unlisted(
        self, tasks: Tasks, class_indices: np.ndarray, columns: list[int]
    ) -> np.ndarray:
        """Look up the subsite, the histology and, if `columns` has a third task, the behavior."""
        combinations, inverse = np.unique(class_indices[:, columns], axis=0, return_inverse=True)
        labels = [tasks.classes[task][combinations[:, index]] for index, task in enumerate(columns)]
        book = self.validation_list
        is_listed = map(
            book.lists_triple if len(columns) == 3 else book.lists_pair, *labels, strict=True
        )
        return np.array([value is False for value in is_listed], dtype=bool)[inverse.ravel()]


def find_non_codes(classes: np.ndarray) -> np.ndarray:
    """Return a mask of the classes, such as "not cancer", that are no code in a task of codes."""
    kind = infer_task_kind(classes.tolist())
    return np.array([kind not in (None, code and code.kind) for code in map(parse_code, classes)])


def _find_rarely_labeled(tasks: Tasks, labels: np.ndarray) -> np.ndarray:
    """Compare each site's fraction of labeled reports with the label-weighted mean over sites.

    A task that is labeled in few reports, but uniformly, is thus not rare at any site.
    """
    site_task, sites = factorize_sites(tasks)
    if site_task is None:
        return np.zeros((0, labels.shape[1]), dtype=bool)
    rows = labels[labels[:, site_task] != MISSING]
    counts = np.zeros((sites.max() + 1, labels.shape[1]))
    np.add.at(counts, sites[rows[:, site_task]], rows != MISSING)
    report_counts = counts[:, [site_task]]
    rates = counts / np.maximum(report_counts, 1)
    mean_rates = (rates * counts).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    is_rare = (rates <= _MAX_RELATIVE_LABEL_RATE * mean_rates) & (rows == MISSING).any(axis=0)
    return (is_rare & (report_counts > 0))[sites]
