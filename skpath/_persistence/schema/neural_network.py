"""The classes of `skpath.neural_network`."""

import re
from pathlib import Path

import pandas as pd

from skpath._persistence.declarations import NOT_SAVED, ClassSchema
from skpath._persistence.schema.core import CLASSIFIER
from skpath.exceptions import ModelFileError

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def _convert_embeddings(embeddings: object) -> object:
    """Omit a path or `KeyedVectors`. The network holds the vectors of its own words."""
    is_word2vec = isinstance(embeddings, str) and embeddings == "word2vec"
    return embeddings if embeddings is None or is_word2vec else NOT_SAVED


def _convert_model_name(name: object) -> object:
    """Keep a hub name, and omit a path. The model holds the tokenizer and the weights."""
    is_hub_name = isinstance(name, str) and _HUB_NAME.fullmatch(name) and not Path(name).exists()
    return name if is_hub_name else NOT_SAVED


def _convert_module(module: object) -> object:
    if not isinstance(module, type):
        raise ModelFileError(
            "the constructor arguments of a module instance are unknown. Fit with "
            f"module={type(module).__name__} and module_params instead."
        )
    return module


def _convert_vocabulary(vocabulary: object) -> object:
    return list(vocabulary) if isinstance(vocabulary, pd.Series | pd.Index) else vocabulary


_NETWORK = ClassSchema(
    parameters="""hierarchy hierarchy_weight matching_weight code_book code_names class_weight
        dropout word_dropout label_smoothing learning_rate max_epochs batch_size
        validation_fraction patience monitor callbacks warm_start device random_state verbose""",
    fitted="network_ history_",
    converters={"callbacks": lambda callbacks: None, "device": str},
    base=CLASSIFIER,
)
_WORD_NETWORK = ClassSchema(
    parameters="embedding_dim embeddings vocabulary min_tumors",
    fitted="vocabulary_",
    converters={"embeddings": _convert_embeddings, "vocabulary": _convert_vocabulary},
    base=_NETWORK,
)

CLASSES = {
    "CNNClassifier": ClassSchema(
        "skpath.neural_network:CNNClassifier",
        "filter_sizes n_filters mixed_precision",
        base=_WORD_NETWORK,
    ),
    "LSTMClassifier": ClassSchema(
        "skpath.neural_network:LSTMClassifier", "hidden_size", base=_WORD_NETWORK
    ),
    "HiSANClassifier": ClassSchema(
        "skpath.neural_network:HiSANClassifier", "attention_dim n_heads", base=_WORD_NETWORK
    ),
    "TorchClassifier": ClassSchema(
        "skpath.neural_network:TorchClassifier",
        "module module_params",
        converters={"module": _convert_module},
        base=_WORD_NETWORK,
    ),
    "TransformerClassifier": ClassSchema(
        "skpath.neural_network:TransformerClassifier",
        "model_name fine_tune encoder_learning_rate window_size",
        fitted="tokenizer_",
        converters={"model_name": _convert_model_name},
        base=_NETWORK,
    ),
}
