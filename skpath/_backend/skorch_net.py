"""The skorch `NeuralNet` that trains every module. No other module imports skorch."""

import math
import os
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from skorch import NeuralNet
from skorch.callbacks import (
    BatchScoring,
    Callback,
    Checkpoint,
    EarlyStopping,
    EpochScoring,
    LoadInitState,
    LRScheduler,
    PassthroughScoring,
)
from skorch.utils import TeeGenerator
from torch import Tensor, nn
from tqdm import tqdm

from skpath._backend import resuming
from skpath._backend.batching import Batch, BatchLoader
from skpath._backend.scoring import compute_validation_scores, score_tasks
from skpath._backend.training import TrainingConfig
from skpath._utils import write_atomically
from skpath.exceptions import InputError, warn
from skpath.nn import RowAdam, get_sparse_gradient

_WARM_UP_FRACTION = 0.05
_DEFAULT_PATIENCE = 3
_STATEFUL_CALLBACKS = (EarlyStopping, LRScheduler, PassthroughScoring)


class ReportNet(NeuralNet):
    """A net whose module returns ``(logits, loss)``, and whose datasets are `BatchLoader`s.

    It differs from `NeuralNet` in two ways. Ctrl-C propagates, and `max_epochs` includes the
    epochs of a loaded checkpoint.
    """

    def __init__(
        self,
        module: nn.Module,
        config: TrainingConfig,
        train_loader: BatchLoader,
        valid_loader: BatchLoader,
        progress_bar: tqdm,
        device: torch.device,
    ) -> None:
        super().__init__(
            module,
            criterion=nn.Identity,
            optimizer=RowAdam,
            lr=config.learning_rate,
            max_epochs=config.max_epochs,
            batch_size=config.batch_size,
            callbacks=[_check_callback(item) for item in config.callbacks],
            device=device,
            verbose=0,
        )
        self.config, self.progress_bar = config, progress_bar
        self.train_loader, self.valid_loader = train_loader, valid_loader
        self.loaded_state_: dict[str, Any] | None = None

    def get_default_callbacks(self) -> list[tuple[str, Callback]]:
        config, callbacks = self.config, super().get_default_callbacks()
        if len(self.valid_loader.indices):
            callbacks.append(("valid_scores", _ValidationScoring(config.monitor)))
            if config.early_stopping and (config.patience or not self._has_callback(EarlyStopping)):
                patience = config.patience or _DEFAULT_PATIENCE
                stopping = EarlyStopping("valid_score", patience, 0, "abs", False, load_best=True)
                callbacks.append(("early_stopping", stopping))
        if not self._has_callback(LRScheduler):
            callbacks.append(("lr_schedule", _LinearSchedule()))
        return callbacks

    def _has_callback(self, callback_class: type) -> bool:
        items = (item[-1] if isinstance(item, tuple) else item for item in self.callbacks)
        return any(isinstance(item, callback_class) for item in items)

    def initialize_callbacks(self) -> Self:
        """Load a checkpoint before the other callbacks, and save one after the stateful ones."""
        callbacks = super().initialize_callbacks().callbacks_
        stateful_names, sort_keys = self._get_stateful_callbacks(), {}
        last = max(index for index, (name, _) in enumerate(callbacks) if name in stateful_names)
        for index, (name, callback) in enumerate(callbacks):
            sort_keys[name] = max(index, last + 0.5) if isinstance(callback, Checkpoint) else index
            if isinstance(callback, LoadInitState):
                sort_keys[name] = -1
            if isinstance(callback, EpochScoring | BatchScoring):
                callback.scoring_ = partial(score_tasks, callback.scoring_)
        callbacks.sort(key=lambda item: sort_keys[item[0]])
        return self

    def _get_stateful_callbacks(self) -> dict[str, Callback]:
        return {name: cb for name, cb in self.callbacks_ if isinstance(cb, _STATEFUL_CALLBACKS)}

    def initialize_optimizer(self, *args: Any, **kwargs: Any) -> Self:
        groups = defaultdict(list)
        for _, parameter in self.get_all_learnable_params():
            groups[self.config.learning_rate_scales.get(parameter, 1)].append(parameter)
        self.peak_rates_ = [self.lr * scale for scale in sorted(groups, reverse=True)]
        rates = zip(sorted(groups, reverse=True), self.peak_rates_, strict=True)
        param_groups = [{"params": groups[scale], "lr": lr} for scale, lr in rates]
        self.optimizer_ = self.optimizer(param_groups, self.lr, fused=True)
        return self

    def partial_fit(self, X: Any, y: Any = None, **fit_params: Any) -> Self:
        with (
            self.optimizer_.register_state_dict_post_hook(self._add_training_state),
            self.optimizer_.register_load_state_dict_pre_hook(self._take_training_state),
        ):
            self.module_.train()
            self.notify("on_train_begin", X=X, y=y)
            callbacks = self._get_stateful_callbacks()
            if self.loaded_state_:
                resuming.restore_training_state(self, callbacks, self.loaded_state_)
            self.train_loader.yielded_count = len(self.history) * len(self.train_loader.indices)
            while len(self.history) < self.max_epochs and not any(
                map(_requests_stop, callbacks.values())
            ):
                if not self.config.wrap_epoch:
                    self.fit_loop(X, epochs=1)
                elif self.config.wrap_epoch(partial(self.fit_loop, X, epochs=1)):
                    break
            self.notify("on_train_end", X=X, y=y)
        return self

    def _add_training_state(self, optimizer: RowAdam, state_dict: dict[str, Any]) -> None:
        state_dict["skpath"] = resuming.capture_training_state(self, self._get_stateful_callbacks())
        for group in state_dict["param_groups"]:
            group["lr"] = float(group["lr"])  # a scheduler may have set a NumPy scalar

    def _take_training_state(self, optimizer: RowAdam, state_dict: dict[str, Any]) -> None:
        self.loaded_state_ = state_dict.pop("skpath", None)

    def save_params(self, **kwargs: Any) -> None:
        """Write each file atomically. Warn of a failure, since `Checkpoint` discards the error."""
        try:
            with ExitStack() as stack:
                for key, target in kwargs.items():
                    if isinstance(target, str | os.PathLike):
                        kwargs[key] = stack.enter_context(write_atomically(target))
                super().save_params(**kwargs)
        except Exception as error:
            warn(f"A checkpoint of {{parameter}} was not saved: {error}", parameter="callbacks")
            raise

    def load_params(self, *args: Any, **kwargs: Any) -> None:
        try:
            with torch.optim.preserve_state_dtype_on_load():
                super().load_params(*args, **kwargs)
        except (RuntimeError, ValueError, EOFError, pickle.UnpicklingError) as error:
            if "state_dict" in str(error):
                raise resuming.create_mismatch_error() from error
            message = "A checkpoint in {parameter} is corrupt. Delete its files to start anew."
            raise InputError(message, parameter="callbacks") from error

    def notify(self, method_name: str, **kwargs: Any) -> None:
        """Distinguish `EarlyStopping`'s KeyboardInterrupt from Ctrl-C, and pass dense gradients."""
        if method_name == "on_grad_computed":
            parameters = _iter_dense_parameters(kwargs["named_parameters"])
            kwargs["named_parameters"] = TeeGenerator(parameters)
        for listener in (self, *(callback for _, callback in self.callbacks_)):
            try:
                getattr(listener, method_name)(self, **kwargs)
            except KeyboardInterrupt:
                if not _requests_stop(listener):
                    raise

    def on_batch_end(self, net: NeuralNet, training: bool = False, **kwargs: Any) -> None:
        loss = self.history[-1]["batches"][-1]["train_loss" if training else "valid_loss"]
        if not math.isfinite(loss):
            raise InputError(
                f"The loss is not finite in epoch {len(self.history)}. "
                f"Lower {{parameter}}, which is {self.lr}.",
                parameter="learning_rate",
            )
        self.progress_bar.set_postfix_str(f"epoch={len(self.history)}, loss={loss:.3f}", False)
        self.progress_bar.update(self.train_loader.yielded_count - self.progress_bar.n)

    def _set_training(self, training: bool = True) -> None:
        if self.module_.training != training:  # skorch would traverse all submodules in each step
            super()._set_training(training)

    def get_dataset(self, X: Any, y: Any = None) -> Any:
        return X

    def get_split_datasets(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        return self.train_loader, self.valid_loader if len(self.valid_loader.indices) else None

    def get_iterator(self, dataset: BatchLoader, training: bool = False) -> BatchLoader:
        return dataset if training else replace(dataset, rng=None)

    def infer(self, x: Batch, **fit_params: Any) -> tuple[list[Tensor], Tensor]:
        return self.module_(x)

    def get_loss(self, y_pred: Any, y_true: Tensor, X: Any = None, training: bool = False) -> Any:
        return y_pred[1]

    def predict_proba(self, X: Any) -> list[np.ndarray]:
        """Return the (reports, classes) probabilities of each task."""
        tasks = zip(*(logits for logits, _ in self.forward_iter(X)), strict=True)
        return [torch.cat(logits).detach().softmax(dim=1).numpy() for logits in tasks]


def _check_callback(item: Any) -> Any:
    """Validate a callback or a ``(name, callback)`` pair."""
    callback = item[-1] if isinstance(item, tuple) and len(item) == 2 else item
    if not isinstance(callback, Callback):
        cause = f"must contain skorch Callback instances; got a {type(callback).__name__}."
    elif getattr(callback, "f_pickle", None):
        cause = "cannot use f_pickle, which would store the training reports. Use skpath.save."
    else:
        return item
    raise InputError(f"{{parameter}} {cause}", parameter="callbacks")


def _requests_stop(callback: Any) -> bool:
    return isinstance(callback, EarlyStopping) and callback.misses_ >= max(callback.patience, 1)


def _iter_dense_parameters(named: Iterable[tuple[str, Tensor]]) -> Iterator[tuple[str, Tensor]]:
    """Replace a table by the batch's rows of it, whose dense `grad` is a view of the sparse one."""
    for name, parameter in named:
        if parameter.grad is not None and parameter.grad.is_sparse:
            rows, gradient = get_sparse_gradient(parameter)
            parameter = parameter.detach()[rows]
            parameter.grad = gradient
        yield name, parameter


class _LinearSchedule(Callback):
    """Sets each step's learning rate: a linear warm-up, then a linear decay to zero."""

    def on_batch_begin(self, net: ReportNet, **kwargs: Any) -> None:
        progress = net.train_loader.yielded_count / len(net.train_loader.indices) / net.max_epochs
        factor = min(progress / _WARM_UP_FRACTION, max(1 - progress, 0) / (1 - _WARM_UP_FRACTION))
        for group, peak_rate in zip(net.optimizer_.param_groups, net.peak_rates_, strict=True):
            group["lr"] = peak_rate * factor


class _ValidationScoring(Callback):
    """Records the validation scores. "valid_score" is `monitor`, with ties broken by the loss."""

    def __init__(self, monitor: str) -> None:
        self.monitor = monitor

    def on_epoch_begin(self, net: ReportNet, **kwargs: Any) -> None:
        self.batches_: list[tuple[Tensor, Tensor, Tensor | None]] = []

    def on_batch_end(self, net: ReportNet, **kwargs: Any) -> None:
        if not kwargs["training"]:
            (batch, y_true), (logits, _) = kwargs["batch"], kwargs["y_pred"]
            y_pred = torch.stack([scores.argmax(dim=1) for scores in logits], dim=1)
            self.batches_.append((y_true, y_pred, batch.weights))

    def on_epoch_end(self, net: ReportNet, **kwargs: Any) -> None:
        columns: list[Any] = [
            None if tensors[0] is None else torch.cat(tensors).cpu().numpy()
            for tensors in zip(*self.batches_, strict=True)
        ]
        for key, value in compute_validation_scores(*columns).items():
            net.history.record(key, value)
        epoch = net.history[-1]
        score = 0.0 if self.monitor == "loss" else epoch[f"valid_{self.monitor}"]
        net.history.record("valid_score", score - 1e-9 * epoch["valid_loss"])
