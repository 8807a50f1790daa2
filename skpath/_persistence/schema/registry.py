"""The classes of `skpath.registry`."""

from skpath._persistence.declarations import ClassSchema

CLASSES = {
    "TumorLinker": ClassSchema(
        "skpath.registry:TumorLinker",
        "estimator random_state",
        fitted="estimator_ mean_probabilities_ reads_sites_ interval_days_",
    ),
}
