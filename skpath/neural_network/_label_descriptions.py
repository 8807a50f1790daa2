"""The training signal that comes from the codes themselves: their hierarchy and their names."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch

from skpath._text import Tokens
from skpath._utils import check_choice
from skpath._validation import MISSING, Tasks
from skpath.exceptions import InputError
from skpath.icdo import CodeBook, Hierarchy, build_hierarchy, infer_task_kind
from skpath.nn import HierarchyLoss, ReportNetwork


def resolve_hierarchy(name: Any, tasks: Tasks, code_book: CodeBook | None) -> Hierarchy | None:
    """Resolve the `hierarchy` parameter for `tasks`."""
    check_choice("hierarchy", name, ("auto", "base", "seer", None))
    classes = [task.tolist() for task in tasks.classes]
    hierarchy = build_hierarchy(classes, "seer" if name == "seer" else "base", code_book)
    if hierarchy is None and name in ("base", "seer"):
        raise InputError(
            f"{{parameter}}={name!r} needs a task whose labels are ICD-O-3 codes, such as C50.9 or "
            '8500, and y has none. Use "auto" or None.',
            parameter="hierarchy",
        )
    return None if name is None else hierarchy


def build_hierarchy_loss(
    hierarchy: Hierarchy, descriptions: Tokens, network: ReportNetwork
) -> HierarchyLoss:
    """Build the loss module of `hierarchy`, whose nodes have the tokenized `descriptions`."""
    return HierarchyLoss(
        torch.tensor(hierarchy.links),
        [torch.tensor(nodes) for nodes in hierarchy.node_of_class],
        torch.tensor(hierarchy.task_nodes),
        torch.tensor(descriptions.offsets),
        network.word_embeddings.embedding_dim,
        network.head.in_features,
    )


@dataclass(frozen=True)
class CodeNames:
    """The code book's names of the training codes, as short reports labeled in one task each."""

    texts: list[str]
    labels: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def from_code_book(cls, tasks: Tasks, code_book: CodeBook | None, max_count: int) -> Self:
        """Collect up to `max_count` names of each code."""
        texts, labels, weights = [], [], []
        for task, classes in enumerate(tasks.classes):
            if code_book is None or infer_task_kind(classes.tolist()) is None:
                continue
            for index, label in enumerate(classes.tolist()):
                names = code_book.names(label)[:max_count]
                row = np.where(np.arange(len(tasks.names)) == task, index, MISSING)
                texts += names
                labels += [row] * len(names)
                weights += [1 / len(names) for _ in names]
        return cls(texts, np.array(labels), np.array(weights) / (sum(weights) or 1))

    @cached_property
    def code_count(self) -> int:
        return len(np.unique(self.labels, axis=0))

    def sample_indices(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Sample `count` names with replacement, uniformly over the codes."""
        return rng.choice(len(self.probabilities), count, p=self.probabilities)
