"""The changes to `skpath.neural_network` since format 1."""

from skpath._persistence.declarations import Migration
from skpath._persistence.migrations.core import CLASSIFIER

_NETWORK = Migration(
    base=CLASSIFIER, added={"matching_weight": 0.1, "callbacks": None, "warm_start": False}
)

MIGRATIONS = {
    "CNNClassifier": Migration(base=_NETWORK),
    "LSTMClassifier": Migration(base=_NETWORK),
    "HiSANClassifier": Migration(base=_NETWORK),
}
