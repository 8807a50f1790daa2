"""skorch's callbacks, and resuming from a checkpoint."""

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.callback import FitCallback
from sklearn.metrics import accuracy_score
from skorch.callbacks import (
    Callback,
    Checkpoint,
    EarlyStopping,
    EpochScoring,
    Freezer,
    GradientNormClipping,
    LoadInitState,
    LRScheduler,
    ProgressBar,
    TensorBoard,
)

import skpath
from skpath import CNNClassifier, datasets
from skpath.exceptions import InputError

X = datasets.make_registry(40, random_state=0)
Y = X[["site", "laterality"]].assign(parity=(np.arange(len(X)) % 2))
TINY = CNNClassifier(embedding_dim=8, n_filters=8, filter_sizes=[2], max_epochs=3, random_state=0)


def fit_model(*callbacks, y=Y, **params):
    return clone(TINY).set_params(callbacks=list(callbacks), **params).fit(X, y)


def get_column(model, key):
    return [epoch[key] for epoch in model.history_]


def assert_same_weights(actual, expected):
    np.testing.assert_equal(actual.network_.weights, expected.network_.weights)


class Killed(BaseException):
    pass


class Kill(Callback):
    """Stops the fit in the middle of an epoch."""

    def __init__(self, epoch):
        self.epoch = epoch

    def on_batch_end(self, net, **kwargs):
        if len(net.history) == self.epoch and len(net.history[-1]["batches"]) == 3:
            raise Killed


class GradientRecorder(Callback):
    def initialize(self):
        self.norms_ = []

    def on_grad_computed(self, net, **kwargs):
        gradients = [p.grad.to_dense() for p in net.module_.parameters() if p.grad is not None]
        self.norms_.append(float(torch.nn.utils.get_total_norm(gradients)))


SCHEDULERS = torch.optim.lr_scheduler
RESUMED_FITS = {
    "default": ([], {"code_book": datasets.make_code_book(), "batch_size": 3}),
    "early_stopping": ([], {"patience": 2, "learning_rate": 0.3, "monitor": "loss"}),
    "epoch_scheduler": ([LRScheduler(SCHEDULERS.StepLR, step_size=1, gamma=0.5)], {}),
    "numpy_scheduler": ([LRScheduler()], {}),
    "batch_scheduler": (
        [LRScheduler(SCHEDULERS.OneCycleLR, step_every="batch", max_lr=0.01, total_steps=70)],
        {},
    ),
}


@pytest.mark.parametrize(("callbacks", "params"), RESUMED_FITS.values(), ids=RESUMED_FITS)
def test_killed_fit_resumes_to_same_weights(callbacks, params, tmp_path):
    checkpoint, recorder = Checkpoint(monitor=None, dirname=tmp_path), GradientRecorder()
    resumable = [checkpoint, *callbacks, LoadInitState(checkpoint)]
    params = {"max_epochs": 4, **params}
    expected = fit_model(*callbacks, recorder, **params)
    step_count = len(recorder.norms_)
    with pytest.raises(Killed):
        fit_model(*resumable, Kill(3), **params)
    resumed = fit_model(*resumable, recorder, **params)
    assert_same_weights(resumed, expected)
    assert get_column(resumed, "train_loss") == get_column(expected, "train_loss")
    assert 0 < len(recorder.norms_) <= step_count / 2
    assert_same_weights(fit_model(*resumable, Kill(4), **params), expected)


def test_resume_tolerates_kill_between_checkpoint_files(tmp_path):
    checkpoint = Checkpoint(monitor=None, dirname=tmp_path)
    resumable = [checkpoint, LoadInitState(checkpoint)]
    with pytest.raises(Killed):
        fit_model(*resumable, Kill(2))
    stale_files = {
        name: (tmp_path / name).read_bytes() for name in ("optimizer.pt", "history.json")
    }
    with pytest.raises(Killed):
        fit_model(*resumable, Kill(3))
    for name, content in stale_files.items():
        (tmp_path / name).write_bytes(content)
    assert_same_weights(fit_model(*resumable), fit_model())


def test_checkpoint_of_other_fit_or_corrupt_checkpoint_raises(tmp_path):
    checkpoint = Checkpoint(monitor=None, dirname=tmp_path)
    fit_model(checkpoint, max_epochs=1)
    for params in ({"y": Y.assign(parity=1 - Y["parity"])}, {"n_filters": 4}, {"random_state": 1}):
        with pytest.raises(InputError, match="checkpoint of a fit with other reports"):
            fit_model(LoadInitState(checkpoint), **params)
    (tmp_path / "optimizer.pt").write_bytes((tmp_path / "optimizer.pt").read_bytes()[:99])
    with pytest.raises(InputError, match="corrupt"):
        fit_model(LoadInitState(checkpoint))


def test_default_checkpoint_saves_best_validation_epoch(tmp_path):
    model = fit_model(Checkpoint(dirname=tmp_path, load_best=True), learning_rate=0.3, max_epochs=5)
    assert len(model.history_) < 5
    assert model.history_[-1]["valid_loss"] == min(get_column(model, "valid_loss"))
    saved = torch.load(tmp_path / "params.pt")["network.head.weight"]
    np.testing.assert_array_equal(saved, model.network_.weights["head.weight"])


def test_gradient_clipping_bounds_norm_of_all_gradients():
    before, after = GradientRecorder(), GradientRecorder()
    fit_model(("before", before), GradientNormClipping(0.01), ("after", after), max_epochs=1)
    assert min(before.norms_) > 0.1
    assert after.norms_ == pytest.approx([0.01] * 16, rel=1e-3)


def test_scheduler_replaces_default_schedule_for_all_weights():
    stop = LRScheduler(SCHEDULERS.StepLR, step_size=1, gamma=0.0)
    model = fit_model(stop)
    assert get_column(model, "event_lr") == [TINY.learning_rate, 0, 0]
    assert_same_weights(model, fit_model(stop, max_epochs=1))


@pytest.mark.parametrize("use_caching", [True, False])
@pytest.mark.parametrize("scoring", ["accuracy", accuracy_score])
def test_epoch_scoring_averages_labeled_rows_over_tasks(scoring, use_caching):
    callback = EpochScoring(scoring, lower_is_better=False, name="score", use_caching=use_caching)
    model = fit_model(callback, y=Y.assign(parity=Y["parity"].mask(np.arange(len(X)) % 3 == 0)))
    assert get_column(model, "score") == pytest.approx(get_column(model, "valid_accuracy"))
    assert len(model.history_) == TINY.max_epochs


def test_epoch_scoring_on_training_data_does_not_change_fit():
    model = fit_model(EpochScoring("roc_auc", on_train=True), y=Y["parity"])
    assert all(0 < score < 1 for score in get_column(model, "roc_auc"))
    assert_same_weights(model, fit_model(y=Y["parity"]))


def test_tensorboard_logs_history(tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    from torch.utils.tensorboard import SummaryWriter

    model = clone(TINY).set_params(callbacks=[TensorBoard(SummaryWriter(tmp_path))])
    model = clone(model).fit(X, Y)
    logged = events.EventAccumulator(str(tmp_path)).Reload().Scalars("Loss/train_loss")
    assert [event.value for event in logged] == pytest.approx(get_column(model, "train_loss"))
    skpath.save(model, tmp_path / "model.skpath")
    assert skpath.load(tmp_path / "model.skpath").callbacks is None


def test_skorch_early_stopping_ends_fit():
    model = fit_model(EarlyStopping("train_loss", patience=1, threshold=0.99), max_epochs=9)
    assert len(model.history_) == 2


def test_freezer_freezes_word_embeddings():
    short, long = (fit_model(Freezer("*word_embeddings*"), max_epochs=count) for count in (1, 2))
    for key, weights in short.network_.weights.items():
        assert np.array_equal(weights, long.network_.weights[key]) == key.startswith("word")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"callbacks": Kill(1)}, "must be a list"),
        ({"callbacks": [print]}, "Callback instances"),
        ({"callbacks": [Checkpoint(monitor=None, f_pickle="net.pkl")]}, "training reports"),
        ({"callbacks": [Checkpoint()], "validation_fraction": 0}, "needs validation reports"),
    ],
)
def test_invalid_callbacks_raise(params, message):
    with pytest.raises(InputError, match=message) as error:
        clone(TINY).set_params(**params).fit(X, Y)
    assert error.value.parameter == "callbacks"


def test_scikit_learn_callback_receives_epochs_and_can_stop():
    class StopAfterEpoch(FitCallback):
        def on_fit_task_end(self, estimator, context):
            return context.task_name == "epoch"

    assert len(clone(TINY).set_callbacks(StopAfterEpoch()).fit(X, Y).history_) == 1


def test_progress_bar_reads_the_size_of_the_training_set():
    bar = ProgressBar()
    model = fit_model(bar, max_epochs=1, validation_fraction=0)
    assert bar.pbar_.total == -(-len(X) // model.batch_size)


def test_set_params_changes_the_callback_of_one_clone_only():
    scheduler = LRScheduler("StepLR", step_size=1, gamma=1.0)
    for item, name in ((scheduler, "LRScheduler"), (("decay", scheduler), "decay")):
        model = fit_model(item, max_epochs=2, **{f"callbacks__{name}__gamma": 0.5})
        assert get_column(model, "event_lr") == pytest.approx([3e-3, 1.5e-3])
        assert scheduler.gamma == 1.0
    with pytest.raises(InputError, match=r"one of the callbacks \['decay'\]"):
        model.set_params(callbacks__other__gamma=0.5)
