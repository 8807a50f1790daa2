"""Avoid the GPU kernels whose results vary. Torch's flags for them are process-wide."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

_LOCK = threading.RLock()  # prevents one thread from restoring a flag that another has set


@contextmanager
def disable_tf32(inputs: Tensor) -> Iterator[None]:
    """Predict in IEEE float32. cuDNN's default, TF32, rounds in ways that depend on the batch.

    Training keeps the default, because the backward pass must use the forward pass's precision.
    Only the root flag is set: the others read as their inherited value, so they cannot be restored
    exactly. A precision that the caller has set on one of them therefore takes precedence.
    """
    if inputs.is_cpu or torch.is_grad_enabled():
        yield
        return
    with _LOCK, torch.backends.flags(fp32_precision="ieee"):
        yield


@contextmanager
def use_deterministic_attention(inputs: Tensor) -> Iterator[None]:
    """Use the math backend. The fused GPU kernels accumulate gradients in an undefined order."""
    if inputs.is_cpu:
        yield
        return
    with _LOCK, sdpa_kernel(SDPBackend.MATH):
        yield
