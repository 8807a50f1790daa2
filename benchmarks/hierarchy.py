"""Search the hierarchy loss of Rios et al. (2021) for each network, at default sizes.

python benchmarks/hierarchy.py DATA_DIRECTORY --icdo DIRECTORY [--networks cnn lstm hisan]

Only train rows are used: a quarter of their hospitals is held out and scored. Each cell is the
mean accuracy / macro F1 over the seeds, and the last column is the standard deviation of the
mean accuracy of the two tasks.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from common import TASKS, build_parser, print_table, read_code_book, read_dataset
from joblib import Parallel, delayed
from sklearn.model_selection import GroupKFold

import skpath
from skpath import metrics, presets

NETWORKS = {
    "cnn": skpath.CNNClassifier,
    "lstm": skpath.LSTMClassifier,
    "hisan": skpath.HiSANClassifier,
}


def iter_candidates(embeddings: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the defaults with and without the loss, then the paper's search."""
    yield "defaults, no loss", {"hierarchy": None}
    yield "defaults, λ = 0.0001", {"hierarchy": "auto"}
    pretrained = {"embeddings": embeddings, "code_names": 0, "hierarchy": "base"}
    yield "pretrained, no loss", pretrained | {"hierarchy": None}
    for weight in presets.GRIDS["lambda"]["hierarchy_weight"]:
        yield f"pretrained, λ = {weight:g}", pretrained | {"hierarchy_weight": weight}
    yield "pretrained, SEER hierarchy", pretrained | {"hierarchy": "seer"}
    for weight in (0.0, 1.0):
        yield f"pretrained, CE2 weight {weight:g}", pretrained | {"matching_weight": weight}


def score_candidate(key: dict[str, Any], params: dict[str, Any], options: Any) -> dict[str, Any]:
    data = read_dataset(options.data).query("split == 'train'")
    folds = GroupKFold(4, shuffle=True, random_state=0).split(data, groups=data["source_site"])
    train, validation = (data.iloc[rows] for rows in next(folds))
    book = read_code_book(options.icdo)
    model = NETWORKS[key["network"]](code_book=book, random_state=key["seed"], **params)
    tasks = TASKS[:2]
    scores = metrics.report(validation[tasks], model.fit(train, train[tasks]).predict(validation))
    return key | {
        f"{task} {metric}": 100 * scores.loc[task, metric]
        for task in tasks
        for metric in ("accuracy", "macro_f1")
    }


def iter_table_rows(records: list[dict[str, Any]]) -> Iterator[list[str]]:
    for key, runs in pd.DataFrame(records).groupby(["network", "candidate"]):
        cells = [
            f"{runs[f'{task} accuracy'].mean():.1f} / {runs[f'{task} macro_f1'].mean():.1f}"
            for task in TASKS[:2]
        ]
        deviation = runs.filter(like="accuracy").mean(axis=1).std()
        yield [*key, str(len(runs)), *cells, f"{deviation:.1f}"]


def main() -> None:
    parser = build_parser(__doc__, code_book=True)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--only", default="", help="run the candidates whose names contain this")
    parser.add_argument("--embeddings", default="minishlab/potion-base-8M")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="fits to run at once")
    parser.add_argument("--log", type=Path, help="append each fit's scores here, to resume a run")
    options = parser.parse_args()
    logged = options.log.read_text().splitlines() if options.log and options.log.exists() else []
    records = [json.loads(line) for line in logged]
    jobs = [
        delayed(score_candidate)(key, params, options)
        for name, params in iter_candidates(options.embeddings)
        for network in options.networks
        for seed in range(options.seeds)
        for key in [{"network": network, "candidate": name, "seed": seed}]
        if options.only in name and not any(key.items() <= record.items() for record in records)
    ]
    for record in Parallel(options.jobs, return_as="generator_unordered")(jobs):
        records.append(record)
        if options.log:
            with options.log.open("a") as file:
                print(json.dumps(record), file=file)
    header = ["Network", "Candidate", "Seeds", "Subsite", "Histology", "Deviation"]
    print_table(header, iter_table_rows(records))


if __name__ == "__main__":
    main()
