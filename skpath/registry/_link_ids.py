"""Generate tumor IDs that depend only on the reports, so that no counter has to be kept."""

import hashlib
import json
from collections import Counter

import numpy as np

from skpath._validation import Reports
from skpath.registry._decisions_format import get_cells

# 80 bits make a collision among ten million tumors less likely than 1 in 10**10.
_DIGIT_COUNT = 20
# The letter keeps a spreadsheet from reading an ID such as 12e34 as a number.
_PREFIX = "L"


def compute_report_digests(reports: Reports, has_patient: np.ndarray) -> np.ndarray:
    """Return a digest of each report's patient, ID, source, date and text."""
    cells = [get_cells(reports.frame, name) for name in ("patient_id", "report_id", "source")]
    fields = zip(*cells, reports.dates.tolist(), reports.texts, strict=True)
    digests = np.array([_compute_digest(*report) for report in fields], dtype=object)
    # Nothing but its batch distinguishes an anonymous report from another patient's equal text.
    is_anonymous = ~has_patient & (cells[1] == "")
    batch = _compute_digest(*sorted(digests[is_anonymous]))
    digests[is_anonymous] = [_compute_digest(batch, digest) for digest in digests[is_anonymous]]
    return digests


def generate_tumor_ids(first_digests: np.ndarray, given_ids: set[str]) -> list[str]:
    """Return a distinct ID for each tumor's first report. None is in `given_ids`."""
    use_counts: Counter[str] = Counter()

    def generate_id(digest: str) -> str:
        while True:
            use_counts[digest] += 1
            if (tumor_id := _PREFIX + _compute_digest(digest, use_counts[digest])) not in given_ids:
                return tumor_id

    return [generate_id(digest) for digest in first_digests]


def _compute_digest(*fields: str | float) -> str:
    return hashlib.sha256(json.dumps(fields).encode()).hexdigest()[:_DIGIT_COUNT]
