import math
import warnings

import numpy as np
import pytest
import torch
from sklearn.base import clone

from skpath import CNNClassifier, HiSANClassifier, LSTMClassifier, datasets, presets
from skpath._text import tokenize
from skpath.icdo import build_hierarchy
from skpath.neural_network._label_descriptions import build_hierarchy_loss
from skpath.nn import ReportNetwork

SMALL = {"embedding_dim": 16, "max_epochs": 2, "random_state": 0}
NETWORKS = [
    CNNClassifier(n_filters=8, **SMALL),
    LSTMClassifier(hidden_size=4, **SMALL),
    HiSANClassifier(attention_dim=8, n_heads=2, **SMALL),
]
BOOK = datasets.make_code_book()


@pytest.fixture(scope="module")
def registry():
    return datasets.make_registry(25, random_state=0)


def test_loss_matches_reference():
    classes = [["C34.1", "C34.3", "C50.9"], ["8070", "8071", "not cancer"]]
    linked = {
        "C34.1": ["C34.1", "C34"],
        "C34.3": ["C34.3", "C34"],
        "C50.9": ["C50.9", "C50"],
        "8070": ["8070", "807"],
        "8071": ["8071", "807"],
        "not cancer": [],
    }
    words = {"C34.1": "upper lobe lung", "C34": "lung", "8070": "squamous carcinoma"}
    y_true = [("C34.1", "8071"), ("C50.9", None), (None, "not cancer"), (None, None)]
    hierarchy = build_hierarchy(classes, "base", None)
    descriptions = tokenize([words.get(node, "") for node in hierarchy.nodes])
    torch.manual_seed(0)
    module = build_hierarchy_loss(
        hierarchy, descriptions, ReportNetwork(1, 3, "lstm", {"hidden_size": 2}, [6], 0)
    )
    vectors, reports, rows = (
        torch.randn(len(descriptions.words), 3),
        torch.randn(4, 4),
        torch.randn(6, 4),
    )

    h, bias = {}, dict(zip(hierarchy.nodes, module.bias.tolist(), strict=True))
    for node, token in zip(hierarchy.nodes, module.code_vectors, strict=True):
        word_vectors = [
            vectors[descriptions.words.index(word)] for word in words.get(node, "").split()
        ]
        h[node] = (
            module.projection.weight @ (sum(word_vectors, token) / (len(word_vectors) + 1))
        ).detach()
    ce2 = 0.0
    for report, labels in zip(reports, y_true, strict=True):
        for task, label in zip(classes, labels, strict=True):
            for node in {node for code in task for node in linked[code]} if label else ():
                probability = 1 / (1 + math.exp(-float(h[node] @ report) - bias[node]))
                ce2 -= math.log(probability if node in linked[label] else 1 - probability)
    distance = 0.0
    for row, code in zip(rows, classes[0] + classes[1], strict=True):
        for node in linked[code]:
            distance += float(((row - h[node]) ** 2).sum())

    class_indices = torch.tensor([[0, 1], [2, -1], [-1, 2], [-1, -1]])
    e = module.embed_nodes(vectors, torch.tensor(descriptions.ids).long())
    assert module.compute_matching_loss(e, reports, class_indices).item() == pytest.approx(
        ce2, rel=1e-5
    )
    assert module.compute_penalty(e, rows).item() == pytest.approx(distance, rel=1e-5)


@pytest.mark.parametrize("network", NETWORKS, ids=lambda network: type(network).__name__)
def test_hierarchy_changes_training_loss(network, registry):
    y = registry[["histology", "grade", "subsite"]].set_axis(["a", "b", "c"], axis=1)
    y.loc[y.index[:2], ["a", "c"]] = [["9999", "C76.5"], ["not cancer", "not cancer"]]
    losses = {
        kind: clone(network).set_params(hierarchy=kind, code_book=BOOK).fit(registry, y).history_
        for kind in (None, "auto", "base", "seer")
    }
    assert losses["auto"] == losses["base"]
    assert losses[None] != losses["base"] != losses["seer"]


def test_matching_weight_scales_matching_loss(registry):
    model = clone(NETWORKS[0]).set_params(learning_rate=1e-12, max_epochs=1)
    zero, single, double = (
        model.set_params(matching_weight=weight).fit(registry, registry["subsite"]).history_[0]
        for weight in (0, 1, 2)
    )
    difference = single["train_loss"] - zero["train_loss"]
    assert difference > 0.1
    assert double["train_loss"] - single["train_loss"] == pytest.approx(difference, rel=1e-4)


def test_hierarchy_weight_reduces_distance_between_siblings(registry):
    def compute_distance(weight):
        y = np.resize(["C34.1", "C34.3", "C50.9"], len(registry))
        model = clone(NETWORKS[0]).set_params(hierarchy_weight=weight, max_epochs=15)
        rows = model.set_params(learning_rate=0.02).fit(registry, y).network_.weights["head.weight"]
        return np.linalg.norm(rows[0] - rows[1])

    assert compute_distance(1.0) < compute_distance(0.0) / 2


def test_inapplicable_hierarchy_raises_or_warns(registry):
    with pytest.raises(ValueError, match="needs a task whose labels are ICD-O-3 codes"):
        CNNClassifier(hierarchy="base").fit(registry, registry["grade"])
    with pytest.raises(ValueError, match="fetch_code_book"):
        CNNClassifier(hierarchy="seer").fit(registry, registry["subsite"])
    weighted = clone(NETWORKS[0]).set_params(hierarchy_weight=0.1)
    with pytest.warns(UserWarning, match="hierarchy_weight has no effect"):
        weighted.fit(registry, registry["grade"])
    with warnings.catch_warnings(action="error", category=UserWarning):
        weighted.fit(registry, registry["subsite"])


def test_code_is_learned_from_code_book_name(registry):
    codes = sorted(set(datasets.make_registry(300, random_state=0)["histology"].dropna()))
    texts = [f"see the prior report number {index}" for index in range(len(codes))]
    names = [BOOK.name(code) for code in codes]
    model = CNNClassifier(embedding_dim=32, n_filters=32, max_epochs=40, random_state=0)
    model.set_params(learning_rate=0.01, code_book=BOOK)
    assert model.fit(texts, codes).score(names, codes) > 0.7
    assert model.set_params(code_names=0).fit(texts, codes).score(names, codes) < 0.3


def test_presets_have_published_sizes_and_fit(registry):
    cnn, lstm = presets.rios2021(), presets.rios2021("lstm", "seer", BOOK)
    assert (cnn.filter_sizes, cnn.n_filters, cnn.embedding_dim) == ((3, 4, 5), 300, 300)
    assert (lstm.hidden_size, lstm.hierarchy, lstm.code_names) == (512, "seer", 0)
    assert set(presets.GRIDS["lambda"]) <= set(cnn.get_params())
    gao = presets.gao2020(context="gru", crf=True).set_params(
        classify__max_epochs=1, classify__encoder__max_epochs=1, classify__encoder__n_filters=4
    )
    layers = gao.fit(registry, registry["site"])[-1].layers_
    assert [layer.kind for layer in layers] == ["embedding_context"]
    with pytest.raises(ValueError, match="encoder must be one of"):
        presets.gao2020("lstm")
