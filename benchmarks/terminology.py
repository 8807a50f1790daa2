"""Measure the terminology estimators without labels: accuracy, screening and speed."""

import time
from pathlib import Path

import pandas as pd
from common import build_parser, print_table, read_code_book, read_dataset

from skpath.terminology import ReportabilityClassifier, TermClassifier, TermMatcher


def main() -> None:
    arguments = build_parser(__doc__, code_book=True).parse_args()
    code_book = read_code_book(arguments.icdo)
    reports = read_dataset(arguments.data)
    test = reports[reports["split"] == "test"]

    matcher = TermMatcher(code_book).fit()
    matcher.find_mentions(reports["text"][:10])
    start = time.process_time()
    matcher.find_mentions(reports["text"])
    print(f"find_mentions: {len(reports) / (time.process_time() - start):,.0f} reports a second")

    predicted = TermClassifier(code_book).fit().predict(test["text"])
    is_correct = {"site": predicted["subsite"].str[:3] == test["subsite"].str[:3]}
    is_correct |= {task: predicted[task] == test[task] for task in predicted}
    rows = [(task, f"{100 * mask.mean():.1f}") for task, mask in is_correct.items()]
    print_table(["Task", "Accuracy without labels"], rows)

    screening = read_dataset(arguments.data, "screening")
    cases = pd.read_csv(Path(__file__).parent / "data" / "hard_cases.csv")
    sets = {
        "TCGA, test rows": test["text"],
        **dict(iter(screening.groupby("category")["text"])),
        "hard negatives": cases.loc[cases["kind"] == "not_reportable", "text"],
    }
    models = [ReportabilityClassifier(book).fit() for book in (None, code_book)]
    rows = [
        (name, len(texts), *(f"{100 * model.predict(texts).mean():.1f}" for model in models))
        for name, texts in sets.items()
    ]
    print_table(["Reports", "Count", "Predicted reportable, no book", "With the book"], rows)


if __name__ == "__main__":
    main()
