"""Select the reports of the review page: the queue, the audit sample and their context."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from skpath._validation import Reports, check_reports
from skpath.registry import TriageState, get_cells


@dataclass(frozen=True, repr=False)
class Selection:
    """The reports that a registrar is asked about.

    Attributes
    ----------
    state : TriageState
    reports : Reports
    batch_digest : str
        Identifies the reports and tasks, as the key of the decisions in the browser's storage.
    is_earlier, is_audit : ndarray of bool, of shape (n_reports,)
    is_conflicting : ndarray of bool, of shape (n_reports, n_tasks)
        Whether the code is accepted, and differs from another accepted code of the tumor.
    """

    state: TriageState
    reports: Reports
    batch_digest: str
    is_earlier: np.ndarray
    is_audit: np.ndarray
    is_conflicting: np.ndarray

    @property
    def is_queued(self) -> np.ndarray:
        return self.state.needs_review | self.is_audit | self.is_conflicting.any(axis=1)

    def list_rows(self) -> np.ndarray:
        """Return the rows of each patient with a queued report, by patient, tumor and date."""
        patients, tumors = self.reports.patients, self.reports.tumors
        order = np.lexsort((self.reports.dates, tumors, patients))
        return order[np.isin(patients[order], patients[self.is_queued])]


def select_reports(
    state: TriageState,
    columns: list[str],
    is_earlier: np.ndarray,
    audit_fraction: float,
    random_state: int | np.random.RandomState | None,
) -> Selection:
    """Draw the audit sample and find conflicts. `columns` are the columns that identify a batch."""
    reports = check_reports(state.frame, limits=False)
    digest = hashlib.sha256(repr([str(task) for task in state.tasks]).encode())
    for name in columns:
        for cell in reports.texts if name == "text" else get_cells(state.frame, name):
            digest.update(cell.encode(errors="surrogatepass") + b"\0")
    seed = int.from_bytes(digest.digest()[-4:])
    rng = check_random_state(seed if random_state is None else random_state)
    is_audit = np.zeros(len(reports), dtype=bool)
    for is_automatic in (~state.needs_review & ~state.is_screened_out, state.is_screened_out):
        rows = np.flatnonzero(is_automatic & ~is_earlier)
        # Stochastic rounding gives each report the same probability, whatever the batch's size.
        sample_size = int(audit_fraction * len(rows) + rng.uniform())
        is_audit[rng.permutation(rows)[:sample_size]] = True
    conflicts = _find_conflicts(state, reports.tumors)
    return Selection(state, reports, digest.hexdigest()[:32], is_earlier, is_audit, conflicts)


def _find_conflicts(state: TriageState, tumors: np.ndarray) -> np.ndarray:
    """Find the disagreements that no other decision on the page would resolve."""
    is_accepted = ~state.is_required & ~state.is_screened_out[:, None] & (state.codes != "")
    codes = pd.DataFrame(state.codes).where(is_accepted)
    code_counts = codes.groupby(tumors).transform("nunique").to_numpy()
    is_reviewed = pd.DataFrame(state.is_required).groupby(tumors).transform("any").to_numpy(bool)
    return is_accepted & (code_counts > 1) & ~is_reviewed
