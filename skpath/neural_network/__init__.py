"""Neural classifiers."""

from skpath.neural_network._base import NeuralClassifier
from skpath.neural_network._classes import CNNClassifier, HiSANClassifier, LSTMClassifier
from skpath.neural_network._torch import TorchClassifier
from skpath.neural_network._transformer import TransformerClassifier

__all__ = [
    "CNNClassifier",
    "HiSANClassifier",
    "LSTMClassifier",
    "NeuralClassifier",
    "TorchClassifier",
    "TransformerClassifier",
]
