"""scikit-learn estimators that assign ICD-O-3 codes to cancer pathology reports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

_SUBMODULES = ("datasets", "exceptions", "icdo", "metrics", "plot", "presets")
_MODULE_BY_NAME = {
    "AutoCoder": "autocoding",
    "CNNClassifier": "neural_network",
    "CaseContextClassifier": "context",
    "EnsembleClassifier": "ensemble",
    "GridSearchCV": "model_selection",
    "HiSANClassifier": "neural_network",
    "LSTMClassifier": "neural_network",
    "Lexicon": "terminology",
    "LogisticClassifier": "linear_model",
    "NaiveBayesClassifier": "linear_model",
    "Pipeline": "pipeline",
    "ReportClassifier": "base",
    "ReportCleaner": "feature_extraction",
    "ReportVectorizer": "feature_extraction",
    "ReportabilityClassifier": "terminology",
    "SVMClassifier": "linear_model",
    "TermClassifier": "terminology",
    "TermMatcher": "terminology",
    "TermReranker": "reranking",
    "TorchClassifier": "neural_network",
    "TransformerClassifier": "neural_network",
    "TumorKFold": "model_selection",
    "TumorLinker": "registry",
    "apply_decisions": "registry",
    "consolidate_tumors": "registry",
    "explain": "inspection",
    "load": "_persistence",
    "load_lexicon": "terminology",
    "make_coder": "presets",
    "read_decisions": "registry",
    "read_reports": "io",
    "save": "_persistence",
    "temporal_split": "model_selection",
    "write_naaccr_xml": "registry",
    "write_review_page": "_review",
}
__all__ = [*_MODULE_BY_NAME, "datasets", "exceptions", "icdo", "metrics", "presets"]

if TYPE_CHECKING:  # type checkers and editors see the real names, and so also catch a wrong one
    from skpath import datasets as datasets
    from skpath import exceptions as exceptions
    from skpath import icdo as icdo
    from skpath import metrics as metrics
    from skpath import plot as plot
    from skpath import presets as presets
    from skpath._persistence import load as load
    from skpath._persistence import save as save
    from skpath._review import write_review_page as write_review_page
    from skpath.autocoding import AutoCoder as AutoCoder
    from skpath.base import ReportClassifier as ReportClassifier
    from skpath.context import CaseContextClassifier as CaseContextClassifier
    from skpath.ensemble import EnsembleClassifier as EnsembleClassifier
    from skpath.feature_extraction import ReportCleaner as ReportCleaner
    from skpath.feature_extraction import ReportVectorizer as ReportVectorizer
    from skpath.inspection import explain as explain
    from skpath.io import read_reports as read_reports
    from skpath.linear_model import LogisticClassifier as LogisticClassifier
    from skpath.linear_model import NaiveBayesClassifier as NaiveBayesClassifier
    from skpath.linear_model import SVMClassifier as SVMClassifier
    from skpath.model_selection import GridSearchCV as GridSearchCV
    from skpath.model_selection import TumorKFold as TumorKFold
    from skpath.model_selection import temporal_split as temporal_split
    from skpath.neural_network import CNNClassifier as CNNClassifier
    from skpath.neural_network import HiSANClassifier as HiSANClassifier
    from skpath.neural_network import LSTMClassifier as LSTMClassifier
    from skpath.neural_network import TorchClassifier as TorchClassifier
    from skpath.neural_network import TransformerClassifier as TransformerClassifier
    from skpath.pipeline import Pipeline as Pipeline
    from skpath.presets import make_coder as make_coder
    from skpath.registry import TumorLinker as TumorLinker
    from skpath.registry import apply_decisions as apply_decisions
    from skpath.registry import consolidate_tumors as consolidate_tumors
    from skpath.registry import read_decisions as read_decisions
    from skpath.registry import write_naaccr_xml as write_naaccr_xml
    from skpath.reranking import TermReranker as TermReranker
    from skpath.terminology import Lexicon as Lexicon
    from skpath.terminology import ReportabilityClassifier as ReportabilityClassifier
    from skpath.terminology import TermClassifier as TermClassifier
    from skpath.terminology import TermMatcher as TermMatcher
    from skpath.terminology import load_lexicon as load_lexicon
else:

    def __getattr__(name: str) -> Any:
        """Import a public name on first use, so that `import skpath` loads no heavy library."""
        if name in _SUBMODULES:
            return import_module(f"{__name__}.{name}")
        if name in _MODULE_BY_NAME:
            return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_MODULE_BY_NAME, *_SUBMODULES, "__version__"])
