"""`skpath demo`."""

import pandas as pd

import skpath
from skpath import datasets, metrics
from skpath._cli.messages import print_message
from skpath._cli.tables import print_table
from skpath.base import ReportClassifier

_TASKS = ["subsite", "histology"]


def compare_models(tumor_count: int, seed: int) -> None:
    """Train on a synthetic registry's earlier tumors, and print scores on its later ones."""
    registry = datasets.make_registry(tumor_count, random_state=seed)
    splits = skpath.temporal_split(registry, registry["date"].quantile(0.75))
    train, test = (registry.iloc[rows] for rows in splits)
    print(
        f"A synthetic registry of {tumor_count:,} tumors: {len(train):,} reports to train on, "
        f"and {len(test):,} later ones to test.",
        flush=True,
    )
    print_message("The first run also compiles the kernels, which takes about half a minute.")
    scores = []
    for name, model in _build_models(seed).items():
        print_message(f"Training {name}...")
        y_pred = model.fit(train, train[_TASKS]).predict(test)
        scores.append({"model": name, **_compute_scores(test[_TASKS], y_pred)})
    print()
    print_table(pd.DataFrame(scores))
    print("\nThe reports are invented: these figures only show that the code runs.")


def _build_models(seed: int) -> dict[str, ReportClassifier]:
    svm = skpath.SVMClassifier()
    cnn = skpath.CNNClassifier(embedding_dim=64, n_filters=64, random_state=seed)
    return {
        "SVM": svm,
        "SVM + mean context": skpath.CaseContextClassifier(svm, "mean", random_state=seed),
        "CNN": cnn,
        "CNN + attention context": skpath.CaseContextClassifier(cnn, random_state=seed),
    }


def _compute_scores(y_true: pd.DataFrame, y_pred: pd.DataFrame) -> dict[str, float]:
    report = metrics.report(y_true, y_pred)
    titles = {"accuracy": "accuracy", "macro_f1": "macro F1"}
    return {f"{task} {titles[name]}": report.loc[task, name] for task in _TASKS for name in titles}
