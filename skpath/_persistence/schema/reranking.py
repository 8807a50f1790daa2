"""The classes of `skpath.reranking`."""

from skpath._persistence.declarations import ClassSchema
from skpath._persistence.schema.core import CLASSIFIER

CLASSES = {
    "TermReranker": ClassSchema(
        "skpath.reranking:TermReranker",
        "estimator code_book lexicon",
        fitted="estimator_ term_estimator_ kinds_ class_counts_ name_counts_ compatibilities_",
        base=CLASSIFIER,
    ),
}
