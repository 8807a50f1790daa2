"""The reports, files and fitted models that features.py times. Each is built on first use."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from html import escape
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
from common import CODE_TABLE_NAMES, TASKS, read_code_book
from feeds import write_messages
from sklearn.base import BaseEstimator, clone

import skpath
from skpath.icdo import CodeBook
from tests.io.feed_builders import build_bundle, build_naaccr_xml, build_pdf

CASE_SIZE, PATIENT_SIZE = 3, 6  # in reports
AUDIT_INTERVAL = 10
# The content of a file that holds one report, by suffix.
DOCUMENT_BUILDERS: dict[str, Callable[[str], bytes]] = {
    "txt": str.encode,
    "html": lambda text: f"<html><body><pre>{escape(text)}</pre></body></html>".encode(),
    "rtf": lambda text: rf"{{\rtf1 {remove_delimiters(text)}}}".encode(),
    "pdf": lambda text: build_pdf(remove_delimiters(text)),
    "json": lambda text: build_bundle(conclusion=text).encode(),
}


def remove_delimiters(text: str) -> str:
    """Remove the characters that RTF and PDF would need escaped."""
    return text.translate(str.maketrans("", "", "\\(){}"))


def build_cases(data: pd.DataFrame, size: int, max_length: int | None = None) -> pd.DataFrame:
    """Return `size` reports, grouped into tumors with their first report's labels, and patients."""
    indices = np.arange(size)
    rows = data.iloc[indices % len(data)].reset_index(drop=True)
    labels = rows[TASKS].iloc[indices // CASE_SIZE * CASE_SIZE].reset_index(drop=True)
    return labels.assign(
        text=rows["text"].str[:max_length],
        report_id=indices.astype(str),
        tumor_id=(indices // CASE_SIZE).astype(str),
        patient_id=(indices // PATIENT_SIZE).astype(str),
    )


def build_export(X: pd.DataFrame) -> pd.DataFrame:
    """Return a review export in which a sample of `X` was audited."""
    return X[::AUDIT_INTERVAL].assign(reviewed_tasks="subsite; histology", review_sample="audit")


def fit_one_epoch(model: BaseEstimator, X: pd.DataFrame) -> BaseEstimator:
    """Fit a clone of `model` on the tasks that have a label, with one epoch for each network."""
    epochs = {name: 1 for name in model.get_params() if name.endswith("max_epochs")}
    return clone(model).set_params(**epochs).fit(X, X[TASKS].dropna(axis=1, how="all"))


def prepare_python(*arguments: object) -> Callable[[], None]:
    """Return a function that runs Python with `arguments`."""

    def run_process() -> None:
        result = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True)
        if result.returncode not in (0, 3):  # 3 reports an accuracy below the target
            raise RuntimeError(result.stderr.decode())

    return run_process


prepare_command = partial(prepare_python, "-m", "skpath")


@dataclass
class Workspace:
    """The training reports, and a temporary `directory`."""

    train: pd.DataFrame
    icdo_directory: Path | None
    directory: Path

    @cached_property
    def code_book(self) -> CodeBook:
        return read_code_book(self.icdo_directory)

    @cached_property
    def code_book_arguments(self) -> list[str]:
        if self.icdo_directory is None:
            return ["--fetch-code-book"]
        return [f"--code-book={self.icdo_directory / name}" for name in CODE_TABLE_NAMES]

    @cached_property
    def coder(self) -> skpath.AutoCoder:
        """An `AutoCoder` over a CNN."""
        return fit_one_epoch(skpath.AutoCoder(skpath.CNNClassifier()), self.train)

    @cached_property
    def default_coder(self) -> skpath.AutoCoder:
        """An `AutoCoder` over `make_coder`, with context."""
        return fit_one_epoch(skpath.AutoCoder(skpath.make_coder(self.code_book)), self.train)

    @cached_property
    def model_path(self) -> Path:
        skpath.save(self.coder, self.directory / "cnn.skpath")
        return self.directory / "cnn.skpath"

    @cached_property
    def default_model_path(self) -> Path:
        """The result of `skpath train` with a code book, which links, screens and codes."""
        path = self.directory / "default.skpath"
        reports = self.write_reports(self.train[:300])
        prepare_command("train", reports, "-o", path, *self.code_book_arguments)()
        return path

    def create_path(self, name: str) -> Path:
        """Return a path in a new directory."""
        return Path(mkdtemp(dir=self.directory)) / name

    def write_reports(self, X: pd.DataFrame, suffix: str = "csv") -> Path:
        """Write `X` as one file, or as a directory of documents, in the format of `suffix`."""
        path = self.create_path(f"reports.{suffix}")
        if suffix in DOCUMENT_BUILDERS:
            for index, text in enumerate(X["text"]):
                content = DOCUMENT_BUILDERS[suffix](text).replace(b'"S1"', b'"S%d"' % index)
                path.with_stem(str(index)).write_bytes(content)
            return path.parent
        if suffix == "hl7":
            write_messages(X["text"], path, "\n")
        elif suffix == "xml":
            tumors = ({"textDxProcPath": escape(text)} for text in X["text"])
            path.write_text(build_naaccr_xml(*tumors), encoding="utf-8")
        else:
            getattr(X, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(path, index=False)
        return path

    def write_codes(self, X: pd.DataFrame) -> Path:
        """Return the output of `skpath code` for `X`."""
        path = self.create_path("codes.csv")
        prepare_command("code", self.model_path, self.write_reports(X), "-o", path)()
        return path
