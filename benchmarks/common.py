"""The command line, data loading, timing and table output that the benchmarks share."""

import argparse
import platform
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from skpath import datasets, icdo

TASKS = ["subsite", "histology", "laterality", "grade"]
CODE_TABLE_NAMES = [
    "sitetype.icdo3.d20220429.xlsx",
    "primarySite.csv",
    "histologicTypeIcdO3_allTerms.csv",
]
MEAN_CASE_SIZE = 3.2  # reports per tumor in Gao et al. (2020)
MAX_INTERVAL_DAYS = 30


def build_parser(doc: str | None, *, code_book: bool = False) -> argparse.ArgumentParser:
    """Return a parser that takes a data directory and, with `code_book`, one of code tables."""
    parser = argparse.ArgumentParser(
        description=doc, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "data", type=Path, nargs="?", help="the directory of tcga.parquet (default: download TCGA)"
    )
    if code_book:
        parser.add_argument(
            "--icdo", type=Path, help="the directory of the code tables (default: download them)"
        )
    return parser


def read_code_book(directory: Path | None) -> icdo.CodeBook:
    """Load the code tables in `directory`, or download them if it is None."""
    if directory is None:
        return icdo.fetch_code_book()
    return icdo.load_code_book(*(directory / name for name in CODE_TABLE_NAMES))


def read_dataset(directory: Path | None, name: str = "tcga") -> pd.DataFrame:
    """Read `name`.parquet in `directory`, or build it from `fetch_tcga` if that is None."""
    if directory is not None:
        return pd.read_parquet(directory / f"{name}.parquet")
    if name not in ("tcga", "tcga_cases"):
        raise SystemExit(f"{name} cannot be downloaded: pass the directory of {name}.parquet.")
    reports = datasets.fetch_tcga()
    return reports if name == "tcga" else simulate_cases(reports)


def simulate_cases(reports: pd.DataFrame) -> pd.DataFrame:
    """Split each report into consecutive parts with invented dates, and shuffle the rows."""
    rng = np.random.default_rng(0)

    def split_text(text: str) -> list[str]:
        words = text.split(" ")
        part_count = min(1 + rng.poisson(MEAN_CASE_SIZE - 1), len(words))
        cuts = np.sort(1 + rng.permutation(len(words) - 1)[: part_count - 1])
        return [" ".join(part) for part in np.split(np.array(words, dtype=object), cuts)]

    cases = reports.assign(text=reports["text"].map(split_text)).explode("text", ignore_index=True)
    intervals = pd.Series(rng.integers(1, MAX_INTERVAL_DAYS + 1, len(cases)))
    offsets = pd.to_timedelta(intervals.groupby(cases["tumor_id"]).cumsum(), unit="D")
    dates = pd.to_datetime(cases["year"].fillna(2010).astype(str), format="%Y") + offsets
    cases = cases.astype({"text": "str"}).assign(date=dates)
    return cases.sample(frac=1, random_state=0, ignore_index=True)


def measure_seconds(function: Callable[[], object], repeat_count: int = 1) -> float:
    """Return the median wall-clock time of `function`, GPU kernels included."""
    durations = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        function()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        durations.append(time.perf_counter() - start)
    return sorted(durations)[len(durations) // 2]


def describe_hardware(device: str = "cpu") -> str:
    """Return the processor, the thread count, the GPU if `device` is one, and torch's version."""
    cpu = torch.cpu.get_capabilities().get("cpu_name", platform.machine())
    gpu = f", {torch.cuda.get_device_name()}" if device == "cuda" else ""
    return f"{cpu}, {torch.get_num_threads()} threads{gpu}, torch {torch.__version__}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, flushing after each row."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
