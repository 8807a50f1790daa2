"""`explain`."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skpath._meta import apply_transformers, is_stateless, unwrap_classifier
from skpath._text import iter_text_chunks, tokenize
from skpath._utils import check_count, split_by_size
from skpath._validation import MISSING, Reports, Tasks, check_reports, take_texts
from skpath.base import ContextScope, ReportClassifier
from skpath.exceptions import InputError
from skpath.inspection._spans import WordSpans

_CHUNK_CHARACTERS = 2_000_000
_MIN_RELATIVE_WEIGHT = 0.05  # of the weight of a code's best span

type Span = tuple[float, int, int, int]  # weight, source row, start, end
type Query = tuple[int, int, int]  # source row, task, class index


class _SpanSearch(NamedTuple):
    """The `rows` of a case that got one code, and the `sources` that may hold its evidence."""

    task: int
    class_index: int
    sources: list[int]
    rows: list[int]


def explain(model: Any, X: Any, groups: Any = None, *, n_spans: int = 5) -> pd.DataFrame:
    """Find the phrases behind each predicted code.

    A phrase is evidence if it supports the code more than the competing codes.

    Parameters
    ----------
    model : estimator
        A fitted skpath classifier or scikit-learn text classifier, possibly in a search or a
        pipeline. Steps in front of a skpath classifier must not change the tokens of a report.
    X : strings or frame
        The reports.
    groups : array-like, optional
        Tumor IDs; shorthand for ``X["tumor_id"]``.
    n_spans : int, default=5
        The maximum number of spans for each report and task.

    Returns
    -------
    spans : DataFrame
        The columns are ``row``, ``task``, ``code``, ``source_row``, ``start``, ``end`` and
        ``weight``. Rows are indices into `X`. A span is ``text[start:end]`` of the report at
        ``source_row``, as it was passed; only in a context model can that differ from ``row``.
        The spans of a row and task come best first and do not overlap. Their weights are positive,
        and are comparable only with each other.

    Examples
    --------
    >>> from skpath import SVMClassifier, explain
    >>> model = SVMClassifier(min_tumors=1).fit(["Breast", "Lung"], ["C50.9", "C34.9"])
    >>> explain(model, ["Biopsy. Lung."])[["code", "start", "end"]].to_numpy().tolist()
    [['C34.9', 8, 12]]
    """
    check_count("n_spans", n_spans)
    classifier, inputs = unwrap_classifier(model)[1], check_reports(X, groups)
    check_is_fitted(classifier)
    reports = _apply_traceable_steps(model, inputs)
    scope = classifier.get_context_scope()
    class_indices = np.stack(classifier.predict_class_indices(reports), axis=1)
    searches = list(_iter_searches(reports, class_indices, scope))
    is_ignored = classifier.find_ignored_rows(reports)
    is_alone = classifier.find_rows_without_context(reports)
    queries = {
        (source, task, index)
        for task, index, sources, _ in searches
        for source in sources
        if not is_ignored[source]
    }
    spans: dict[Query, list[Span]] = {}
    for alone in (False, True):
        subset = {query for query in queries if is_alone[query[0]] == alone}
        spans |= _find_spans(classifier, inputs.texts, subset, n_spans, alone)
    selected = {}
    for task, index, sources, rows in searches:
        best, best_until = list[Span](), {}
        for source in sources:
            best = nlargest(n_spans, best + spans.get((source, task, index), []))
            best_until[source] = best
        for row in rows:
            selected[row, task] = best if scope is ContextScope.CASE else best_until[row]
    return _build_frame(selected, classifier.tasks_, class_indices)


def _apply_traceable_steps(model: Any, reports: Reports) -> Reports:
    """Return the classifier's input. Raise if a step at any depth changes the tokens."""
    transformers, classifier = unwrap_classifier(model)
    transformed = apply_transformers(transformers, reports)
    steps = [type(step).__name__ for step in transformers if not is_stateless(step)]
    if steps and not _have_equal_tokens(reports.texts, transformed.texts):
        raise InputError(
            f"explain cannot trace evidence back through {', '.join(steps)}: a step in front of "
            "the classifier changes the tokens of a report. Apply that step yourself, and explain "
            "the classifier on its output.",
            parameter="model",
        )
    for subestimator in classifier.get_subestimators():
        _apply_traceable_steps(subestimator, transformed)
    return transformed


def _have_equal_tokens(first: pd.Series, second: pd.Series) -> bool:
    def iter_tokens(texts: pd.Series) -> Iterator[list[str]]:
        return (tokens for chunk in iter_text_chunks(texts) for tokens in tokenize(chunk))

    pairs = zip(iter_tokens(first), iter_tokens(second), strict=True)
    return first.equals(second) or all(left == right for left, right in pairs)


def _iter_searches(
    reports: Reports, class_indices: np.ndarray, scope: ContextScope
) -> Iterator[_SpanSearch]:
    """Yield a search for each task and predicted code of each case. Sources are in date order."""
    order, offsets = reports.group_by_tumor()
    if scope is ContextScope.OWN:
        offsets = np.arange(len(reports) + 1)
    for start, stop in pairwise(offsets):
        case = order[start:stop].tolist()
        for task, predicted in enumerate(class_indices[case].T.tolist()):
            for index in set(predicted):
                positions = [position for position, other in enumerate(predicted) if other == index]
                sources = case if scope is ContextScope.CASE else case[: positions[-1] + 1]
                yield _SpanSearch(task, index, sources, [case[position] for position in positions])


def _find_spans(
    classifier: ReportClassifier, texts: pd.Series, queries: set[Query], n_spans: int, alone: bool
) -> dict[Query, list[Span]]:
    """Return each query's spans. One pass over a report serves one query of every task."""
    passes: dict[tuple[int, int], list[int]] = defaultdict(
        lambda: [MISSING] * len(classifier.tasks_.names)
    )
    pass_counts: dict[tuple[int, int], int] = defaultdict(int)
    for source, task, index in sorted(queries):
        passes[source, pass_counts[source, task]][task] = index
        pass_counts[source, task] += 1
    sources, class_indices = [source for source, _ in passes], list(passes.values())
    lengths = texts.str.len().to_numpy(dtype=np.int64)[sources]
    spans = {}
    for chunk in split_by_size(lengths + 512, _CHUNK_CHARACTERS) if sources else ():
        chunk_texts = take_texts(texts, sources[chunk])
        weights, offsets, _ = classifier.compute_token_attributions(
            chunk_texts, np.array(class_indices[chunk]), alone
        )
        for source, indices, text, bounds in zip(
            sources[chunk], class_indices[chunk], chunk_texts, pairwise(offsets), strict=True
        ):
            words = WordSpans.from_text(text)
            for task, index in enumerate(indices):
                phrases = words.select_phrases(weights[slice(*bounds), task], n_spans)
                spans[source, task, index] = [
                    (weight, source, start, end) for weight, start, end in phrases
                ]
    return spans


def _build_frame(
    selected: dict[tuple[int, int], list[Span]], tasks: Tasks, class_indices: np.ndarray
) -> pd.DataFrame:
    labels = [classes.tolist() for classes in tasks.classes]
    records = [
        (row, tasks.names[task], labels[task][class_indices[row, task]], source, start, end, weight)
        for (row, task), spans in sorted(selected.items())
        for weight, source, start, end in spans
        if weight >= _MIN_RELATIVE_WEIGHT * spans[0][0]
    ]
    columns = ["row", "task", "code", "source_row", "start", "end", "weight"]
    dtypes = dict.fromkeys(["row", "source_row", "start", "end"], "int64") | {"weight": "float64"}
    return pd.DataFrame(records, columns=columns, dtype=object).astype(dtypes)
