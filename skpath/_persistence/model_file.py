"""`save` and `load`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skpath import __version__
from skpath._persistence.container import PARSE_ERRORS, Contents, read_contents, write_contents
from skpath._persistence.decoding import decode_model
from skpath._persistence.encoding import Encoder
from skpath.exceptions import InputError, ModelFileError


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model to one file that runs no code when it is loaded.

    The file holds the vocabulary, but no report text or ID. It is not de-identified: a name that
    `min_tumors` tumors use is a word like any other. Only its owner can read the new file, and a
    failure leaves any existing file unchanged.

    Parameters
    ----------
    model : estimator
        A skpath estimator, fitted or not, or a pipeline, search or `FrozenEstimator` of them.
        Callbacks, and a path or `KeyedVectors` in `embeddings`, are omitted: only `fit` uses them.
    path : str or path
        The file to write. The usual extension is ``.skpath``.

    Raises
    ------
    ModelFileError
        If `model` contains an object or an attribute that the format cannot store.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from skpath import SVMClassifier, load, save
    >>> with TemporaryDirectory() as directory:
    ...     save(SVMClassifier(C=2.0), f"{directory}/coder.skpath")
    ...     load(f"{directory}/coder.skpath").C
    2.0
    """
    if isinstance(model, str | os.PathLike):
        raise InputError("save takes the model first and the path second.", parameter="model")
    encoder = Encoder()
    try:
        root = encoder.encode_value(model, "the model")
    except ModelFileError as error:
        raise ModelFileError(f"Cannot save {path}: {error}", parameter="model") from None
    write_contents(Contents(root, encoder.objects, encoder.arrays, list(encoder.strings)), path)


def load(path: str | os.PathLike[str], allowed_classes: Iterable[type] = ()) -> Any:
    """Read a model that `save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path
        The model file.
    allowed_classes : list of type, optional
        Your own torch module classes that the model uses. The file holds only their names, which
        are looked up in this list and never imported.

    Returns
    -------
    model : estimator
        It returns the same probabilities as the one that was saved.

    Raises
    ------
    ModelFileError
        If the file is missing, damaged or of a newer format, if it has an unknown or a missing
        key, or if it needs a class that is not in `allowed_classes`.
    """
    classes_by_name = _index_classes(allowed_classes)
    try:
        return decode_model(read_contents(Path(path).expanduser()), classes_by_name)
    except ModelFileError as error:
        cause, parameter = str(error), error.parameter or "path"
    except PARSE_ERRORS:
        parameter = "path"
        cause = (
            f"it contains a value that skpath {__version__} cannot decode. If a newer release "
            "wrote it, upgrade skpath."
        )
    # Raised outside the handlers, so that no exception with the file's content is chained to it.
    raise ModelFileError(f"Cannot load {path}: {cause}", parameter=parameter)


def _index_classes(allowed_classes: Iterable[type]) -> dict[str, type]:
    classes = list(allowed_classes) if isinstance(allowed_classes, Iterable) else None
    if classes is None or not all(isinstance(cls, type) for cls in classes):
        raise InputError(
            "allowed_classes must be a list of classes, such as [MyEncoder].",
            parameter="allowed_classes",
        )
    classes_by_name: dict[str, type] = {}
    for cls in classes:
        if classes_by_name.setdefault(cls.__name__, cls) is not cls:
            raise InputError(
                f"allowed_classes contains two different classes named {cls.__name__!r}.",
                parameter="allowed_classes",
            )
    return classes_by_name
