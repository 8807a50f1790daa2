"""Train and store torch modules."""

from skpath._backend.batching import (
    Batch,
    Examples,
    apply_word_dropout,
    build_word_batch,
    normalize_weights,
    to_tensor,
)
from skpath._backend.module_state import MODULES, StoredModule
from skpath._backend.runtime import isolate_torch, resolve_device, seed_torch
from skpath._backend.training import MONITORS, FineTuningSession, TrainingConfig, train_module

__all__ = [
    "MODULES",
    "MONITORS",
    "Batch",
    "Examples",
    "FineTuningSession",
    "StoredModule",
    "TrainingConfig",
    "apply_word_dropout",
    "build_word_batch",
    "isolate_torch",
    "normalize_weights",
    "resolve_device",
    "seed_torch",
    "to_tensor",
    "train_module",
]
