"""Select a device, and isolate skpath's computations from the caller's torch configuration."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from skpath.exceptions import InputError

CPU = torch.device("cpu")

_SEED_LOCK = threading.RLock()
_DTYPE_LOCK = threading.Lock()
_saved_dtypes: list[torch.dtype] = []  # one for each open `_use_float32` block, in any thread
_OUT_OF_MEMORY_MESSAGES = ("CUDA out of memory", "CUDA error: out of memory", "STATUS_ALLOC_FAILED")


def resolve_device(device: Any, *, fitting: bool) -> torch.device:
    """Resolve the `device` parameter. Prediction falls back to the CPU if the GPU is unusable."""
    if device == "auto":
        resolved = torch.device("cuda")
        return resolved if torch.cuda.is_available() and _can_run_kernels(resolved) else CPU
    try:
        resolved = torch.device(device)
    except RuntimeError, TypeError:
        resolved = torch.device("meta")
    if resolved.type == "cpu":
        return resolved
    if resolved.type != "cuda":
        message = f'{{parameter}} must be "auto", "cpu", "cuda" or "cuda:N"; got {device!r}.'
        raise InputError(message, parameter="device")
    if (resolved.index or 0) >= torch.cuda.device_count():
        cause = "torch finds no such GPU"
    elif not _can_run_kernels(resolved):
        cause = "this build of torch has no kernels for that GPU, or the GPU has no free memory"
    else:
        return resolved
    if fitting:
        raise InputError(
            f'{{parameter}} is {device!r}, but {cause}; use "auto".', parameter="device"
        )
    return CPU


def _can_run_kernels(device: torch.device) -> bool:
    """Launch a kernel. `torch.cuda.is_available` is also true for an unsupported architecture."""
    try:
        return bool(torch.ones(1, device=device).add(1).item())
    except RuntimeError, AssertionError:  # a build without CUDA raises AssertionError
        return False


@contextmanager
def isolate_torch() -> Iterator[None]:
    """Compute in float32 with autograd on, whatever the default dtype, autocast and grad mode.

    Raises `InputError` if a GPU runs out of memory.
    """
    with _use_float32(), torch.inference_mode(False), torch.enable_grad(), ExitStack() as stack:
        for device_type in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device_type, enabled=False))
        try:
            yield
        except RuntimeError as error:
            has_message = any(message in str(error) for message in _OUT_OF_MEMORY_MESSAGES)
            if not (has_message or isinstance(error, torch.OutOfMemoryError)):
                raise
            raise InputError(
                "The GPU ran out of memory. Stop other programs that use it, or set {parameter} "
                'to "cpu".',
                parameter="device",
            ) from error


@contextmanager
def _use_float32() -> Iterator[None]:
    """The default dtype is process-wide, so the last thread to leave restores it."""
    with _DTYPE_LOCK:
        _saved_dtypes.append(torch.get_default_dtype())
        if _saved_dtypes[-1] != torch.float32:
            torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        with _DTYPE_LOCK:
            if (dtype := _saved_dtypes.pop()) != torch.float32:
                torch.set_default_dtype(dtype)


@contextmanager
def seed_torch(seed: int, device: torch.device) -> Iterator[None]:
    """Apply `isolate_torch` and seed torch for a block, then restore its generators.

    The generators are process-wide, so a lock prevents two fits from sharing one random stream.
    """
    gpus = [device] if device.type == "cuda" else []
    with _SEED_LOCK, isolate_torch(), torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        was_deterministic = torch.backends.cudnn.deterministic
        if gpus:
            torch.backends.cudnn.deterministic = True
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        try:
            yield
        finally:
            if gpus:
                torch.backends.cudnn.deterministic = was_deterministic
