"""What `save` omits or rejects, and how `load` handles files that it cannot read."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import torch
from sklearn import config_context
from sklearn.callback import ProgressBar, ScoringMonitor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.metadata_routing import get_routing_for_object

from skpath import (
    CNNClassifier,
    GridSearchCV,
    NaiveBayesClassifier,
    Pipeline,
    SVMClassifier,
    TumorKFold,
    load,
    save,
)
from skpath._backend.module_state import MODULES
from skpath._persistence.container import FORMAT, read_contents, write_contents
from skpath._persistence.declarations import NOT_SAVED
from skpath.exceptions import InputError, ModelFileError
from skpath.metrics import scorer
from tests._persistence.model_files import REPORTS, edit_object, load_fixture, round_trip
from tests.estimators import X, Y, answers


def test_loading_linear_models_in_a_new_process_imports_no_torch(path):
    models = [load_fixture(name) for name in ("svm", "autocoder", "search", "weighted_ensemble")]
    save(models, path)
    script = """if True:
        import sys, skpath
        for model in skpath.load(sys.argv[1]):
            print(model.predict(["Breast core. Ductal carcinoma"])["subsite"].item())
        assert "torch" not in sys.modules
    """
    output = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert output.split() == ["C50.9"] * len(models)


def test_loaded_network_is_built_once_for_prediction(monkeypatch):
    def build_network(**params):
        networks.append(network_class(**params))
        return networks[-1]

    model, networks, network_class = load_fixture("cnn"), [], MODULES["report_network"]
    monkeypatch.setitem(MODULES, "report_network", build_network)
    model.predict(REPORTS[:1])
    model.predict(REPORTS[1:2])
    assert len(networks) == 1


def test_paths_are_omitted_and_a_refit_raises(tmp_path, path):
    vectors = tmp_path / "private-directory.txt"
    vectors.write_text("lung 1 2\nbreast 2 1\nforeignword 0 1\n")
    cnn = CNNClassifier(n_filters=2, embeddings=vectors, max_epochs=1, random_state=0)
    grid = [{"cnn__embeddings": [str(vectors)]}, {"cnn__n_filters": [3]}]
    pipeline = Pipeline([("cnn", cnn)], memory=str(tmp_path / "private-directory"))
    search = GridSearchCV(pipeline, grid, cv=2, refit=lambda results: 0).fit(X, Y)
    loaded = round_trip(search.set_params(refit=True), path)
    assert b"private-directory" not in path.read_bytes()
    assert b"foreignword" not in path.read_bytes()
    assert search.best_params_ == {"cnn__embeddings": str(vectors)}
    np.testing.assert_array_equal(answers(loaded, X), answers(search, X))
    with pytest.raises(ValueError, match=r"embeddings .*not saved with the model"):
        loaded.best_estimator_.fit(X, Y)


def test_objects_of_other_libraries_are_converted(path):
    words = pd.Series(["lung"], index=["private"])
    model = CNNClassifier(embeddings="word2vec", device=torch.device("cpu"), vocabulary=words)
    loaded = round_trip(model, path)
    assert (loaded.embeddings, loaded.device, loaded.vocabulary) == ("word2vec", "cpu", ["lung"])


def test_keyed_vectors_are_omitted(path):
    vectors = pytest.importorskip("gensim.models").KeyedVectors(2)
    vectors.add_vectors(["foreignword"], [[0.0, 1.0]])
    assert round_trip(CNNClassifier(embeddings=vectors), path).embeddings == NOT_SAVED


def test_search_keeps_scorers_and_results_but_omits_splits(path):
    y, grid = Y["subsite"], {"alpha": [0.1, 1]}
    scoring, cv = ["accuracy", "f1_macro"], list(TumorKFold(2).split(X))
    search = GridSearchCV(NaiveBayesClassifier(), grid, cv=cv, scoring=scoring, refit="f1_macro")
    loaded = round_trip(search.fit(X, y), path)
    y_shifted = y.shift(1).fillna(y[0])
    assert loaded.score(X[:4], y_shifted[:4]) == search.score(X[:4], y_shifted[:4])
    assert loaded.score(X[:4], y_shifted[:4]) != loaded.best_estimator_.score(X[:4], y_shifted[:4])
    pd.testing.assert_frame_equal(*(pd.DataFrame(model.cv_results_) for model in (loaded, search)))
    assert all(rows.tobytes() not in path.read_bytes() for split in cv for rows in split)
    with pytest.raises(ValueError, match="not saved with the model"):
        loaded.fit(X, y)


def test_sklearn_callbacks_are_omitted(path):
    pipeline = Pipeline([("bayes", NaiveBayesClassifier())])
    pipeline.set_callbacks(ScoringMonitor(scoring_train=scorer("accuracy")))
    search = GridSearchCV(pipeline, {"bayes__alpha": [1]}, cv=2).fit(X, Y)
    loaded = round_trip(search.set_callbacks(ProgressBar()), path)
    np.testing.assert_array_equal(answers(loaded, X), answers(search, X))
    for model, is_expected in ((search, True), (loaded, False)):
        for estimator in (model, model.estimator, model.best_estimator_):
            assert hasattr(estimator, "_skl_callbacks") == is_expected


def test_skorch_callbacks_are_omitted_from_a_grid(path):
    grid = {"callbacks": [[object()]], "callbacks__checkpoint__dirname": ["private-directory"]}
    loaded = round_trip(GridSearchCV(CNNClassifier(), grid), path)
    assert loaded.param_grid == {name: [None] for name in grid}


def test_metadata_requests_round_trip(path):
    with config_context(enable_metadata_routing=True):
        svm = SVMClassifier().set_fit_request(groups="case").set_score_request(sample_weight=True)
        model = GridSearchCV(
            Pipeline([("svm", svm)]).set_predict_request(groups=False),
            {"svm__C": [1]},
            scoring=scorer("accuracy").set_score_request(sample_weight=False),
            cv=TumorKFold(2).set_split_request(groups="family"),
        )
    loaded = round_trip(model, path)
    with config_context(enable_metadata_routing=True):
        routing = repr(get_routing_for_object(loaded))
        assert routing == repr(get_routing_for_object(model))
    assert "'case'" in routing
    assert "'family'" in routing


class CustomSVM(SVMClassifier):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (TfidfVectorizer(), "TfidfVectorizer in the model"),
        (Pipeline([("words", TfidfVectorizer())]), "TfidfVectorizer in Pipeline.steps"),
        (GridSearchCV(SVMClassifier(), {}, scoring=lambda *_: 0), "function in GridSearchCV.scor"),
        (CustomSVM(), "CustomSVM"),
        (type("SVMClassifier", (SVMClassifier,), {"__module__": __name__})(), "SVMClassifier"),
    ],
)
def test_save_raises_on_unsupported_object_and_keeps_the_existing_file(model, message, path):
    path.write_text("old")
    with pytest.raises(ModelFileError, match=f"Cannot save .*: the {message}.* not supported"):
        save(model, path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_load_raises_on_truncation_or_flipped_bit(path):
    save(NaiveBayesClassifier(min_tumors=1).fit(["left", "right"], [1, 2]), path)
    original = path.read_bytes()
    truncated = [original[:size] for size in (0, 7, 100, len(original) // 2, len(original) - 1)]
    flipped = [
        original[:index] + bytes([original[index] ^ 1]) + original[index + 1 :]
        for index in range(0, len(original), 7)
    ]
    for damaged in (*truncated, *flipped, original + b"\0"):
        path.write_bytes(damaged)
        with pytest.raises(ModelFileError, match=r"damaged|not a skpath model|format 3") as caught:
            load(path)
        assert caught.value.__context__ is None


@pytest.mark.parametrize(
    "content",
    [pickle.dumps(SVMClassifier()), b"text,site\n", safetensors.numpy.save({"w": np.ones(9)})],
    ids=["pickle", "csv", "safetensors"],
)
def test_load_raises_on_other_file_types(content, path):
    path.write_bytes(content)
    with pytest.raises(ModelFileError, match="not a skpath model file"):
        load(path)


def test_load_raises_on_newer_format(path):
    save(SVMClassifier(), path)
    contents = read_contents(path)
    contents.format = FORMAT + 1
    write_contents(contents, path)
    with pytest.raises(ModelFileError, match=f"format {FORMAT + 1}.*Upgrade skpath"):
        load(path)


def test_class_name_is_never_imported(path):
    save(SVMClassifier(), path)
    edit_object(path, "SVMClassifier", lambda entry: entry.update({"class": "this:s"}))
    with pytest.raises(ModelFileError, match="unknown class 'this:s'"):
        load(path)
    assert "this" not in sys.modules


def test_load_raises_on_unknown_value_kind(path):
    save(SVMClassifier(), path)
    edit_object(path, "SVMClassifier", lambda entry: entry["attributes"].update(C={"complex": 1}))
    with pytest.raises(ModelFileError, match="cannot decode"):
        load(path)


def test_missing_file_and_swapped_arguments_raise(path):
    with pytest.raises(ModelFileError, match="no such file"):
        load(path)
    with pytest.raises(InputError, match="model first"):
        save(path, SVMClassifier())
