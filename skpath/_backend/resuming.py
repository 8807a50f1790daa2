"""The training state that skorch's checkpoints omit, and that an exact resume needs.

It is stored inside the optimizer's file, with a copy of the weights and the history. That one file
is then consistent even if the process is killed between the files of a checkpoint.
"""

import json
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import torch

from skpath.exceptions import InputError
from skpath.nn import get_default_generator


def capture_training_state(net: Any, callbacks: Mapping[str, Any]) -> dict[str, Any]:
    """Return the state of `net` and its stateful `callbacks`, as tensors and Python values."""
    return {
        "digest": net.train_loader.examples.digest,
        "weights": net.module_.state_dict(),
        "history": json.dumps(net.history.to_list(), default=float),
        "param_groups": [_select_numbers(group) for group in net.optimizer_.param_groups],
        "train_indices": torch.from_numpy(net.train_loader.indices),
        "valid_indices": torch.from_numpy(net.valid_loader.indices),
        "numpy_generator": net.train_loader.rng.bit_generator.state,
        "torch_generators": {name: rng.get_state() for name, rng in _get_generators(net).items()},
        "callbacks": {name: _capture_callback(callback) for name, callback in callbacks.items()},
    }


def restore_training_state(net: Any, callbacks: Mapping[str, Any], state: dict[str, Any]) -> None:
    """Undo `capture_training_state`."""
    if state["digest"] != net.train_loader.examples.digest:
        raise create_mismatch_error()
    net.module_.load_state_dict(state["weights"])
    net.history[:] = json.loads(state["history"])
    for group, values in zip(net.optimizer_.param_groups, state["param_groups"], strict=True):
        group.update(values)  # a scheduler's constructor changes the learning rate and momentum
    net.train_loader.indices = state["train_indices"].cpu().numpy()
    net.valid_loader.indices = state["valid_indices"].cpu().numpy()
    net.train_loader.rng.bit_generator.state = state["numpy_generator"]
    for name, generator in _get_generators(net).items():
        if name in state["torch_generators"]:
            generator.set_state(state["torch_generators"][name].cpu())
    for name in callbacks.keys() & state["callbacks"].keys():
        attributes, scheduler_attributes = state["callbacks"][name]
        vars(callbacks[name]).update(attributes)
        if scheduler_attributes:
            vars(callbacks[name].lr_scheduler_).update(scheduler_attributes)


def create_mismatch_error() -> InputError:
    """Return the error for a checkpoint of another fit."""
    return InputError(
        "LoadInitState in {parameter} found a checkpoint of a fit with other reports, labels or "
        "parameters. Give each fit its own dirname. To continue on new reports, use warm_start.",
        parameter="callbacks",
    )


def _get_generators(net: Any) -> dict[str, torch.Generator]:
    device = next(net.module_.parameters()).device
    return {"cpu": torch.default_generator, device.type: get_default_generator(device)}


def _capture_callback(callback: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the counters of a callback and of its scheduler. Constructors rebuild the rest."""
    attributes = {key: value for key, value in vars(callback).items() if key.endswith("_")}
    counters = _select_numbers(attributes)
    if best_weights := attributes.get("best_model_weights_"):
        counters["best_model_weights_"] = best_weights
    scheduler = attributes.get("lr_scheduler_")
    return counters, _select_numbers(scheduler.state_dict()) if scheduler else {}


def _select_numbers(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Keep numbers and sequences of numbers, as Python types: ``weights_only`` rejects NumPy's."""
    return {
        key: np.asarray(value).tolist()
        for key, value in attributes.items()
        if all(
            isinstance(item, Real)
            for item in (value if isinstance(value, list | tuple) else [value])
        )
    }
