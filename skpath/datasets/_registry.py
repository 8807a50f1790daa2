"""Draw the tumors of a synthetic registry, and their reports."""

from collections.abc import Collection, Iterator
from random import Random
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from skpath._utils import check_count, check_number
from skpath.datasets._organs import HISTOLOGIES, HISTOLOGY_GROUPS, ORGANS
from skpath.datasets._wording import Tumor, draw_report

_FIRST_DAY = np.datetime64("2018-01-01", "ns")
_DAY_COUNT = 6 * 365
_MEAN_REPORT_COUNT = 3.2
_MISSING_PROBABILITIES = {"subsite": 0.02, "laterality": 0.03, "histology": 0.02, "grade": 0.08}
_SAME_ORGAN_PROBABILITY = 0.4
_SYNCHRONOUS_PROBABILITY = 0.5
_SYSTEMIC_HISTOLOGIES = ("9140", "9680")
_OVARY = "C56"


class _Report(NamedTuple):
    text: str
    tumor_id: str | None
    date: int
    kind: str
    labels: tuple[str | None, ...]


def make_registry(
    n_tumors: int,
    random_state: int | np.random.RandomState | None = None,
    *,
    patients: bool = False,
    second_primary_probability: float = 0.15,
    benign_probability: float = 0.2,
) -> pd.DataFrame:
    """Make a synthetic cancer registry: pathology reports with their tumors' codes.

    It has the difficulties of a registry. Most codes are rare, a tumor has 3.2 reports on average,
    addenda name no site, biopsies of metastases name another organ, and some labels are missing.
    Scores on it show that code runs; they do not estimate accuracy on real reports.

    Parameters
    ----------
    n_tumors : int
        The number of tumors.
    random_state : int, RandomState or None, default=None
        An integer gives the same registry every time.
    patients : bool, default=False
        Group the tumors into patients, who may have a second primary and a benign report.
    second_primary_probability : float, default=0.15
        With `patients`, the probability of a second tumor. Where the first one's organ allows it,
        40% arise there, on the other side or in another histology group. Half begin within 30
        days of the first.
    benign_probability : float, default=0.2
        With `patients`, the probability of a benign report, which has no tumor ID and no labels.

    Returns
    -------
    registry : DataFrame
        A row per report, by tumor and then by date. The columns are ``text``, ``tumor_id``,
        ``date`` and the labels, as strings: ``site`` ("C50"), ``subsite`` ("C50.4"),
        ``laterality`` ("1" right, "2" left, missing for unpaired organs), ``histology`` ("8500"),
        ``behavior`` ("2" in situ, "3" malignant) and ``grade`` ("1" to "4", "6" B-cell,
        "9" unknown). Apart from missing labels, the reports of a tumor have the same labels.
        `patients` adds ``patient_id`` and ``kind``: "biopsy", "resection", "addendum",
        "metastasis" or "benign".

    Examples
    --------
    >>> from skpath.datasets import make_registry
    >>> make_registry(10, random_state=0)["tumor_id"].nunique()
    10
    """
    check_count("n_tumors", n_tumors)
    check_number("second_primary_probability", second_primary_probability, "[0, 1]")
    check_number("benign_probability", benign_probability, "[0, 1]")
    rng = Random(int(check_random_state(random_state).randint(2**31 - 1)))
    tumor_ids = (f"T{number + 1:06d}" for number in range(n_tumors))
    rows = []
    for number, tumor_id in enumerate(tumor_ids):
        tumor, day = _draw_tumor(rng), rng.randrange(_DAY_COUNT)
        reports = list(_draw_reports(rng, tumor, tumor_id, day))
        has_second = patients and rng.random() < second_primary_probability
        if has_second and (second_id := next(tumor_ids, None)):
            delay = rng.randint(0, 30 if rng.random() < _SYNCHRONOUS_PROBABILITY else 1500)
            reports += _draw_reports(rng, _draw_second_tumor(rng, tumor), second_id, day + delay)
        if patients and rng.random() < benign_probability:
            text, labels = draw_report(rng, tumor, "benign"), (None,) * len(tumor)
            reports.append(_Report(text, None, day + rng.randint(-60, 400), "benign", labels))
        rows += [
            (*report[:3], *report.labels, f"P{number + 1:06d}", report.kind) for report in reports
        ]
    patient_columns = ["patient_id", "kind"]
    columns = ["text", "tumor_id", "date", *Tumor._fields, *patient_columns]
    registry = pd.DataFrame(rows, columns=columns)
    registry["date"] = _FIRST_DAY + registry["date"].to_numpy().astype("timedelta64[D]")
    return registry if patients else registry.drop(columns=patient_columns)


def _draw_reports(rng: Random, tumor: Tumor, tumor_id: str, day: int) -> Iterator[_Report]:
    for kind in _draw_kinds(rng, tumor):
        labels = tuple(
            None if rng.random() < _MISSING_PROBABILITIES.get(task, 0) else label
            for task, label in zip(Tumor._fields, tumor, strict=True)
        )
        yield _Report(draw_report(rng, tumor, kind), tumor_id, day, kind, labels)
        day += rng.randint(1, 10 if kind == "addendum" else 45)


def _draw_tumor(rng: Random, site: str | None = None) -> Tumor:
    site = site or _draw_zipf(rng, ORGANS, 1.0)
    organ = ORGANS[site]
    code = _draw_zipf(rng, organ.histologies, 1.8)
    histology = HISTOLOGIES[code]
    return Tumor(
        site=site,
        subsite=_draw_zipf(rng, organ.subsites, 1.4),
        laterality=rng.choice("12") if organ.is_paired else None,
        histology=code,
        behavior="2" if histology.can_be_in_situ and rng.random() < 0.2 else "3",
        grade=histology.grade or rng.choices("1239", (5, 8, 6, 1))[0],
    )


def _draw_second_tumor(rng: Random, first: Tumor) -> Tumor:
    """Draw a tumor that IARC's rules count separately from `first`."""
    organ = ORGANS[first.site]
    has_sides = organ.is_paired and first.site != _OVARY
    can_repeat = has_sides or len(set(map(HISTOLOGY_GROUPS.get, organ.histologies)) - {None}) > 1
    can_repeat &= first.histology in HISTOLOGY_GROUPS
    in_same_organ = can_repeat and rng.random() < _SAME_ORGAN_PROBABILITY
    while True:
        second = _draw_tumor(rng, first.site if in_same_organ else None)
        groups = {HISTOLOGY_GROUPS.get(tumor.histology) for tumor in (first, second)} - {None}
        differs = len(groups) == 2 or (has_sides and second.laterality != first.laterality)
        is_recurrence = second.histology == first.histology in _SYSTEMIC_HISTOLOGIES
        if (differs if in_same_organ else second.site != first.site) and not is_recurrence:
            return second


def _draw_zipf(rng: Random, codes: Collection[str], exponent: float) -> str:
    """Draw one of `codes` with a probability proportional to ``rank ** -exponent``."""
    weights = [rank**-exponent for rank in range(1, len(codes) + 1)]
    return rng.choices(list(codes), weights)[0]


def _draw_kinds(rng: Random, tumor: Tumor) -> list[str]:
    """Draw a geometric number of kinds. The first is of the primary; in situ has no metastasis."""
    kinds = [rng.choice(("biopsy", "resection"))]
    weights = (9, 5, 2, 0 if tumor.behavior == "2" else 4)
    while rng.random() < 1 - 1 / _MEAN_REPORT_COUNT:
        kinds += rng.choices(("addendum", "resection", "biopsy", "metastasis"), weights)
    return kinds
