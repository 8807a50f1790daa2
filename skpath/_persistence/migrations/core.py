"""The changes to the classes of `schema.core` since format 1."""

from skpath._persistence.declarations import Migration

CLASSIFIER = Migration()
"""The changes to every `ReportClassifier`."""

_LINEAR = Migration(base=CLASSIFIER)

MIGRATIONS = {
    "NGrams": Migration(renamed={"words": "vocabulary"}),
    "NaiveBayesClassifier": Migration(base=_LINEAR),
    "LogisticClassifier": Migration(base=_LINEAR, added={"tol": None, "max_iter": 1000}),
    "SVMClassifier": Migration(base=_LINEAR, added={"tol": None, "max_iter": 100}),
    "EnsembleClassifier": Migration(base=CLASSIFIER),
    "CaseContextClassifier": Migration(
        base=CLASSIFIER,
        renamed={"longest_case_": "max_case_size_", "steady_": "has_consistent_labels_"},
        added={"evidence_filter_": None},
    ),
}
