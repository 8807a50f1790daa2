"""Time and memory at the size of Gao et al.'s corpus, on generated reports.

python benchmarks/scale.py OUTPUT_DIRECTORY [--fractions 0.1 1] [--jobs context linear code]

The corpus has 431,433 reports of about 1,400 tokens, 135,436 tumors, six tasks and 120,000 words.
It is written to OUTPUT_DIRECTORY. Each job is a new process, whose peak memory includes the text.

context  one epoch of each CNN of the default context model and of its layers, then prediction
linear   the members of make_coder that are not CNNs, then prediction
code     `skpath code` on the Parquet file, with that context model
"""

import argparse
import multiprocessing
import resource
from collections.abc import Callable, Iterator
from itertools import islice, product
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from common import describe_hardware, measure_seconds, print_table
from sklearn.frozen import FrozenEstimator

import skpath
from skpath._cli import run as run_command

REPORT_COUNT, TUMOR_COUNT, MEAN_LENGTH, WORD_COUNT = 431_433, 135_436, 1_400, 120_000
CLASSES = {
    "subsite": [f"C{index // 5:02}.{index % 5}" for index in range(314)],
    "laterality": list("0123459"),
    "histology": [str(8000 + 3 * index) for index in range(547)],
    "behavior": list("0123"),
    "grade": list("123456789"),
}
TASKS = ["site", *CLASSES]


def sample_zipf(count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw ranks below `count`, with probabilities proportional to 1 / rank."""
    return np.exp(rng.random(size) * np.log(count + 1)).astype(np.int64) - 1


def sample_word_ranks(size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw words with probabilities proportional to (rank + 10) ** -1.5.

    As in TCGA, 45,000 tokens then hold 4,000 distinct words, and a million hold 27,000.
    """
    return (rng.uniform((WORD_COUNT + 10) ** -0.5, 10**-0.5, size) ** -2).astype(np.int64) - 10


def generate_corpus(path: Path, fraction: float) -> None:
    """Write reports in which one word in 50 is specific to one of the tumor's labels."""
    rng, tumor_count = np.random.default_rng(0), round(fraction * TUMOR_COUNT)
    others = rng.integers(tumor_count, size=round(fraction * REPORT_COUNT) - tumor_count)
    tumors = rng.permutation(np.concatenate([np.arange(tumor_count), others]))
    labels = np.stack([sample_zipf(len(codes), tumor_count, rng) for codes in CLASSES.values()])
    words = pa.array(map("".join, islice(product(ascii_lowercase, repeat=4), WORD_COUNT)))

    def build_batch(ids: np.ndarray) -> pa.Table:
        lengths = rng.gamma(2, MEAN_LENGTH / 2, len(ids)).astype(np.int32) + 1
        tokens, token_tumors = sample_word_ranks(lengths.sum(), rng), np.repeat(ids, lengths)[::50]
        tasks = rng.integers(len(labels), size=len(token_tumors))
        tokens[::50] = 1000 * (1 + tasks) + labels[tasks, token_tumors]
        lists = pa.ListArray.from_arrays(np.append(0, lengths.cumsum()), words.take(tokens))
        codes = {t: np.array(CLASSES[t])[row[ids]] for t, row in zip(CLASSES, labels, strict=True)}
        case = {"tumor_id": ids.astype(str), "date": rng.integers(20100101, 20100129, len(ids))}
        site = codes["subsite"].astype("U3")
        return pa.table({"text": pc.binary_join(lists, " "), **case, "site": site, **codes})

    batches = map(build_batch, np.array_split(tumors, 1 + len(tumors) // 5_000))
    first = next(batches)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in batches:
            writer.write_table(table)


def read_corpus(path: Path) -> pd.DataFrame:
    """Read by row group: reading the whole file makes pyarrow hold the text more than twice."""
    file = pq.ParquetFile(path)
    return pd.concat(file.read_row_group(index).to_pandas() for index in range(file.num_row_groups))


def fit_and_predict(model: object, data: pd.DataFrame) -> str:
    fit = measure_seconds(lambda: model.fit(data, data[TASKS]))
    return f"{fit:.0f} + {measure_seconds(lambda: model.predict(data)):.0f}"


def time_context(path: Path) -> str:
    data = read_corpus(path)
    model = skpath.CaseContextClassifier(skpath.CNNClassifier(max_epochs=1), max_epochs=1)
    times = fit_and_predict(model, data)
    filters = [("tumor_id", "in", data["tumor_id"][:500].tolist())]  # only time is measured
    del data  # a mask on it would copy all the text, and count towards the peak
    calibration = pd.read_parquet(path, filters=filters)
    coder = skpath.AutoCoder(FrozenEstimator(model)).fit(calibration, calibration[TASKS])
    skpath.save(coder, path.with_suffix(".skpath"))
    return f"{times}, for {len(model.encoder_.vocabulary_):,} words"


def time_linear(path: Path) -> str:
    members = skpath.make_coder(context=None)[-1].estimators
    others = [pair for pair in members if not isinstance(pair[1], skpath.CNNClassifier)]
    return fit_and_predict(skpath.EnsembleClassifier(others), read_corpus(path))


def time_code(path: Path) -> str:
    files = [path.with_suffix(".skpath"), path, "-o", path.with_suffix(".codes.parquet")]
    statuses = []
    elapsed = measure_seconds(lambda: statuses.append(run_command(["code", *map(str, files)])))
    return "failed" if any(statuses) else f"{elapsed:.0f}"


def measure_job(job: Callable[[Path], str], path: Path) -> tuple[str, str]:
    return job(path), f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f}"


def main() -> None:
    jobs = {"context": time_context, "linear": time_linear, "code": time_code}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "output_directory", type=Path, help="where the corpus is written; about 2 GB"
    )
    parser.add_argument("--fractions", nargs="+", type=float, default=[0.1, 1])
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=list(jobs))
    options = parser.parse_args()

    def iter_rows() -> Iterator[list[object]]:
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            for fraction, name in product(options.fractions, options.jobs):
                if not (path := options.output_directory / f"corpus-{fraction:g}.parquet").exists():
                    pool.apply(generate_corpus, (path, fraction))
                yield [
                    name,
                    f"{round(fraction * REPORT_COUNT):,}",
                    *pool.apply(measure_job, (jobs[name], path)),
                ]

    print(describe_hardware())
    print_table(["Job", "Reports", "Seconds (fit + predict)", "Peak GiB"], iter_rows())


if __name__ == "__main__":
    main()
