"""Load a command's model, and choose its device."""

import hashlib
from pathlib import Path

from sklearn.base import BaseEstimator

import skpath
from skpath._cli.startup import suspend_garbage_collection
from skpath._meta import iter_classifiers
from skpath.autocoding import AutoCoder
from skpath.exceptions import ModelFileError

_DIGEST_LENGTH = 16


def load_coder(path: Path, target_accuracy: float | None, device: str | None = None) -> AutoCoder:
    """Load a fitted `AutoCoder`, and validate the options that override its parameters."""
    with suspend_garbage_collection():  # A model with networks imports torch.
        coder = skpath.load(path)
    if not (isinstance(coder, AutoCoder) and hasattr(coder, "estimator_")):
        raise ModelFileError(
            f"{path} holds no fitted AutoCoder. Make one with `skpath train`, or in Python fit "
            "AutoCoder(model) and save that."
        )
    coder.thresholds(target_accuracy)  # Validates the target.
    if device is not None:
        check_device(device)
        set_fitted_device(coder, device)
    return coder


def compute_model_digest(path: Path) -> str:
    """Return the start of the file's SHA-256, with a prefix that keeps it text in a spreadsheet."""
    with path.expanduser().open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()[:_DIGEST_LENGTH]}"


def check_device(device: str) -> None:
    """Raise `InputError` if `device` is invalid or unusable. Only a GPU's name imports torch."""
    if device not in ("auto", "cpu"):
        from skpath._backend import resolve_device

        resolve_device(device, fitting=True)


def set_device(model: BaseEstimator, device: str) -> None:
    """Set every ``device`` parameter of `model`, at any depth."""
    names = [name for name in model.get_params() if name.rpartition("__")[2] == "device"]
    model.set_params(**dict.fromkeys(names, device))


def set_fitted_device(coder: AutoCoder, device: str) -> None:
    """Set the device of the fitted parts of `coder`, which are clones of its parameters."""
    for classifier in iter_classifiers(coder):
        set_device(classifier, device)
