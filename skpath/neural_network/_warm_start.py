"""Continue from a fitted network, with new words and new classes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch

from skpath._backend import StoredModule
from skpath._text import FIRST_WORD_ID, UNKNOWN_ID
from skpath._utils import compute_offsets
from skpath._validation import MISSING, Tasks, match_tasks, merge_classes
from skpath.exceptions import InputError
from skpath.nn import ReportNetwork


@dataclass(frozen=True, repr=False)
class WarmStart:
    """A previous fit, aligned with a new one.

    Attributes
    ----------
    tasks : Tasks
        The tasks of the new `y`, with the classes of both fits.
    new_indices : list of ndarray
        For each task, the index in `tasks` of each class of the new `y`.
    source_rows, target_rows : ndarray of int
        The previous network's output rows, and their indices in the new network.
    """

    network: StoredModule
    history: list[dict[str, float]]
    tasks: Tasks
    new_indices: list[np.ndarray]
    source_rows: np.ndarray
    target_rows: np.ndarray

    @classmethod
    def from_state(cls, previous: dict[str, Any], tasks: Tasks) -> Self:
        """Align the fitted attributes `previous` with the `tasks` of the new `y`."""
        old_tasks = previous["tasks_"]
        try:
            match_tasks(old_tasks, tasks)
            task_indices = match_tasks(tasks, old_tasks)
        except InputError:
            raise InputError(
                f"{{parameter}} needs the tasks of the previous fit, {old_tasks.names}; y has "
                f"{tasks.names}. Add some earlier reports for a task that the new ones lack.",
                parameter="warm_start",
            ) from None
        old_offsets = compute_offsets(np.array(old_tasks.sizes))
        merged: list[np.ndarray] = []
        new_indices, source_rows, target_rows = [], [], []
        for name, classes, index in zip(tasks.names, tasks.classes, task_indices, strict=True):
            union, (new, old) = merge_classes(name, classes, old_tasks.classes[index])
            new_indices.append(new)
            source_rows.append(old_offsets[index] + np.flatnonzero(old != MISSING))
            target_rows.append(sum(map(len, merged)) + old[old != MISSING])
            merged.append(union)
        rows = np.concatenate(source_rows), np.concatenate(target_rows)
        tasks = replace(tasks, classes=merged)
        return cls(previous["network_"], previous["history_"], tasks, new_indices, *rows)

    def align_labels(
        self, labels: np.ndarray, class_weights: list[np.ndarray]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Convert class indices and class weights of the new `y` to the classes of `tasks`."""
        columns, weights = [], [np.ones(size) for size in self.tasks.sizes]
        for task, indices in enumerate(self.new_indices):
            columns.append(np.append(indices, MISSING)[labels[:, task]])
            weights[task][indices] = class_weights[task]
        return np.stack(columns, axis=1), weights

    @torch.no_grad()
    def copy_weights(self, network: ReportNetwork) -> None:
        """Copy the encoder and the known classes' output rows into `network`."""
        weights = {key: torch.tensor(value) for key, value in self.network.weights.items()}
        encoder_weights = {
            key.removeprefix("encoder."): value
            for key, value in weights.items()
            if key.startswith("encoder.")
        }
        try:
            network.encoder.load_state_dict(encoder_weights)
            for name, parameter in network.head.named_parameters():
                parameter[self.target_rows] = weights[f"head.{name}"][self.source_rows]
        except RuntimeError as error:
            raise create_architecture_error() from error

    def extend_history(self, history: list[dict[str, float]]) -> list[dict[str, float]]:
        """Append `history` to the previous fit's, with consecutive epoch numbers."""
        shifted = [record | {"epoch": record["epoch"] + len(self.history)} for record in history]
        return [*self.history, *shifted]


def extend_word_vectors(previous: dict[str, Any], words: list[str]) -> np.ndarray:
    """Return the previous vectors of `words`. A new word starts from the unknown word's."""
    indices = [previous["vocabulary_"].get(word, UNKNOWN_ID) for word in words[FIRST_WORD_ID:]]
    return previous["network_"].weights["word_embeddings.weight"][[*range(FIRST_WORD_ID), *indices]]


def create_architecture_error() -> InputError:
    """Return the error for a warm start whose network differs in shape."""
    return InputError(
        "{parameter} needs the architecture of the previous fit, but a parameter that sets the "
        "network's shape has changed. Restore it, or set warm_start=False.",
        parameter="warm_start",
    )
