"""Plain torch modules."""

from skpath.nn.batch import TokenBatch
from skpath.nn.cnn import CNNEncoder
from skpath.nn.context import ContextLayer, EmbeddingContext, EvidenceContext, MaximumContext
from skpath.nn.hierarchy import HierarchyLoss
from skpath.nn.network import ReportNetwork, WordBatch, compute_task_loss
from skpath.nn.optim import RowAdam, get_sparse_gradient
from skpath.nn.ragged import get_default_generator
from skpath.nn.transformer import (
    TransformerEncoder,
    import_huggingface,
    remove_input_embeddings,
    sanitize_config,
)

__all__ = [
    "CNNEncoder",
    "ContextLayer",
    "EmbeddingContext",
    "EvidenceContext",
    "HierarchyLoss",
    "MaximumContext",
    "ReportNetwork",
    "RowAdam",
    "TokenBatch",
    "TransformerEncoder",
    "WordBatch",
    "compute_task_loss",
    "get_default_generator",
    "get_sparse_gradient",
    "import_huggingface",
    "remove_input_embeddings",
    "sanitize_config",
]
