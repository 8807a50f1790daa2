"""Write the fixtures in this directory. Only the release that writes format 1 can run it.

    git worktree add ../skpath-format-1 86111c9
    PYTHONPATH=../skpath-format-1 python tests/data/format-1/make_fixtures.py

Each model is saved as NAME.skpath, with its outputs for reports.json in NAME.json. All reports are
synthetic.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors import safe_open
from sklearn import config_context, model_selection, pipeline
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator

import skpath
from skpath.icdo import CodeBook
from skpath.metrics import scorer

DIRECTORY = Path(__file__).parent
TASKS = ["subsite", "histology"]
DIAGNOSES = [
    ("Breast core.\nDuctal carcinoma", "C50.9", 8500),
    ("Breast excision.\nLobular carcinoma", "C50.9", 8520),
    ("Lung, upper lobe.\nAdenocarcinoma", "C34.1", 8140),
    ("Colon polyp.\nAdenocarcinoma", "C18.7", 8140),
]
FINDINGS = ["margins clear", "nodes involved", "necrosis present", "mitoses rare", "stains pending"]
CODE_BOOK = CodeBook(
    {"C50.9": ["Breast"], "C34.1": ["Upper lobe of the lung"], "8500/3": ["Duct carcinoma"]},
    [
        {"subsites": ["C50.9"], "histologies": ["8500/3"]},
        {"subsites": ["C34.1", "C18.7"], "histologies": ["8140/3"]},
    ],
)
NETWORK = {"embedding_dim": 6, "max_epochs": 3, "learning_rate": 0.05, "random_state": 0}
LAYER = {"max_epochs": 1, "cv": 2, "learning_rate": 0.01, "random_state": 0}


def make_table(tumor_count, seed):
    """Return tumors of one to three reports. One diagnosis in ten contradicts the labels."""
    rng, rows = np.random.default_rng(seed), []
    for tumor in range(tumor_count):
        _, *labels = DIAGNOSES[tumor % 4]
        identifiers = f"T{seed}-{tumor}", f"P{seed}-{tumor}", f"Laboratory {tumor % 2}"
        for index in range(1 + tumor % 3):
            diagnosis = DIAGNOSES[(tumor + (rng.random() < 0.1)) % 4][0]
            findings = ", ".join(rng.choice(FINDINGS, rng.integers(1, 5)))
            text = f"{'Addendum' if index == 2 else diagnosis}: {findings}, {tumor + 1} mm."
            rows.append((text, *identifiers, *labels))
    return pd.DataFrame(rows, columns=["text", "tumor_id", "patient_id", "source", *TASKS])


def fit_models():
    """Yield the name and the fitted model of each fixture."""
    table, calibration_table = make_table(60, seed=0), make_table(400, seed=1)
    X, y = table.drop(columns=TASKS), table[TASKS]
    Context = skpath.CaseContextClassifier
    svm, bayes = skpath.SVMClassifier(), skpath.NaiveBayesClassifier(ngram_range=(1, 1))
    cnn = skpath.CNNClassifier(n_filters=4, code_book=CODE_BOOK, **NETWORK)
    frozen_cnn = FrozenEstimator(clone(cnn).fit(X, y))
    steps = [("clean", skpath.ReportCleaner()), ("classify", skpath.LogisticClassifier())]
    members = [("cnn", cnn), ("svm", svm), ("frozen", FrozenEstimator(clone(bayes).fit(X, y)))]
    coder = skpath.make_coder(CODE_BOOK, random_state=0)
    sizes = {"n_filters": 2, "embedding_dim": 4, "max_epochs": 1}
    names = {name: name.rpartition("__")[2] for name in coder.get_params()}
    coder.set_params(**{name: sizes[last] for name, last in names.items() if last in sizes})
    with config_context(enable_metadata_routing=True):
        routed_svm = skpath.SVMClassifier(penalty="l1", C=1.0).set_fit_request(groups="case")
    models = {
        "cleaner": skpath.ReportCleaner(),
        "vectorizer": skpath.ReportVectorizer(),
        "naive_bayes": bayes,
        "logistic": skpath.LogisticClassifier(),
        "svm": svm,
        "svm_l1_routed": routed_svm,
        "lstm": skpath.LSTMClassifier(hidden_size=3, validation_fraction=0.2, **NETWORK),
        "hisan": skpath.HiSANClassifier(attention_dim=4, n_heads=2, **NETWORK),
        "ensemble": skpath.EnsembleClassifier(members, rare_boost=0.2, random_state=0),
        "weighted_ensemble": skpath.EnsembleClassifier(
            [("svm", svm), ("bayes", bayes)], weights={"subsite": [1, 2]}, random_state=0
        ),
        "context_mean": Context(bayes, "mean"),
        "context_concat_online": Context(bayes, "concat", online=True),
        "context_attention_crf": Context(frozen_cnn, crf=True, **LAYER),
        "context_gru": Context(svm, "gru", **LAYER),
        "context_gru_crf_online": Context(frozen_cnn, "gru", crf=True, online=True, **LAYER),
        "context_end_to_end": Context(cnn, reads="embeddings", end_to_end=True, **LAYER),
        "pipeline": skpath.Pipeline(steps),
        "sklearn_pipeline": pipeline.Pipeline(steps),
        "search": skpath.GridSearchCV(
            skpath.Pipeline(steps), {"classify__C": [1, 9]}, scoring=scorer("macro_f1"), cv=2
        ),
        "sklearn_search": model_selection.GridSearchCV(
            bayes, {"alpha": np.array([0.1, 1])}, cv=skpath.TumorKFold(2)
        ),
        "make_coder": coder.set_params(classify__cv=2),
    }
    for name, model in models.items():
        yield name, clone(model).fit(X, y)
    yield "cnn", frozen_cnn.estimator
    yield "frozen", FrozenEstimator(clone(svm).fit(X, y))
    yield "svm_one_task", clone(svm).fit(X["text"], y["histology"])
    search = skpath.GridSearchCV(
        bayes, {"alpha": [0.1, 1]}, scoring=["accuracy", "f1_macro"], refit="f1_macro", cv=2
    )
    yield "search_multimetric", search.fit(X, y["subsite"])

    X_large, y_large = calibration_table.drop(columns=TASKS), calibration_table[TASKS]
    guarantee = {"target_accuracy": 0.8, "confidence": 0.8, "random_state": 0}
    context = FrozenEstimator(Context(svm, **LAYER).fit(X, y))
    autocoder = skpath.AutoCoder(context, code_book=CODE_BOOK, **guarantee)
    yield "autocoder_context", autocoder.fit(X_large, y_large)
    autocoder = skpath.AutoCoder(svm, calibration_size=0.5, **guarantee)
    yield "autocoder", autocoder.fit(X_large, y_large)


def compute_outputs(model, X):
    """Return the outputs of `model` for `X` as JSON values."""
    outputs = {}
    if is_classifier(model):
        outputs["probabilities"] = np.column_stack(as_list(model.predict_proba(X))).tolist()
        outputs["codes"] = np.asarray(model.predict(X)).tolist()
    elif isinstance(model, skpath.ReportVectorizer):
        outputs["features"] = model.transform(X).toarray().tolist()
    else:
        outputs["texts"] = model.transform(X)["text"].tolist()
    if isinstance(model, skpath.AutoCoder):
        outputs["thresholds"] = model.thresholds().to_dict("list")
        outputs["strict_thresholds"] = model.thresholds(0.9).to_dict("list")
        outputs["triage"] = model.triage(X).to_dict("list")
    return outputs


def as_list(probabilities):
    return probabilities if isinstance(probabilities, list) else [probabilities]


def main():
    X = make_table(12, seed=2).drop(columns=TASKS)
    X.loc[6, "source"] = "Another laboratory"
    X.to_json(DIRECTORY / "reports.json", orient="records", indent=1)
    for name, model in fit_models():
        path = DIRECTORY / f"{name}.skpath"
        skpath.save(model, path)
        with safe_open(path, framework="numpy") as file:
            assert json.loads(file.metadata()["skpath"])["format"] == 1
        path.with_suffix(".json").write_text(json.dumps(compute_outputs(model, X)) + "\n")


if __name__ == "__main__":
    main()
