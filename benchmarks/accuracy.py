"""Accuracy on the test rows of real reports.

python benchmarks/accuracy.py [DATA_DIRECTORY] [--icdo DIRECTORY] [--tables NAME ...] [--seeds N]

defaults        every classifier with its default parameters, and make_coder, on tcga.parquet
hisan           HiSANClassifier with its default parameters
transformer     TransformerClassifier, frozen and fine-tuned, and the CNN
hospitals       the main models on hospitals that were excluded from training
withheld        mean recall on all reports of ten histologies that were excluded from training
learning-curve  by the number of labeled tumors; the parent accuracy of subsite is site accuracy
                (make_coder needs labels, so only TermClassifier has a row for none)
rios            Tables 2 to 4 of Rios et al. (2021) on tcga.parquet
context         the default context model on the simulated cases of tcga_cases.parquet
gao             the tables of Gao et al. (2020) on those simulated cases
nicta           context where labels differ along a sequence, on nicta_piboso.parquet

Without DATA_DIRECTORY, TCGA is downloaded. Its rows differ from those of the published figures.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import accuracy_models as models
import numpy as np
import pandas as pd
from accuracy_models import ParamsByEncoder, Row
from common import build_parser, print_table, read_code_book, read_dataset
from joblib import Memory, Parallel, delayed
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from skpath import EnsembleClassifier, metrics
from skpath.icdo import CodeBook

WITHHELD_CODE_COUNT = 10
WITHHELD_REPORT_RANGE = (15, 150)


class Split(NamedTuple):
    train: pd.DataFrame
    test: pd.DataFrame


def split_by_column(data: pd.DataFrame) -> Split:
    return Split(data[data["split"] == "train"], data[data["split"] == "test"])


def split_by_hospital(data: pd.DataFrame) -> Split:
    """Test on a fifth of the hospitals."""
    hospitals = np.random.default_rng(0).permutation(np.sort(data["source_site"].unique()))[::5]
    is_test = data["source_site"].isin(hospitals)
    return Split(data[~is_test], data[is_test])


def split_by_histology(data: pd.DataFrame) -> Split:
    """Test on all reports of a few random histologies, and train on the other train rows."""
    counts = data["histology"].value_counts().sort_index()
    candidates = counts.index[counts.between(*WITHHELD_REPORT_RANGE)].to_numpy()
    withheld = np.random.default_rng(0).permutation(candidates)[:WITHHELD_CODE_COUNT]
    print(f"\nWithheld histologies, with their report counts: {counts[withheld].to_dict()}")
    is_test = data["histology"].isin(withheld)
    return Split(split_by_column(data[~is_test]).train, data[is_test])


def sample_tumors(data: pd.DataFrame, fraction: float) -> pd.DataFrame:
    """Return the rows of a fixed random `fraction` of the tumors."""
    tumors = data["tumor_id"].drop_duplicates().sample(frac=fraction, random_state=0)
    return data[data["tumor_id"].isin(tumors)]


class Table(NamedTuple):
    iter_rows: Callable[[CodeBook, ParamsByEncoder], Iterator[Row]]
    dataset: str = "tcga"
    split_data: Callable[[pd.DataFrame], Split] = split_by_column
    score_names: tuple[str, ...] = ("accuracy", "macro_f1")
    tasks: tuple[str, ...] = ()  # the columns; by default, all fitted tasks


TABLES = {
    "defaults": Table(models.iter_default_rows),
    "hisan": Table(models.iter_hisan_rows),
    "transformer": Table(models.iter_transformer_rows),
    "hospitals": Table(models.iter_hospital_rows, split_data=split_by_hospital),
    "withheld": Table(
        models.iter_term_rows, "tcga", split_by_histology, ("mean_recall",), ("histology",)
    ),
    "learning-curve": Table(
        models.iter_learning_curve_rows, score_names=("accuracy", "macro_f1", "parent_accuracy")
    ),
    "rios": Table(models.iter_rios_rows, score_names=("micro_f1", "macro_f1", "tail_macro_f1")),
    "context": Table(models.iter_context_rows, "tcga_cases"),
    "gao": Table(models.iter_gao_rows, "tcga_cases"),
    "nicta": Table(models.iter_nicta_rows, "nicta_piboso"),
}


def find_seed_parameters(model: BaseEstimator) -> list[str]:
    """Return the name of the outermost ``random_state``, if there is one."""
    return sorted((key for key in model.get_params() if key.endswith("random_state")), key=len)[:1]


def fit_model(
    model: BaseEstimator, train: pd.DataFrame, tasks: list[str], seed: int
) -> tuple[BaseEstimator, float]:
    """Return a fitted clone, and the seconds that the fit took."""
    model = clone(model).set_params(**dict.fromkeys(find_seed_parameters(model), seed))
    start = time.perf_counter()
    return model.fit(train, train[tasks] if len(train) else None), time.perf_counter() - start


def fit_row(
    row: Row, train: pd.DataFrame, seed: int, cache_directory: Path
) -> tuple[list[BaseEstimator], float]:
    """Fit a row's model on each of its task sets. Return the models and their total fit time."""
    fit_cached = Memory(cache_directory, verbose=0).cache(fit_model)
    fitted_models, total_seconds = [], 0.0
    for tasks in map(list, row.task_sets):
        model = row.model
        if row.has_frozen_encoder:
            encoder = FrozenEstimator(fit_cached(model.encoder, train, tasks, seed)[0])
            model = clone(model).set_params(encoder=encoder)
        model, seconds = fit_cached(model, train, tasks, seed)
        fitted_models.append(model)
        total_seconds += seconds
    return fitted_models, total_seconds


def score_row(
    row: Row, split: Split, seed_count: int, seed: int, cache_directory: Path
) -> pd.DataFrame:
    """Score one seed of a row, or the ensemble of all its seeds."""
    train, test = split
    if row.train_count is not None:
        train = train.sample(frac=1, random_state=seed)[: row.train_count]
    if row.is_seed_ensemble:
        fits = [fit_row(row, train, index, cache_directory) for index in range(seed_count)]
        members = [(str(index), FrozenEstimator(fit[0][0])) for index, fit in enumerate(fits)]
        fitted_models = [EnsembleClassifier(members).fit(train, train[list(row.task_sets[0])])]
        fit_seconds = sum(seconds for _, seconds in fits)
    else:
        fitted_models, fit_seconds = fit_row(row, train, seed, cache_directory)
    start = time.perf_counter()
    y_pred = pd.concat([model.predict(test) for model in fitted_models], axis=1)
    predict_seconds = time.perf_counter() - start
    tasks = [task for task_set in row.task_sets for task in task_set]
    y_true, y_pred = test[tasks], y_pred[tasks]
    scores = metrics.report(y_true, y_pred, train[tasks] if len(train) else None)
    recalls = metrics.per_code(y_true, y_pred).query("n > 0").groupby("task")["recall"].mean()
    scores = 100 * scores.assign(mean_recall=recalls)
    return scores.assign(fit_seconds=fit_seconds, predict_seconds=predict_seconds)


def count_runs(row: Row, seed_count: int) -> int:
    is_random = row.train_count or find_seed_parameters(row.model)
    return seed_count if is_random and not row.is_seed_ensemble else 1


def run_table(name: str, options: argparse.Namespace, cache_directory: Path) -> None:
    table, sizes = TABLES[name], {} if options.full_size else models.REDUCED_PARAMS
    all_rows = table.iter_rows(read_code_book(options.icdo), sizes)
    if not (rows := [row for row in all_rows if options.only in row.name]):
        return
    data = read_dataset(options.data, table.dataset)
    split = table.split_data(data.rename(columns={"seq_id": "tumor_id", "position": "date"}))
    split = Split(*(sample_tumors(part, options.fraction) for part in split))
    tasks = list(table.tasks) or [task for task_set in rows[-1].task_sets for task in task_set]
    results = Parallel(options.jobs, return_as="generator")(
        delayed(score_row)(row, split, options.seeds, seed, cache_directory)
        for row in rows
        for seed in range(count_runs(row, options.seeds))
    )

    def format_row(row: Row) -> list[str]:
        run_count = count_runs(row, options.seeds)
        mean = sum(next(results) for _ in range(run_count)) / run_count
        scores = mean.loc[tasks, list(table.score_names)].to_numpy()
        cells = [" / ".join(f"{value:.1f}" for value in task_scores) for task_scores in scores]
        times = mean.iloc[0]
        return [row.name, *cells, f"{times['fit_seconds']:.0f}", f"{times['predict_seconds']:.1f}"]

    print(f"\n{name}: {' / '.join(table.score_names)}, mean of {options.seeds} seed(s)")
    print(f"{len(split.train):,} train rows, {len(split.test):,} test rows")
    print_table(["Model", *tasks, "Fit, s", "Predict, s"], map(format_row, rows))


def main() -> None:
    parser = build_parser(__doc__, code_book=True)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=["defaults"])
    parser.add_argument("--only", default="", help="run the rows whose names contain this text")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--fraction", type=float, default=1.0, help="use this fraction of train and of test tumors"
    )
    parser.add_argument("--jobs", type=int, default=1, help="the number of parallel fits")
    parser.add_argument("--full-size", action="store_true", help="use the papers' network sizes")
    parser.add_argument("--cache", type=Path, help="keep fitted models here, to resume a run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in options.tables:
            run_table(name, options, options.cache or Path(temporary_directory))


if __name__ == "__main__":
    main()
