"""The models of each table of accuracy.py."""

from collections.abc import Iterator
from dataclasses import dataclass

from common import TASKS
from sklearn.base import BaseEstimator, clone

import skpath
from skpath import CaseContextClassifier, CNNClassifier, presets
from skpath.icdo import CodeBook

type ParamsByEncoder = dict[str, dict[str, float]]

CODE_TASKS = tuple(TASKS[:2])
CONTEXT_LAYERS = {
    "GRU": {"context": "gru"},
    "GRU + CRF": {"context": "gru", "crf": True},
    "Attention": {"context": "attention"},
    "Attention + CRF": {"context": "attention", "crf": True},
}
MODES = {"offline": False, "online": True}
TRANSFORMER_NAME = "sentence-transformers/all-MiniLM-L6-v2"
# The papers' networks, reduced so that two cores can fit them many times.
REDUCED_PARAMS: ParamsByEncoder = {
    "cnn": {"embedding_dim": 128, "batch_size": 64, "learning_rate": 4e-3},
    "lstm": {"embedding_dim": 48, "hidden_size": 32, "max_epochs": 5, "learning_rate": 1e-2},
    "hisan": {
        "embedding_dim": 128,
        "attention_dim": 128,
        "n_heads": 4,
        "max_epochs": 6,
        "learning_rate": 4e-3,
    },
}


@dataclass(frozen=True)
class Row:
    """A model to fit for each seed, once on each of `task_sets`."""

    name: str
    model: BaseEstimator
    task_sets: tuple[tuple[str, ...], ...] = (tuple(TASKS),)
    has_frozen_encoder: bool = False  # the encoder is fitted once for all such rows
    is_seed_ensemble: bool = False
    train_count: int | None = None  # the size of a random sample of the training rows


def iter_default_rows(book: CodeBook, sizes: ParamsByEncoder) -> Iterator[Row]:
    yield Row("`NaiveBayesClassifier()`", skpath.NaiveBayesClassifier())
    yield Row("`LogisticClassifier()`", skpath.LogisticClassifier())
    yield Row("`CNNClassifier(hierarchy=None)`", CNNClassifier(hierarchy=None))
    yield Row("`CNNClassifier()`", CNNClassifier())
    yield Row(
        "`CNNClassifier(code_book=book, code_names=0)`", CNNClassifier(code_book=book, code_names=0)
    )
    yield from iter_hospital_rows(book, sizes)


def iter_hospital_rows(book: CodeBook, sizes: ParamsByEncoder) -> Iterator[Row]:
    yield Row("`SVMClassifier()`", skpath.SVMClassifier())
    yield Row("`CNNClassifier(code_book=book)`", CNNClassifier(code_book=book))
    yield Row("`make_coder(book, context=None)`", skpath.make_coder(book, context=None))


def iter_hisan_rows(book: CodeBook, sizes: ParamsByEncoder) -> Iterator[Row]:
    yield Row("`HiSANClassifier()`", skpath.HiSANClassifier())


def iter_transformer_rows(book: CodeBook, sizes: ParamsByEncoder) -> Iterator[Row]:
    yield Row("`CNNClassifier(code_book=book)`", CNNClassifier(code_book=book))
    variants = {"frozen, 40 epochs": {"fine_tune": False, "max_epochs": 40}, "fine-tuned": {}}
    for name, params in variants.items():
        model = skpath.TransformerClassifier(TRANSFORMER_NAME, code_book=book, **params)
        yield Row(f"`TransformerClassifier`, all-MiniLM-L6-v2, {name}", model)


def iter_term_rows(book: CodeBook, sizes: ParamsByEncoder) -> Iterator[Row]:
    yield Row("`TermClassifier(book)`", skpath.TermClassifier(book), (CODE_TASKS,))
    coder = skpath.make_coder(book, context=None)
    yield Row("`make_coder(book, context=None)`", coder, (CODE_TASKS,))


def iter_learning_curve_rows(book: CodeBook, sizes: ParamsByEncoder) -> Iterator[Row]:
    """Only `TermClassifier` can be fitted without labels."""
    terms, coder = iter_term_rows(book, sizes)
    yield Row(f"{terms.name}, 0 tumors", terms.model, terms.task_sets, train_count=0)
    for size, count in {"100": 100, "1,000": 1000, "all": None}.items():
        for row in (terms, coder):
            yield Row(f"{row.name}, {size} tumors", row.model, row.task_sets, train_count=count)


def iter_rios_rows(book: CodeBook, sizes: ParamsByEncoder) -> Iterator[Row]:
    joint, separate = (CODE_TASKS,), tuple((task,) for task in CODE_TASKS)
    yield Row("Naive Bayes", skpath.NaiveBayesClassifier(), joint)
    yield Row("Logistic regression", skpath.LogisticClassifier(), joint)
    yield Row("SVM", skpath.SVMClassifier(), joint)
    for encoder in ("cnn", "lstm"):
        name = encoder.upper()
        flat, base, seer = (
            presets.rios2021(encoder, hierarchy, book).set_params(**sizes.get(encoder, {}))
            for hierarchy in (None, "base", "seer")
        )
        yield Row(name, flat, separate)
        yield Row(f"Multi-task {name}", flat, joint)
        for hierarchy, model in {"base": base, "SEER": seer}.items():
            yield Row(f"Multi-task {name} + {hierarchy}", model, joint)
            yield Row(f"Ensemble of {name} + {hierarchy}", model, joint, is_seed_ensemble=True)


def iter_context_rows(book: CodeBook, sizes: ParamsByEncoder) -> Iterator[Row]:
    yield Row("Each report alone", CNNClassifier())
    for mode, online in MODES.items():
        model = CaseContextClassifier(CNNClassifier(), online=online)
        yield Row(f"Mean, {mode}", clone(model).set_params(context="mean"), has_frozen_encoder=True)
        yield Row(f"Default over a frozen encoder, {mode}", model, has_frozen_encoder=True)
        yield Row(f"Default, {mode}", model)


def iter_gao_rows(book: CodeBook, sizes: ParamsByEncoder) -> Iterator[Row]:
    for encoder, name in {"cnn": "CNN", "hisan": "HiSAN"}.items():
        preset = presets.gao2020(encoder)[-1]
        preset.encoder.set_params(**sizes.get(encoder, {}))
        yield Row(f"{name} alone", preset.encoder)
        for mode, online in MODES.items():
            if encoder == "cnn":  # as in the paper
                model = clone(preset).set_params(online=online, context="concat")
                yield Row(f"{name}, concatenation, {mode}", model)
            for method, params in CONTEXT_LAYERS.items():
                model = clone(preset).set_params(online=online, **params)
                yield Row(f"{name}, {method}, {mode}", model, has_frozen_encoder=True)
    preset = presets.gao2020()[-1].set_params(end_to_end=True)
    preset.encoder.set_params(**sizes.get("cnn", {}))
    for method, params in CONTEXT_LAYERS.items():
        yield Row(f"CNN, {method}, offline, end to end", clone(preset).set_params(**params))


def iter_nicta_rows(book: CodeBook, sizes: ParamsByEncoder) -> Iterator[Row]:
    task_sets = (("label",),)
    yield Row("Each sentence alone", CNNClassifier(), task_sets)
    for mode, online in MODES.items():
        for method, params in CONTEXT_LAYERS.items():
            model = CaseContextClassifier(CNNClassifier(), online=online, **params)
            yield Row(f"{method}, {mode}", model, task_sets)
