"""The recommended pipeline, and the models and grids of the papers."""

from typing import Any

from skpath._utils import check_choice
from skpath.context import CaseContextClassifier
from skpath.ensemble import EnsembleClassifier
from skpath.feature_extraction import ReportCleaner
from skpath.icdo import CodeBook
from skpath.linear_model import SVMClassifier
from skpath.neural_network import CNNClassifier, HiSANClassifier, LSTMClassifier
from skpath.pipeline import Pipeline
from skpath.reranking import TermReranker

__all__ = ["GRIDS", "gao2020", "rios2021"]

_STRENGTHS = [1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0]

GRIDS: dict[str, dict[str, list[Any]]] = {
    "lambda": {"hierarchy_weight": [1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0]},
    "svm": {"C": list(_STRENGTHS), "penalty": ["l1", "l2"]},
    "logistic": {"C": list(_STRENGTHS), "penalty": ["l1", "l2"]},
    "naive_bayes": {"alpha": list(_STRENGTHS)},
}
"""The grids of Rios et al. (2021), each for the bare estimator that has those parameters."""

_PAPER_CNN: dict[str, Any] = {"filter_sizes": (3, 4, 5), "n_filters": 300, "learning_rate": 2e-3}
_PAPER_WORDS: dict[str, Any] = {
    "embedding_dim": 300,
    "word_dropout": 0.0,
    "label_smoothing": 0.0,
    "code_names": 0,
}
_LINEAR_MAX_REPORTS = 20_000  # the linear solvers hold their whole matrix


def make_coder(
    code_book: CodeBook | None = None, context: str | None = "attention", random_state: Any = None
) -> Pipeline:
    """Build the most accurate pipeline that we have measured.

    It averages three CNNs and two SVMs, shifts probability slightly toward rare codes, and reads a
    tumor's reports together. With a code book, `TermReranker` then reads the diagnosis.

    Parameters
    ----------
    code_book : icdo.CodeBook, optional
        Names the codes. Any code of the book can then be predicted, and rare ones improve.
    context : {"attention", "gru", "concat", "mean", None}, default="attention"
        How a tumor's reports are read together. Use None for reports without tumor IDs.
    random_state : int or RandomState, optional
        Seeds every part.

    Returns
    -------
    coder : Pipeline
        Not yet fitted. Its step "classify" is the classifier.
    """
    members = [
        ("cnn1", CNNClassifier(code_book=code_book)),
        ("cnn2", CNNClassifier(code_book=code_book)),
        ("cnn3", CNNClassifier(code_book=code_book, filter_sizes=(1, 2, 3), n_filters=400)),
        ("sparse_svm", SVMClassifier(penalty="l1", C=1.0, max_reports=_LINEAR_MAX_REPORTS)),
        ("svm", SVMClassifier(max_reports=_LINEAR_MAX_REPORTS)),
    ]
    model: Any = EnsembleClassifier(
        members, weights=[1, 1, 0.5, 0.7, 0.15], rare_boost=0.15, random_state=random_state
    )
    if context is not None:
        model = CaseContextClassifier(model, context, random_state=random_state)
    if code_book is not None:
        model = TermReranker(model, code_book)
    return Pipeline([("classify", model)])


def rios2021(
    encoder: str = "cnn", hierarchy: str | None = "base", code_book: CodeBook | None = None
) -> CNNClassifier | LSTMClassifier:
    """Build the multi-task network of Rios et al. (2021), at the paper's sizes.

    The paper starts from GloVe's 42B vectors; to do so, set `embeddings` to that file.

    Parameters
    ----------
    encoder : {"cnn", "lstm"}, default="cnn"
        300 filters each of widths 3, 4 and 5; or a bidirectional LSTM with a state of 512.
    hierarchy : {"base", "seer", None}, default="base"
        The hierarchy of the regularization, or None for the paper's baseline.
    code_book : icdo.CodeBook, optional
        Describes the codes. "seer" needs it.

    Returns
    -------
    model : CNNClassifier or LSTMClassifier
        Search ``GRIDS["lambda"]`` on it.
    """
    check_choice("encoder", encoder, ("cnn", "lstm"))
    check_choice("hierarchy", hierarchy, ("base", "seer", None))
    shared = {"hierarchy": hierarchy, "code_book": code_book, **_PAPER_WORDS}
    if encoder == "cnn":
        return CNNClassifier(**_PAPER_CNN, **shared)
    return LSTMClassifier(hidden_size=512, learning_rate=2e-3, **shared)


def gao2020(
    encoder: str = "cnn", context: str = "attention", crf: bool = False, online: bool = False
) -> Pipeline:
    """Build the modular context model of Gao et al. (2020), at the paper's sizes.

    The context layer reads only the encoder's embeddings, as in the paper. The optimizer's
    parameters are skpath's: the paper's rate of 1e-4 was for 431,433 reports.

    The paper also starts from word2vec vectors and stops early. Both are off here: gensim cannot be
    installed with pip, and early stopping costs a small corpus a tenth of its patients. To enable
    them, set the encoder's `embeddings` to "word2vec" and its `patience` to 5.

    Parameters
    ----------
    encoder : {"cnn", "hisan"}, default="cnn"
        300 filters each of widths 3, 4 and 5; or a HiSAN of 512 dimensions and 8 heads.
    context : {"attention", "gru", "concat", "mean"}, default="attention"
        How a tumor's reports are read together.
    crf : bool, default=False
        End the layer with a conditional random field.
    online : bool, default=False
        Read no later report.

    Returns
    -------
    model : Pipeline
        The steps "clean" and "classify".
    """
    check_choice("encoder", encoder, ("cnn", "hisan"))
    shared = {"hierarchy": None, "min_tumors": 5, **_PAPER_WORDS}
    network = (
        CNNClassifier(**_PAPER_CNN, **shared)
        if encoder == "cnn"
        else HiSANClassifier(
            attention_dim=512, n_heads=8, dropout=0.1, learning_rate=1e-3, **shared
        )
    )
    model = CaseContextClassifier(network, context, crf, online, reads="embeddings")
    return Pipeline([("clean", ReportCleaner()), ("classify", model)])
