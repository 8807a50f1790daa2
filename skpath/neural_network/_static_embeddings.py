"""Word vectors from a static embedding model, in Model2Vec or sentence-transformers format."""

import re
from os import PathLike
from pathlib import Path

import numpy as np
from safetensors.torch import load_file

from skpath.exceptions import InputError
from skpath.nn import import_huggingface

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.txt|\.bin|\.vec)(?<!\.gz)")
_FILE_PATTERNS = [
    f"{directory}{name}"
    for directory in ("", "0_StaticEmbedding/")
    for name in ("model.safetensors", "tokenizer.json")
]


def is_static_model(source: str | PathLike[str]) -> bool:
    """Return whether `source` is a model's directory, or a hub name that cannot be a local path."""
    if isinstance(source, str) and _HUB_NAME.fullmatch(source) and not Path(source).parent.exists():
        return True
    return _find_model_directory(Path(source).expanduser()) is not None


def load_static_vectors(source: str | PathLike[str], words: list[str]) -> dict[str, np.ndarray]:
    """Return the mean subword vector of each word that has no unknown subword."""
    tokenizers = import_huggingface("tokenizers")
    directory = _find_model_directory(Path(source).expanduser()) or _download_model(str(source))
    try:
        tensors = load_file(directory / "model.safetensors")
        table = tensors["embeddings" if "embeddings" in tensors else "embedding.weight"].float()
        tokenizer = tokenizers.Tokenizer.from_file(str(directory / "tokenizer.json"))
    except Exception as error:  # tokenizers raises plain Exception
        raise _create_model_error(source) from error
    if "mapping" in tensors:  # a model with a quantized vocabulary shares rows between subwords
        table = table[tensors["mapping"].long()]
    if "weights" in tensors:
        table = table * tensors["weights"].float()[:, None]
    tokenizer.no_padding()
    unknown_token, vectors = getattr(tokenizer.model, "unk_token", None), table.numpy()
    encodings = tokenizer.encode_batch(words, add_special_tokens=False)
    return {
        word: vectors[encoding.ids].mean(axis=0)
        for word, encoding in zip(words, encodings, strict=True)
        if encoding.ids and unknown_token not in encoding.tokens
    }


def _find_model_directory(root: Path) -> Path | None:
    paths = (root / pattern for pattern in _FILE_PATTERNS[::2])
    return next((path.parent for path in paths if path.is_file()), None)


def _download_model(name: str) -> Path:
    hub = import_huggingface("huggingface_hub")
    try:
        root = hub.snapshot_download(name, allow_patterns=_FILE_PATTERNS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{{parameter}} is {name!r}, which is not a local file and cannot be downloaded from "
            "Hugging Face. Check the name and the network, or pass the model's directory.",
            parameter="embeddings",
        ) from error
    if (directory := _find_model_directory(Path(root))) is None:
        raise _create_model_error(name)
    return directory


def _create_model_error(source: str | PathLike[str]) -> InputError:
    return InputError(
        f"{{parameter}} is {source}, which is not a complete static embedding model: that has a "
        "tokenizer.json, and one table in model.safetensors. For a transformer, use "
        "TransformerClassifier.",
        parameter="embeddings",
    )
