from pathlib import Path

import pandas as pd

import skpath
from skpath import datasets

TASKS = ["subsite", "histology"]
SECRET = "Zebedee"


def make_small_coder(code_book=None, context="attention", random_state=None):
    model = skpath.NaiveBayesClassifier()
    if context is not None:
        model = skpath.CaseContextClassifier(model, "mean")
    return skpath.Pipeline([("classify", model)])


def read_files():
    """Return the content of each file under the working directory."""
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def read_csv(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def make_raising(error):
    def raise_error(*arguments, **keywords):
        raise error

    return raise_error


def write_export(path, reports, time="2024-01-01T00:00:00Z", **columns):
    """Write an export of the review page, in which all `TASKS` of `reports` are decided."""
    defaults = {"reviewed_tasks": "; ".join(TASKS), "reviewed_at": time, "reportable": "yes"}
    reports.assign(**defaults | columns).to_csv(path, index=False)


def write_code_book(path):
    book = datasets.make_code_book()
    rows = [(code, name) for code, names in book.terms.items() for name in names]
    rows = [row for row in rows if not row[0].isdigit()]  # A table has no histology groups.
    pd.DataFrame(rows, columns=["code", "name"]).to_csv(path, index=False)
