"""Measure what AutoCoder accepts of reports that it must not code, and screening without labels.

python benchmarks/safety.py DATA --icdo ICDO [--seeds N] [--cache-directory DIRECTORY]

DATA also holds screening.parquet and hard_cases.csv, and ICDO holds IMS's
default.keyword.list.txt. It fits two ensembles besides those of autocoding.py: one without the
code book, and one without the withheld histologies.
"""

import argparse
import copy
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from autocoding import INPUT_COLUMNS, build_coder_parser, fit_coder
from common import print_table, read_code_book, read_dataset

import skpath
from skpath import icdo
from skpath.autocoding import TEXT_RULES, TextRules

# Chromophobe, lobular, mucinous and cholangiocarcinoma, and leiomyosarcoma.
WITHHELD_HISTOLOGIES = ["8317", "8520", "8480", "8160", "8890"]
OWN_HARD_CASES = Path(__file__).parent / "data" / "hard_cases.csv"

type Measurement = tuple[str, pd.Series]
"""A row of the table, and the value of each of its reports."""


def triage_texts(coder: skpath.AutoCoder, texts: pd.Series) -> pd.DataFrame:
    """Triage each text as a tumor of its own."""
    return coder.triage(pd.DataFrame({"text": texts, "tumor_id": None}))


def find_wrong_acceptances(triage: pd.DataFrame, expected: pd.Series) -> pd.Series:
    """Compare with cells like "C18 8140/3". In an empty one, any accepted code is wrong.

    The training histologies have no behavior, so an accepted one stands for /3.
    """
    is_wrong = expected.isna() & triage.filter(regex="auto$").any(axis=1)
    for task, pattern, predicted in (
        ("subsite", r"(C\d\d)", triage["subsite"].str[:3]),
        ("histology", r"(\d{4}/\d)", triage["histology"] + "/3"),
    ):
        codes = expected.str.extract(pattern)[0]
        is_wrong |= (triage[f"{task}_auto"] | triage["auto"]) & codes.notna() & (predicted != codes)
    return is_wrong


def measure_lost_coverage(coder: skpath.AutoCoder, X: pd.DataFrame) -> Iterator[Measurement]:
    """Find the codes that pass their threshold, and that only a rule on the text rejects."""
    unruled = copy.copy(coder)
    unruled.rules_ = replace(coder.rules_, text_rules=TextRules(dict.fromkeys(TEXT_RULES, "off")))
    triage, baseline = coder.triage(X), unruled.triage(X)
    for task in ("subsite", "histology"):
        is_lost = baseline[f"{task}_auto"] & ~triage[f"{task}_auto"]
        yield f"Test rows: {task} coverage lost to the rules on the text", is_lost


def measure_coder(
    options: argparse.Namespace,
    data: dict[str, pd.DataFrame],
    code_book: icdo.CodeBook | None,
    seed: int,
) -> Iterator[Measurement]:
    """Yield the rows of the table that depend on a fit."""
    tcga, screening, hard_cases = data["tcga"], data["screening"], data["hard_cases"]
    train, test = tcga[tcga["split"] == "train"], tcga[tcga["split"] == "test"]
    coder = fit_coder(options, train[INPUT_COLUMNS], train, code_book, seed)
    negatives = screening["text"][screening["category"].isin(["benign", "not_pathology"])]
    is_accepted = triage_texts(coder, negatives).filter(regex="auto$").any(axis=1)
    yield "Benign or non-pathology rows with any code accepted", is_accepted
    triage = triage_texts(coder, hard_cases["text"])
    is_wrong = find_wrong_acceptances(triage, hard_cases["expected"])
    yield "Hard cases with a wrong code accepted", is_wrong
    yield from measure_lost_coverage(coder, test[INPUT_COLUMNS])
    if code_book is not None and seed == 0:
        train = train[~train["histology"].isin(WITHHELD_HISTOLOGIES)]
        coder = fit_coder(options, train[INPUT_COLUMNS], train, code_book, seed)
        withheld = tcga[tcga["histology"].isin(WITHHELD_HISTOLOGIES)]
        triage = coder.triage(withheld[INPUT_COLUMNS])
        is_wrong = (triage["histology_auto"] | triage["auto"]) & (
            triage["histology"] != withheld["histology"]
        )
        yield "Withheld histologies accepted as another code", is_wrong
        for code, values in is_wrong.groupby(withheld["histology"]):
            yield f"Of those, {code}", values


def screen_by_keywords(texts: pd.Series, path: Path) -> np.ndarray:
    """Apply IMS's rule: a positive keyword, as whole words, lies inside no negative one."""
    entries = [line.rpartition("|") for line in path.read_text("utf-8").lower().splitlines()]

    def compile_keywords(kind: str) -> re.Pattern[str]:
        keywords = sorted((word for word, _, tag in entries if tag == kind), key=len, reverse=True)
        return re.compile(rf"(?<!\w)(?=({'|'.join(map(re.escape, keywords))})(?!\w))")

    positive, negative = compile_keywords("positive"), compile_keywords("negative")

    def is_reportable(text: str) -> bool:
        negated = [match.span(1) for match in negative.finditer(text)]
        return any(
            not any(start <= match.start(1) and match.end(1) <= end for start, end in negated)
            for match in positive.finditer(text)
        )

    return np.array([is_reportable(text.lower()) for text in texts])


def list_screening_sets(data: dict[str, pd.DataFrame]) -> list[tuple[str, pd.Series, bool]]:
    """Return the name, the texts and the true reportability of each set."""
    texts, categories = data["screening"]["text"], data["screening"]["category"]
    hard_negatives = data["hard_cases"].query("kind == 'not_reportable'")["text"]
    positives = texts[categories.isin(["malignant", "in_situ"])]
    return [
        ("Sensitivity on TCGA", data["tcga"]["text"], True),
        ("Sensitivity on the malignant and in situ rows", positives, True),
        ("Specificity on the benign rows", texts[categories == "benign"], False),
        ("Specificity on the hard negatives", hard_negatives, False),
    ]


def format_rate(values: pd.Series | np.ndarray | None) -> str:
    return "" if values is None else f"{values.mean():.2%} ({values.sum():,} of {len(values):,})"


def main() -> None:
    parser = build_coder_parser(__doc__)
    options = parser.parse_args()
    if options.data is None or options.icdo is None:
        parser.error("this benchmark needs the data directory and --icdo")
    hard_case_paths = options.data / "hard_cases.csv", OWN_HARD_CASES
    data = {name: read_dataset(options.data, name) for name in ("tcga", "screening")}
    data["hard_cases"] = pd.concat(map(pd.read_csv, hard_case_paths), ignore_index=True)
    code_books = [read_code_book(options.icdo), None]

    results: dict[str, list[pd.Series | None]] = {}
    for column, code_book in enumerate(code_books):
        for seed in range(options.seeds if code_book else 1):
            for name, values in measure_coder(options, data, code_book, seed):
                cells = results.setdefault(name, [None, None, None])
                cells[column] = pd.concat([cells[column], values])
    screens = [skpath.ReportabilityClassifier(code_book).fit() for code_book in code_books]
    for name, texts, expected in list_screening_sets(data):
        predictions = [screen.predict(texts) for screen in screens]
        predictions.append(screen_by_keywords(texts, options.icdo / "default.keyword.list.txt"))
        results[name] = [pd.Series(predicted == expected) for predicted in predictions]
    print_table(
        ["", "With the code book", "Without", "IMS's keywords"],
        ([name, *map(format_rate, cells)] for name, cells in results.items()),
    )


if __name__ == "__main__":
    main()
