from itertools import pairwise

import numpy as np
import pytest

from skpath._text.line_splitting import split_lines

WORDS = ["\n", "tumor", "a", "2", "(", *".:;/?~*<#", *",-_=", "b", "z"]


def split_reports(reports):
    ids = np.array([WORDS.index(word) for report in reports for word in report], dtype=np.int32)
    ids, offsets = split_lines(ids, np.cumsum([0, *map(len, reports)]), WORDS)
    assert ids.dtype == np.int32
    return [[WORDS[i] for i in ids[start:end]] for start, end in pairwise(offsets)]


def split_line_reference(line, step=0):
    if len(line) <= 50:
        return line
    boundaries = [
        [i for i in range(1, len(line)) if line[i - 1] in ".:;/?~*<#"],
        [i for i in range(1, len(line)) if line[i - 1] in ",-_=" or line[i] in "bz"],
        range(50, len(line), 50),
    ][step]
    pieces = [
        split_line_reference(line[a:b], step + 1) for a, b in pairwise([0, *boundaries, len(line)])
    ]
    return [word for piece in pieces for word in ["\n", *piece]][1:]


def split_reference(report):
    if "\n" not in report:
        return split_line_reference(report)
    end = report.index("\n")
    return [*split_line_reference(report[:end]), "\n", *split_reference(report[end + 1 :])]


@pytest.mark.parametrize("seed", range(5))
def test_split_lines_equals_reference(seed):
    rng = np.random.default_rng(seed)
    reports = []
    for length in rng.choice([0, 1, 50, 51, 100, 101, 400], 100):
        weights = rng.random(len(WORDS)) ** 4
        weights[1] = rng.choice([1, 30, 300])
        reports.append(rng.choice(WORDS, length, p=weights / weights.sum()).tolist())
    assert split_reports(reports) == [split_reference(report) for report in reports]


def test_only_long_lines_are_split():
    half = ["tumor"] * 24
    short, long = [*half, ".", *half, ",", "\n"], [*half, ",", *half, ".", "a", "b"]
    assert split_reports([short, long]) == [short, [*half, ",", *half, ".", "\n", "a", "b"]]


@pytest.mark.parametrize("reports", [[], [[]], [["\n"], [], ["b"], ["."]]])
def test_trivial_reports_are_unchanged(reports):
    assert split_reports(reports) == reports
