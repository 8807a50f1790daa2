from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from skpath import read_reports, write_review_page
from skpath._review import payload
from skpath.icdo import CodeBook
from tests._review.browsers import launch_chromium, launch_firefox

BOOK = CodeBook(
    {
        "C50": ["breast"],
        "C50.9": ["breast, not stated"],
        "C50.4": ["breast, upper-outer quadrant"],
        "C50.2": ["breast, upper-inner quadrant"],
        "C18.7": ["sigmoid <b>colon</b>"],
        "C61.9": ["prostate"],
        "8500/3": ["duct carcinoma"],
        "8500/2": ["duct carcinoma in situ", "DCIS"],
        "8520/3": ["lobular carcinoma"],
        "9440/3": ["glioblastoma"],
    },
    [
        {
            "subsites": ["C50.2", "C50.4", "C50.8", "C50.9", "C18.7", "C61.9"],
            "histologies": ["8500/2", "8500/3", "8520/3"],
        }
    ],
)
CLASSES = {"subsite": ["C50.9", "C50.4", "C50.8"], "histology": [8500, 8520]}
SPAN_COLUMNS = ["row", "task", "code", "source_row", "start", "end", "weight"]


@pytest.fixture
def write_page(tmp_path, monkeypatch):
    """Return a function that writes a page for a stub coder, which ranks its classes in order."""

    def write(frame, triage, classes=CLASSES, spans=(), book=BOOK, **parameters):
        labels = [np.array(labels, dtype=object) for labels in classes.values()]
        coder = SimpleNamespace(
            triage=lambda *_, **__: pytest.fail("The reports were triaged again."),
            classes_=labels,
            code_book=book,
            predict_proba=lambda X: [
                np.tile(0.7 * 0.25 ** np.arange(len(task)), (len(X), 1)) for task in labels
            ],
        )
        evidence = pd.DataFrame(list(spans), columns=SPAN_COLUMNS)
        monkeypatch.setattr(payload, "explain", lambda *_: evidence)
        path = tmp_path / "page.html"
        parameters = {"audit_fraction": 0} | parameters
        write_review_page(coder, frame, path, triage=triage.set_axis(frame.index), **parameters)
        return path

    return write


@pytest.fixture(scope="package", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    launch = {"chromium": launch_chromium, "firefox": launch_firefox}[request.param]
    with launch(tmp_path_factory.mktemp("downloads")) as launched:
        yield launched


@pytest.fixture
def page(browser, write_page, tmp_path):
    """A browser that fails the test on a script error, and starts with empty storage."""

    def export(*columns):
        browser.download_export(tmp_path / "reviewed.csv")
        table = read_reports(tmp_path / "reviewed.csv").astype(object).fillna("")
        return table[list(columns)].to_numpy().tolist() if columns else table

    browser.show = lambda *arguments, **keywords: browser.open(write_page(*arguments, **keywords))
    browser.reload = lambda: browser.open(tmp_path / "page.html")
    browser.export = export
    yield browser
    browser.evaluate("localStorage.clear()")
    problems = browser.problems.copy()
    browser.problems.clear()
    assert not problems
