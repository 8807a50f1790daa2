"""Read cases with a fitted encoder, and with the layers over it if there are any."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.special import log_softmax

from skpath._backend import StoredModule
from skpath._meta import predict_subestimator
from skpath._utils import compute_segment_ids
from skpath._validation import Reports, Tasks, apply_in_chunks, check_reports, iter_tumor_chunks
from skpath.context._pooling import compute_case_mean, iter_joined_cases
from skpath.context._training import apply_layers

Outputs = tuple[list[np.ndarray], np.ndarray]
"""Each task's log-probabilities, and the embeddings."""


@dataclass(frozen=True, repr=False)
class CaseReader:
    """Reads a case as one text if it `joins`, else by its `layers`, else by the mean."""

    encoder: Any
    tasks: Tasks
    joins: bool
    layers: list[StoredModule]
    online: bool
    device: torch.device

    def read_reports(self, reports: Reports) -> Outputs:
        """Read each report with its case."""
        rows, offsets = reports.group_by_tumor()
        read = self._read_joined if self.joins else self._read_cases
        return _concatenate_outputs([read(reports.take(rows), offsets)], np.argsort(rows))

    def compute_features(self, reports: Reports, embed: bool) -> np.ndarray:
        """Return embeddings or log-probabilities, as float16: they can take gigabytes."""

        def compute_chunk(chunk: Reports) -> list[np.ndarray]:
            log_proba, embeddings = self._encode(chunk)
            return [(embeddings if embed else np.hstack(log_proba)).astype(np.float16)]

        return apply_in_chunks(compute_chunk, reports)[0]

    def compute_case_maxima(self, reports: Reports) -> np.ndarray:
        """Return each tumor's elementwise maximum embedding, computed in chunks."""
        width = self.compute_features(reports.take(np.arange(1)), embed=True).shape[1]
        result = np.empty((reports.tumors.max() + 1, width), np.float16)
        for rows in iter_tumor_chunks(reports.tumors):
            chunk = reports.take(rows)
            order, offsets = chunk.group_by_tumor()
            tumors = reports.tumors[rows[order[offsets[:-1]]]]
            embeddings = self.compute_features(chunk, embed=True)[order]
            result[tumors] = np.maximum.reduceat(embeddings, offsets[:-1])
        return result

    def _encode(self, reports: Reports) -> Outputs:
        """Encode single reports. Without embeddings, the log-probabilities are used."""
        log_proba, embeddings = predict_subestimator(self.encoder, reports, self.tasks)
        return log_proba, np.hstack(log_proba) if embeddings is None else embeddings

    def _read_joined(self, reports: Reports, offsets: np.ndarray) -> Outputs:
        rows = np.arange(len(reports))
        ends, source = (
            (rows, rows) if self.online else (offsets[1:] - 1, compute_segment_ids(offsets))
        )
        frames = iter_joined_cases(reports.frame, rows, offsets, ends)
        return _concatenate_outputs(
            [self._encode(check_reports(frame)) for frame in frames], source
        )

    def _read_cases(self, reports: Reports, offsets: np.ndarray) -> Outputs:
        log_proba, embeddings = self._encode(reports)
        if self.layers:
            return apply_layers(self.layers, log_proba, embeddings, offsets, self.device)
        *means, states = (
            compute_case_mean(part, offsets, self.online) for part in (*log_proba, embeddings)
        )
        return [log_softmax(mean, axis=1) for mean in means], states


def _concatenate_outputs(outputs: Iterable[Outputs], rows: np.ndarray) -> Outputs:
    """Stack outputs, and take `rows` of the result."""
    columns = zip(*([*log_proba, states] for log_proba, states in outputs), strict=True)
    *log_proba, states = (np.concatenate(parts)[rows] for parts in columns)
    return log_proba, states
