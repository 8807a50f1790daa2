"""The plotted values, and the literal rendering of labels."""

import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.exceptions import NotFittedError

from skpath import AutoCoder, GridSearchCV, Pipeline, SVMClassifier, datasets, metrics, plot
from skpath.exceptions import InputError
from tests.estimators import X, Y, fitted, make

Y_TRUE = ["C50.9", "C50.9", "C50.9", "C34.1", "C34.1", None]
Y_PRED = ["C34.1", "C34.1", "C50.9", "C34.1", None, "C18.7"]
POINTS = np.array([[0, 0], [9, 0], [9, 9], [0, 9], [4, 4], [30, 30]])
CASES = pd.DataFrame({"text": "Quill", "tumor_id": [*"AAABBC"], "date": [3, 1, 2, 1, 2, 1]})


def create_axes():
    return Figure().subplots()


@pytest.fixture
def ax():
    return create_axes()


def get_scatter_points(ax):
    """Return the points of each labeled scatter, by label."""
    labeled = (item for item in ax.collections if not item.get_label().startswith("_"))
    return {item.get_label(): item.get_offsets().tolist() for item in labeled}


def get_colors(ax):
    return {item.get_label(): item.get_facecolor().tolist() for item in ax.collections}


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_error_map_shares_limits_and_colors(ax):
    full_map = plot.embedding_map(POINTS, Y_TRUE, ax=create_axes())
    assert plot.embedding_map(POINTS, Y_TRUE, Y_PRED, ax=ax) is ax
    assert get_scatter_points(full_map) == {
        "C50.9": POINTS[:3].tolist(),
        "C34.1": POINTS[3:5].tolist(),
    }
    assert get_scatter_points(ax) == {"C50.9": POINTS[:2].tolist(), "C34.1": POINTS[4:5].tolist()}
    assert (ax.get_xlim(), ax.get_ylim()) == (full_map.get_xlim(), full_map.get_ylim())
    assert get_colors(ax) == get_colors(full_map)


def test_tsne_projection_is_deterministic():
    embeddings = fitted("CNNClassifier").transform(X)
    first, second = (
        get_scatter_points(plot.embedding_map(embeddings, Y, task="subsite", ax=create_axes()))
        for _ in "ab"
    )
    assert first == second
    assert [np.shape(points) for points in first.values()] == [(12, 2)] * 3


def test_rare_codes_share_one_color(ax):
    plot.embedding_map(np.zeros((50, 2)), [*range(30), *range(10, 30)], ax=ax)
    assert get_legend_labels(ax) == [*map(str, range(10, 28)), "other"]
    assert len({str(color) for color in get_colors(ax).values()}) == 19
    assert sum(map(len, get_scatter_points(ax).values())) == 50


def test_trajectory_orders_by_date_and_colors_by_prediction(ax):
    assert plot.trajectory(POINTS, Y_TRUE, Y_PRED, CASES, 2, ax=ax) is ax
    assert ax.lines[0].get_xydata().tolist() == POINTS[[1, 2, 0]].tolist()
    assert {annotation.get_text(): annotation.xy for annotation in ax.texts} == {
        "1": (9, 0),
        "2": (9, 9),
        "3": (0, 0),
    }
    assert get_scatter_points(ax) == {"C50.9": [[9, 9]], "C34.1": [[9, 0], [0, 0]]}
    assert (
        get_colors(plot.embedding_map(POINTS, Y_TRUE, ax=create_axes())).items()
        <= get_colors(ax).items()
    )
    assert ax.get_xlabel() == "true: C50.9"


def test_overlapping_points_share_annotation(ax):
    points = np.array([[0, 0], [0, 0], [0.1, 0], [9, 9], [0, 0], [5, 5]])
    plot.trajectory(points, Y_TRUE, Y_PRED, CASES["text"], 0, groups=[*"AAAAAB"], ax=ax)
    assert [annotation.get_text() for annotation in ax.texts] == ["1–3, 5", "4"]


def test_confusions_sorts_by_frequency(ax):
    assert plot.confusions(Y_TRUE, Y_PRED, ax=ax) is ax
    assert [tick.get_text() for tick in ax.get_yticklabels()] == [
        "C50.9 → C34.1",
        "C34.1 → no code",
    ]
    assert [bar.get_width() for bar in ax.patches] == [2, 1]
    assert len(plot.confusions(Y_TRUE, Y_PRED, n_pairs=1, ax=create_axes()).patches) == 1
    assert not plot.confusions(Y_TRUE, Y_TRUE, ax=create_axes()).patches


def test_f1_by_frequency_plots_training_counts(ax):
    train = ["C50.9"] * 40 + [None, "C61.9"]
    assert plot.f1_by_frequency(Y_TRUE, Y_PRED, train, label="first", ax=ax) is ax
    expected = np.column_stack([[0, 40], metrics.per_code(Y_TRUE, Y_PRED)["f1"]])
    np.testing.assert_allclose(ax.collections[0].get_offsets(), expected)
    plot.f1_by_frequency(Y_TRUE, Y_PRED, ["C50.9"] * 4 + ["C34.1"] * 10, label="second", ax=ax)
    np.testing.assert_allclose(ax.lines[1].get_xydata(), [[7, expected[:, 1].mean()]])
    assert get_legend_labels(ax) == ["first", "second"]


def test_search_curve_draws_line_per_parameter_combination(ax):
    grid = {"C": [1, 0.001], "penalty": ["l1", "l2"]}
    scoring = {name: metrics.scorer(name) for name in ("accuracy", "macro_f1")}
    search = GridSearchCV(SVMClassifier(), grid, scoring=scoring, refit="macro_f1", cv=2).fit(X, Y)
    assert plot.search_curve(search, setting="C", ax=ax) is ax
    scores = search.cv_results_["mean_test_macro_f1"]
    assert ax.lines[0].get_xydata().tolist() == [[0.001, scores[2]], [1, scores[0]]]
    assert (get_legend_labels(ax), ax.get_xscale()) == (["penalty=l1", "penalty=l2"], "log")
    with pytest.raises(ValueError, match="setting must be one of 'C', 'penalty'"):
        plot.search_curve(search, ax=ax)
    with pytest.raises(ValueError, match="values are numbers"):
        plot.search_curve(search, setting="penalty", ax=ax)
    with pytest.raises(ValueError, match="metric must be one of"):
        plot.search_curve(search, setting="C", metric="auc", ax=ax)


def test_search_curve_defaults_to_lambda_and_includes_zero(ax):
    grid = {"cnn__hierarchy_weight": [0, 1e-4, 1e-2], "cnn__max_epochs": [1]}
    search = GridSearchCV(Pipeline([("cnn", make("CNNClassifier"))]), grid, cv=2, refit=False)
    plot.search_curve(search.fit(X, Y), ax=ax)
    assert ax.get_xlabel().startswith("λ")
    assert ax.get_xlim()[0] < 0 == ax.lines[0].get_xdata()[0]


def test_history_plots_recorded_losses(ax):
    network = make("CNNClassifier", validation_fraction=0.2)
    assert plot.history(Pipeline([("cnn", network)]).fit(X, Y), ax=ax) is ax
    for line, key in zip(ax.lines, ("train_loss", "valid_loss"), strict=True):
        assert line.get_xydata().tolist() == [
            [item["epoch"], item[key]] for item in network.history_
        ]
    assert get_legend_labels(plot.history(network, score="macro_f1", ax=create_axes())) == [
        "held out"
    ]


@pytest.mark.parametrize("context", [False, True])
def test_coverage_plots_curves_and_thresholds(ax, context):
    reports = datasets.make_registry(600, random_state=0)
    model = make("CaseContextClassifier", context="mean") if context else SVMClassifier()
    coder = AutoCoder(model, target_accuracy=0.8, random_state=0)
    coder.fit(reports, reports[["site"]].rename(columns={"site": r"$\site$"}))
    assert plot.coverage(coder, target_accuracy=0.7, ax=ax) is ax
    curves = coder.coverage_curve().groupby(["task", "reading"], sort=False)
    expected = [curve[["coverage", "accuracy"]].to_numpy().tolist() for _, curve in curves]
    assert [line.get_xydata().tolist() for line in ax.lines[:-1]] == expected
    assert len(expected) == (4 if context else 2)
    thresholds = coder.thresholds(0.7)[["coverage", "accuracy"]].to_numpy().tolist()
    assert [dot.get_offsets()[0].tolist() for dot in ax.collections] == thresholds
    assert ax.lines[-1].get_ydata() == [0.7, 0.7]
    ax.figure.draw_without_rendering()


@pytest.mark.parametrize("label", [r"$\nonsense{$", "_private", "5$ or 6$"])
def test_labels_are_not_parsed_as_math(label):
    y_true, y_pred = [label] * 3 + ["b"] * 3, ["b", label] * 3
    for ax in (
        plot.embedding_map(POINTS, y_true, ax=create_axes()),
        plot.trajectory(POINTS, y_true, y_pred, CASES, 0, ax=create_axes()),
        plot.confusions(y_true, y_pred, ax=create_axes()),
        plot.f1_by_frequency(y_true, y_pred, y_true, label=label, ax=create_axes()),
    ):
        ax.figure.draw_without_rendering()
        matches = [text for text in ax.findobj(Text) if label in text.get_text()]
        assert matches
        assert not any(text.get_parse_math() for text in matches)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda ax: plot.confusions(Y, Y, ax=ax), "task must be one of 'subsite', 'histology'"),
        (lambda ax: plot.confusions(Y_TRUE, Y_PRED[1:], ax=ax), "6 rows"),
        (lambda ax: plot.embedding_map(POINTS[1:], Y_TRUE, ax=ax), "6 rows like y_true"),
        (lambda ax: plot.embedding_map(CASES, Y_TRUE, ax=ax), "a model's transform"),
        (lambda ax: plot.trajectory(POINTS, Y_TRUE, Y_PRED, CASES, "A", ax=ax), "from 0 to 5.$"),
        (lambda ax: plot.trajectory(POINTS, Y_TRUE, Y_PRED, CASES[1:], 0, ax=ax), "X has 5"),
        (lambda ax: plot.trajectory(POINTS, Y_TRUE, Y_PRED, ["a"] * 6, 0, ax=ax), "tumor IDs"),
        (lambda ax: plot.history(fitted("SVMClassifier"), ax=ax), "no training history"),
        (lambda ax: plot.history(fitted("CNNClassifier"), score="accuracy", ax=ax), "validation"),
        (lambda ax: plot.coverage(fitted("SVMClassifier"), ax=ax), "must be an AutoCoder"),
    ],
)
def test_invalid_input_raises_input_error(ax, draw, message):
    with pytest.raises(InputError, match=message):
        draw(ax)


@pytest.mark.parametrize(
    ("draw", "name"),
    [
        (plot.history, "CNNClassifier"),
        (plot.coverage, "AutoCoder"),
        (plot.search_curve, "GridSearchCV"),
    ],
)
def test_unfitted_model_raises(ax, draw, name):
    with pytest.raises(NotFittedError):
        draw(make(name), ax=ax)


def test_default_ax_creates_figure():
    pyplot.switch_backend("agg")
    first, second = plot.confusions(Y_TRUE, Y_PRED), plot.confusions(Y_TRUE, Y_PRED)
    assert first.figure is not second.figure
    pyplot.close("all")


def test_missing_matplotlib_error_names_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"skpath\[plot\]"):
        plot.embedding_map(POINTS, Y_TRUE)
