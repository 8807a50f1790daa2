"""Searches, ensembles and prediction in worker processes equal a serial run."""

import os

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from distributed import Client, LocalCluster
from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky import get_reusable_executor

from skpath import EnsembleClassifier, GridSearchCV, SVMClassifier, TumorKFold, datasets, metrics
from tests.estimators import answers, make

REGISTRY = datasets.make_registry(40, random_state=0)
X, Y = REGISTRY[["text", "tumor_id", "date"]], REGISTRY[["site", "histology"]]


@pytest.fixture(scope="module", params=["dask", "loky"])
def backend(request, tmp_path_factory):
    """The parameters of `parallel_config` for two worker processes that choose their threads."""
    with pytest.MonkeyPatch.context() as patch:
        for library in ("OMP", "MKL", "OPENBLAS"):
            patch.setenv(f"{library}_NUM_THREADS", "1")  # so that what Dask sets is undone too
            patch.delenv(f"{library}_NUM_THREADS")
        if request.param == "loky":
            yield {"backend": "loky", "n_jobs": 2}
            get_reusable_executor(reuse=True).shutdown()
            return
        cluster = LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=str(tmp_path_factory.mktemp("dask")),
        )
        with cluster, Client(cluster):
            yield {"backend": "dask"}


def make_cnn(**params):
    return make("CNNClassifier", mixed_precision=False, **params)


def assert_close(first, second):
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_parallel_search_equals_serial(backend):
    scoring = {
        "f1": metrics.scorer("macro_f1"),
        "process": lambda *_: os.getpid(),
        "threads": lambda *_: torch.get_num_threads(),
    }
    model = make("CaseContextClassifier", encoder=make_cnn())
    grid = {"encoder__hierarchy_weight": [1e-4, 1]}
    serial, parallel = (GridSearchCV(model, grid, scoring=scoring, refit="f1", cv=2) for _ in "ab")
    serial.fit(X["text"], Y, groups=X["tumor_id"])
    with parallel_config(**backend):
        parallel.fit(X["text"], Y, groups=X["tumor_id"])

    def get_fold_scores(search, score):
        return np.concatenate([search.cv_results_[f"split{fold}_test_{score}"] for fold in (0, 1)])

    assert_close(get_fold_scores(parallel, "f1"), get_fold_scores(serial, "f1"))
    assert_close(answers(parallel, X), answers(serial, X))
    assert os.getpid() not in get_fold_scores(parallel, "process")
    assert get_fold_scores(parallel, "threads").max() <= max(joblib.cpu_count() // 2, 1)


def test_parallel_ensemble_equals_serial(backend):
    class Traced(SVMClassifier):
        def _fit(self, reports, labels):
            self.process_ = os.getpid()
            super()._fit(reports, labels)

        def predict_with_embeddings(self, reports):
            return self.compute_log_proba(reports), np.full((len(reports), 1), os.getpid())

    members = [
        ("a", make_cnn(random_state=None)),
        ("b", make_cnn(random_state=None)),
        ("svm", Traced()),
    ]
    serial = EnsembleClassifier(members, random_state=0).fit(X, Y)
    with parallel_config(**backend):
        parallel = EnsembleClassifier(members, random_state=0).fit(X, Y)
        proba, embeddings = answers(parallel, X), parallel.transform(X)
    assert_close(proba, answers(serial, X))
    assert_close(embeddings[:, :-1], serial.transform(X)[:, :-1])
    assert os.getpid() not in (parallel.named_estimators_.svm.process_, embeddings[0, -1])


def test_ensemble_predicts_under_multiprocessing_backend():
    model = make("EnsembleClassifier").fit(X, Y)
    with parallel_config(backend="multiprocessing"):
        proba = answers(model, X)
    assert_close(proba, answers(model, X))


def test_parallel_linear_tasks_equal_serial(backend):
    with parallel_config(**backend):
        parallel = SVMClassifier().fit(X, Y)
    np.testing.assert_array_equal(answers(parallel, X), answers(SVMClassifier().fit(X, Y), X))


def test_chunked_prediction_equals_single_call(backend):
    model = make("CaseContextClassifier", encoder=make_cnn()).fit(X, Y)
    reports = X.sample(frac=1, random_state=0)
    parts = [rows for _, rows in TumorKFold(3).split(reports)]
    with parallel_config(**backend):
        codes = Parallel()(delayed(model.predict)(reports.iloc[rows]) for rows in parts)
    in_order = pd.concat(codes).iloc[np.argsort(np.concatenate(parts))]
    pd.testing.assert_frame_equal(in_order, model.predict(reports))
