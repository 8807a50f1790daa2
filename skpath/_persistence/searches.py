"""Apply parameter converters to a search's grid and results, and restore its scorers."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring

from skpath._persistence.declarations import State

type Converters = Mapping[str, Callable[[Any], Any]]


def convert_search(state: State, converters: Converters) -> State:
    """Return the state of a search with each candidate's parameters converted."""
    grid, state = state["param_grid"], dict(state)
    if isinstance(grid, Mapping):
        state["param_grid"] = _convert_columns(grid, converters)
    else:
        state["param_grid"] = [_convert_columns(subgrid, converters) for subgrid in grid]
    if results := state.get("cv_results_"):
        candidates = [_convert_candidate(params, converters) for params in results["params"]]
        state["cv_results_"] = _convert_columns(results, converters) | {"params": candidates}
    if "best_params_" in state:
        state["best_params_"] = _convert_candidate(state["best_params_"], converters)
    return state


def restore_scorers(search: Any) -> None:
    """Set ``scorer_`` on a fitted search. scikit-learn's scorers hold functions."""
    if not hasattr(search, "cv_results_"):
        return
    scoring = search.scoring
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        search.scorer_ = {
            name: check_scoring(search.estimator, metric) for name, metric in scoring.items()
        }
    else:
        search.scorer_ = check_scoring(search.estimator, scoring)


def _find_converter(name: str, converters: Converters) -> Callable[[Any], Any] | None:
    """Find the converter for ``embeddings``, ``cnn__embeddings`` or ``param_embeddings``."""
    components = name.removeprefix("param_").split("__")
    # skorch's ``callbacks__checkpoint__dirname`` belongs to ``callbacks``.
    return converters.get("callbacks" if "callbacks" in components else components[-1])


def _convert_candidate(params: Mapping[str, Any], converters: Converters) -> State:
    return {
        name: convert(value) if (convert := _find_converter(name, converters)) else value
        for name, value in params.items()
    }


def _convert_columns(columns: Mapping[str, Any], converters: Converters) -> State:
    """Convert a grid or ``cv_results_``, where each name has many values."""
    converted = dict(columns)
    for name, column in columns.items():
        if convert := _find_converter(name, converters):
            converted[name] = values = [convert(value) for value in column]
            if np.ma.isMA(column):
                converted[name] = np.ma.MaskedArray(np.fromiter(values, object), column.mask)
    return converted
