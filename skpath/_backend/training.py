"""The entry point of training. skorch is imported only when it is called."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from skpath._backend.batching import BatchLoader, Examples
from skpath.nn import ReportNetwork, WordBatch

MONITORS = ("accuracy", "macro_f1", "loss")
_INTERNAL_HISTORY_KEYS = {
    "dur",
    "train_batch_count",
    "train_loss_best",
    "valid_batch_count",
    "valid_loss_best",
    "valid_score",
}


@dataclass(frozen=True)
class TrainingConfig:
    """The hyperparameters of training: Adam, with a linear warm-up and a linear decay to zero.

    `early_stopping` applies if there are validation examples. `learning_rate_scales` multiplies
    the learning rate of some parameters. `label` is the progress bar's. `wrap_epoch` calls the
    function that runs an epoch, and returns whether to stop.
    """

    learning_rate: float
    max_epochs: int
    batch_size: int
    patience: int | None = None
    monitor: str = "accuracy"
    verbose: bool | str = False
    label: str = "training"
    early_stopping: bool = True
    callbacks: Sequence[Any] = ()
    learning_rate_scales: Mapping[Tensor, float] = field(default_factory=dict)
    wrap_epoch: Callable[[Callable[[], object]], bool] | None = None


@dataclass(frozen=True, repr=False)
class FineTuningSession:
    """What a context layer needs to be trained end to end with a fitted encoder.

    Attributes
    ----------
    network : ReportNetwork
        A trainable copy of the encoder's network.
    config : TrainingConfig
        The encoder's own hyperparameters.
    token_counts : ndarray of int
        The length of each report.
    max_tokens : int
        The maximum number of tokens in a batch.
    build_inputs : callable
        Builds the input of `network` from row indices and a generator.
    commit : callable
        Replaces the encoder's weights by those of `network`.
    """

    network: ReportNetwork
    config: TrainingConfig
    token_counts: np.ndarray
    max_tokens: int
    build_inputs: Callable[[np.ndarray, np.random.Generator], WordBatch]
    commit: Callable[[], None]


def train_module(
    module: nn.Module,
    examples: Examples,
    validation_mask: np.ndarray,
    config: TrainingConfig,
    device: torch.device,
    rng: np.random.Generator,
) -> list[dict[str, float]]:
    """Train `module` in place, inside `seed_torch`. Return one record for each epoch.

    ``module(batch)`` returns each task's logits and the loss.
    """
    from skpath._backend.skorch_net import ReportNet

    train = BatchLoader(examples, np.flatnonzero(~validation_mask), config.batch_size, rng)
    valid = BatchLoader(examples, np.flatnonzero(validation_mask), 4 * config.batch_size, None)
    with tqdm(
        total=config.max_epochs * len(train.indices),
        desc=config.label,
        bar_format="{l_bar}{bar}| {elapsed}<{remaining}{postfix}",
        disable=None if config.verbose == "auto" else not config.verbose,
        leave=False,
    ) as progress_bar:
        net = ReportNet(module, config, train, valid, progress_bar, device).fit(train)
    return [
        {
            key: np.asarray(value).item()
            for key, value in epoch.items()
            if isinstance(value, Real) and key not in _INTERNAL_HISTORY_KEYS
        }
        for epoch in net.history
    ]
