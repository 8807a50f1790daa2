"""Measure which fraction of TCGA's codes AutoCoder accepts, and their accuracy.

python benchmarks/autocoding.py DATA --icdo ICDO [--seeds N] [--cache-directory DIRECTORY]

It fits one ensemble for each seed, and one more with --hospitals.
"""

import argparse
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from common import TASKS, build_parser, print_table, read_code_book, read_dataset

import skpath
from skpath import icdo
from skpath.autocoding import NOT_APPLICABLE

HELD_OUT_HOSPITAL_FRACTION = 0.2
INPUT_COLUMNS = ["text", "tumor_id"]


class CachedEnsemble(skpath.EnsembleClassifier):
    """Reuse the saved fit of an ensemble with the same parameters, reports and labels."""

    cache_directory: ClassVar[Path]

    def _fit(self, reports: Any, labels: np.ndarray) -> None:
        parameters = {
            name: value if isinstance(value, int | float | str | tuple) else type(value).__name__
            for name, value in self.get_params().items()
        }
        y = self.tasks_.decode_labels(labels)
        key = repr((parameters, self.weights, reports.texts.tolist(), np.asarray(y).tolist()))
        path = self.cache_directory / f"{sha256(key.encode()).hexdigest()[:16]}.skpath"
        if not path.exists():
            ensemble = skpath.EnsembleClassifier(**self.get_params(deep=False))
            skpath.save(ensemble.fit(reports.frame, y), path)
        state = vars(skpath.load(path))
        vars(self).update({name: value for name, value in state.items() if name.endswith("_")})


def build_coder_parser(doc: str | None) -> argparse.ArgumentParser:
    """Return a parser with the options of `fit_coder`."""
    parser = build_parser(doc, code_book=True)
    parser.add_argument("--seeds", type=int, default=3, help="the fits with the code book")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS[:2])
    parser.add_argument("--svm", action="store_true", help="a quick run, without networks")
    parser.add_argument(
        "--cache-directory", type=Path, help="where fitted ensembles are saved, and reused from"
    )
    return parser


def fit_coder(
    options: argparse.Namespace,
    X: pd.DataFrame,
    y: pd.DataFrame,
    code_book: icdo.CodeBook | None,
    seed: int = 0,
) -> skpath.AutoCoder:
    """Fit `AutoCoder(make_coder(code_book))`. Only its ensemble comes from the cache."""
    model = skpath.make_coder(code_book, context=None)[-1]
    ensemble = model.estimator if code_book else model
    if options.svm:
        ensemble.set_params(estimators=[("svm", skpath.SVMClassifier())], weights=None)
    if options.cache_directory:
        options.cache_directory.mkdir(parents=True, exist_ok=True)
        CachedEnsemble.cache_directory = options.cache_directory
        ensemble = CachedEnsemble(**ensemble.get_params(deep=False))
    model = model.set_params(estimator=ensemble) if code_book else ensemble
    return skpath.AutoCoder(model, random_state=seed).fit(X, y[options.tasks])


def count_outcomes(
    triage: pd.DataFrame, y_true: pd.DataFrame, tasks: list[str]
) -> Iterator[dict[str, object]]:
    """Score each task on its labeled reports, and whole reports on the labels that they have."""
    is_labeled = y_true[tasks].notna()
    is_blank = triage[[f"{task}_reason" for task in tasks]].to_numpy() == NOT_APPLICABLE
    is_correct = (triage[tasks] == y_true[tasks]) | ~is_labeled | is_blank
    decisions = {t: (triage[f"{t}_auto"][is_labeled[t]], is_correct[t]) for t in tasks}
    decisions["whole report"] = triage["auto"], is_correct.all(axis=1)
    for task, (accepted, correct) in decisions.items():
        counts = len(accepted), accepted.sum(), (accepted & correct).sum()
        yield {"task": task, **dict(zip(("total", "accepted", "correct"), counts, strict=True))}


def iter_triages(
    options: argparse.Namespace, data: pd.DataFrame, code_book: icdo.CodeBook, seed: int
) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Yield the name, the triage table and the labels of each evaluation set."""
    train, test = data[data["split"] == "train"], data[data["split"] == "test"]
    coder = fit_coder(options, train[INPUT_COLUMNS], train, code_book, seed)
    yield "The test rows", coder.triage(test[INPUT_COLUMNS]), test
    if seed or not options.hospitals:
        return
    hospitals = np.random.default_rng(seed).permutation(np.sort(data["source"].unique()))
    is_new = data["source"].isin(hospitals[: int(HELD_OUT_HOSPITAL_FRACTION * len(hospitals))])
    known, new, columns = data[~is_new], data[is_new], [*INPUT_COLUMNS, "source"]
    coder = fit_coder(options, known[columns], known, code_book, seed)
    yield "New hospitals, `source` passed", coder.triage(new[columns]), new
    # No classifier reads the source, so a known hospital's name stands in for a fit without
    # sources. The smallest hospital is too small to be excluded as inaccurate.
    relabeled = new[INPUT_COLUMNS].assign(source=known["source"].value_counts().idxmin())
    yield "New hospitals, without `source`", coder.triage(relabeled), new


def format_outcomes(counts: pd.DataFrame) -> str:
    """Format one task's counts by seed as "mean coverage (range) at pooled accuracy"."""
    if not counts["accepted"].any():
        return "None"
    coverage = 100 * counts["accepted"] / counts["total"]
    accuracy = 100 * counts["correct"].sum() / counts["accepted"].sum()
    return (
        f"{coverage.mean():.1f}% ({coverage.min():.0f} to {coverage.max():.0f}) at {accuracy:.1f}"
    )


def main() -> None:
    parser = build_coder_parser(__doc__)
    parser.add_argument("--hospitals", action="store_true", help="also hold out hospitals")
    options = parser.parse_args()
    data = read_dataset(options.data).rename(columns={"source_site": "source"})
    code_book = read_code_book(options.icdo)
    counts = pd.DataFrame(
        {"reports": name, **row}
        for seed in range(options.seeds)
        for name, triage, y_true in iter_triages(options, data, code_book, seed)
        for row in count_outcomes(triage, y_true, options.tasks)
    )
    print_table(
        ["Reports", *(task.capitalize() for task in counts["task"].unique())],
        (
            [name, *(format_outcomes(cell) for _, cell in rows.groupby("task", sort=False))]
            for name, rows in counts.groupby("reports", sort=False)
        ),
    )


if __name__ == "__main__":
    main()
