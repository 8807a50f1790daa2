"""Rank the morphology codes of CANTEMIST's Spanish oncology cases with `TermMatcher`.

The matcher is fitted on the coded spans. A document's codes are ranked by their best score, and the
metric is the mean average precision. dev1 is for choosing parameters, and dev2 for reporting.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from skpath.icdo import CodeBook
from skpath.terminology import TermMatcher


def compute_mean_average_precision(mentions: pd.DataFrame, true_codes: pd.Series) -> float:
    scores = mentions[mentions["kind"] == "histology"].groupby(["row", "code"])["score"].max()
    rankings = scores.sort_values(ascending=False).reset_index().groupby("row")["code"].agg(list)
    precisions = []
    for row, codes in enumerate(map(set, true_codes)):
        ranks = 1 + np.flatnonzero([code in codes for code in rankings.get(row, [])])
        precisions.append((np.arange(1, len(ranks) + 1) / ranks).sum() / max(len(codes), 1))
    return float(np.mean(precisions))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that holds cantemist.parquet")
    parser.add_argument("--split", choices=["dev1", "dev2"], default="dev2")
    arguments = parser.parse_args()
    documents, spans, names = (
        pd.read_parquet(arguments.data / f"cantemist{suffix}.parquet")
        for suffix in ("", "_mentions", "_codes")
    )
    training_splits = ["train"] if arguments.split == "dev1" else ["train", "dev1"]
    training = documents[documents["split"].isin(training_splits)]
    test = documents[documents["split"] == arguments.split]
    spans = spans.assign(row=pd.Index(training["doc_id"]).get_indexer(spans["doc_id"]))
    code_book = CodeBook(names.dropna().groupby("code")["term"].agg(list).to_dict())

    print(f"| Code book | MAP on {arguments.split} |\n|---|---|")
    for name, book in (("None", None), ("CANTEMIST's Spanish terms", code_book)):
        matcher = TermMatcher(book).fit(training["text"], spans[spans["row"] >= 0])
        score = compute_mean_average_precision(matcher.find_mentions(test["text"]), test["codes"])
        print(f"| {name} | {score:.3f} |", flush=True)


if __name__ == "__main__":
    main()
