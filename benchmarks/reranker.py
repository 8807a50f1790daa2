"""Fit the weights of TermReranker on out-of-fold predictions for TCGA's train rows.

python benchmarks/reranker.py DATA_DIRECTORY --icdo DIRECTORY --cache DIRECTORY

Folds leave out hospitals, or random reports. Each fold is reranked once more with some codes hidden
from the fit, which teaches the weights of unseen codes. The scores are of those same folds.
"""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import TASKS, build_parser, print_table, read_code_book, read_dataset
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.metrics import f1_score, recall_score
from sklearn.model_selection import GroupKFold, KFold

import skpath
from skpath._meta import predict_subestimator_log_proba
from skpath._validation import check_reports

CODE_TASKS = TASKS[:2]
CANDIDATE_COUNT = 60
SAMPLE_WEIGHTS = {"hospitals": 1.0, "reports": 1.5, "hidden codes": 0.2}


class Sample(NamedTuple):
    """The candidate classes of some reports in one task, with their features."""

    split: str
    features: np.ndarray
    candidates: np.ndarray
    y_true: np.ndarray
    y_baseline: np.ndarray


class CachedClassifier(skpath.ReportClassifier):
    """Replay a fold's probabilities, without the classes that `y` lacks."""

    def __init__(self, fold: Any) -> None:
        self.fold = fold

    def _fit(self, reports: Any, labels: np.ndarray) -> None:
        pass

    def compute_log_proba(self, reports: Any) -> list[np.ndarray]:
        tasks = zip(self.fold["proba"], self.fold["classes"], self.tasks_.classes, strict=False)
        return [
            log_softmax(np.log(proba[:, np.isin(cached, classes)] + 1e-12), axis=1)
            for proba, cached, classes in tasks
        ]


def load_folds(data: pd.DataFrame, book: Any, cache: Path) -> Iterator[tuple[str, Any]]:
    """Yield the predictions of make_coder's ensemble for three hospital folds and a random one."""
    splits = {
        "hospitals": (GroupKFold(4, shuffle=True, random_state=0), data["source_site"], 3),
        "reports": (KFold(4, shuffle=True, random_state=0), None, 1),
    }
    for name, (splitter, groups, fold_count) in splits.items():
        if not (path := cache / f"{name}.pkl").exists():
            folds = []
            for train, rows in list(splitter.split(data, groups=groups))[:fold_count]:
                model = skpath.make_coder(book, None, 0)[-1].estimator
                proba = model.fit(data.iloc[train], data[TASKS].iloc[train]).predict_proba(
                    data.iloc[rows]
                )
                folds.append(
                    {"train": train, "rows": rows, "classes": model.classes_, "proba": proba}
                )
            path.write_bytes(pickle.dumps(folds))
        yield from ((name, fold) for fold in pickle.loads(path.read_bytes())[:fold_count])


def hide_codes(train: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Drop the reports of half of the less common histologies, and of a fifth of the sites."""
    choices = (train["histology"], 120, 0.5), (train["subsite"].str[:3], 400, 0.2)
    for codes, max_count, fraction in choices:
        counts = codes.value_counts()
        counts = counts[counts.between(4, max_count)]
        hidden = rng.choice(counts.index, round(fraction * len(counts)), replace=False)
        train = train[~codes.reindex(train.index).isin(hidden)]
    return train


def collect_samples(
    split: str, fold: Any, train: pd.DataFrame, validation: pd.DataFrame, book: Any
) -> Iterator[tuple[str, list[str], Sample]]:
    model = skpath.TermReranker(CachedClassifier(fold), book).fit(train, train[CODE_TASKS])
    reports = check_reports(validation)
    log_proba = predict_subestimator_log_proba(model.estimator_, reports, model.tasks_)
    for task, feature_iterator in model.iter_task_features(reports, log_proba):
        features = {
            name: np.broadcast_to(values, log_proba[task].shape)
            for name, values in feature_iterator
        }
        y_true = pd.Index(model.classes_[task]).get_indexer(validation[CODE_TASKS[task]])
        rows = y_true >= 0
        if split == "hidden codes":
            rows &= model.class_counts_[task][y_true] == 0
        # Every class that any source supports must be a candidate, or its errors are not seen.
        support = np.maximum.reduce(
            [features["estimator"], features["terms"], 3 * features["names"]]
        )
        candidates = np.argsort(-support[rows], axis=1)[:, :CANDIDATE_COUNT]
        values = [np.take_along_axis(matrix[rows], candidates, 1) for matrix in features.values()]
        y_baseline = log_proba[task][rows].argmax(axis=1)
        sample = Sample(split, np.stack(values, axis=-1), candidates, y_true[rows], y_baseline)
        yield CODE_TASKS[task], list(features), sample


def fit_weights(samples: list[Sample]) -> np.ndarray:
    """Minimize the log loss of a softmax over each report's candidates, with an L2 penalty."""
    features = np.concatenate([sample.features for sample in samples]).astype(float)
    targets = np.concatenate([sample.candidates == sample.y_true[:, None] for sample in samples])
    row_weights = np.concatenate([np.full(len(s.y_true), SAMPLE_WEIGHTS[s.split]) for s in samples])
    row_weights = (row_weights * targets.any(axis=1))[:, None]

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_proba = log_softmax(features @ weights, axis=1)
        residuals = row_weights * (np.exp(log_proba) - targets)
        loss = weights @ weights - (row_weights * targets * log_proba).sum()
        return loss, 2 * weights + np.tensordot(residuals, features, 2)

    return minimize(compute_loss, np.zeros(features.shape[-1]), jac=True, method="L-BFGS-B").x


def iter_scores(samples: list[Sample], weights: np.ndarray) -> Iterator[list[str]]:
    """Yield accuracy / macro F1 before and after; for hidden codes, accuracy / mean recall."""
    for split in SAMPLE_WEIGHTS:
        metric, scores = recall_score if split == "hidden codes" else f1_score, []
        for sample in (sample for sample in samples if sample.split == split):
            best = (sample.features @ weights).argmax(axis=1)
            labels = np.unique(sample.y_true) if split == "hidden codes" else None
            scores += [
                (
                    np.mean(y_pred == sample.y_true),
                    metric(sample.y_true, y_pred, labels=labels, average="macro"),
                )
                for y_pred in (sample.y_baseline, sample.candidates[np.arange(len(best)), best])
            ]
        means = 100 * np.reshape(scores, (-1, 2, 2)).mean(axis=0)
        yield [split, *(f"{first:.1f} / {second:.1f}" for first, second in means)]


def main() -> None:
    parser = build_parser(__doc__, code_book=True)
    parser.add_argument(
        "--cache", type=Path, required=True, help="keep the folds' predictions here"
    )
    options = parser.parse_args()
    data = read_dataset(options.data).query("split == 'train'")
    book, rng = read_code_book(options.icdo), np.random.default_rng(0)
    samples: dict[str, list[Sample]] = {task: [] for task in CODE_TASKS}
    feature_names: list[str] = []
    for split, fold in load_folds(data, book, options.cache):
        train, validation = data.iloc[fold["train"]], data.iloc[fold["rows"]]
        for name, rows in ((split, train), ("hidden codes", hide_codes(train, rng))):
            for task, names, sample in collect_samples(name, fold, rows, validation, book):
                feature_names = names
                samples[task].append(sample)
    for task in CODE_TASKS:
        weights = fit_weights(samples[task])
        print(f"\n{task}: {dict(zip(feature_names, weights.round(2).tolist(), strict=True))}")
        print_table(["Left out", "Ensemble", "Reranked"], iter_scores(samples[task], weights))


if __name__ == "__main__":
    main()
