"""The transformers, linear models, ensembles, context models, pipelines and searches."""

from numbers import Integral

from skpath._persistence.declarations import NOT_SAVED, ClassSchema
from skpath._persistence.searches import restore_scorers
from skpath.model_selection import TumorKFold


def _convert_cv(cv: object) -> object:
    """Omit a list of splits, which holds row indices, and other libraries' splitters."""
    return cv if cv is None or isinstance(cv, Integral | TumorKFold) else NOT_SAVED


CLASSIFIER = ClassSchema(fitted="tasks_", optional="training_record_")
"""The attributes of every `ReportClassifier`."""

_NGRAM_PARAMETERS = "ngram_range min_tumors max_features"
_LINEAR = ClassSchema(
    parameters=f"{_NGRAM_PARAMETERS} class_weight max_reports n_jobs",
    fitted="ngrams_ coefs_ intercepts_",
    base=CLASSIFIER,
)
_PENALIZED = ClassSchema(parameters="C penalty tol max_iter", optional="n_iter_", base=_LINEAR)
_PIPELINE = ClassSchema(
    parameters="steps transform_input memory verbose", converters={"memory": lambda memory: None}
)
_SEARCH = ClassSchema(
    parameters="""estimator param_grid scoring n_jobs refit cv verbose pre_dispatch error_score
        return_train_score""",
    fitted="cv_results_ multimetric_ n_splits_",
    optional="best_estimator_ best_index_ best_params_ best_score_ refit_time_ feature_names_in_",
    transient="_checked_cv_orig scorer_",
    converters={"cv": _convert_cv},
)

CLASSES = {
    "NGrams": ClassSchema("skpath._text:NGrams", "vocabulary=words sizes keys idf"),
    "ReportCleaner": ClassSchema(
        "skpath.feature_extraction:ReportCleaner", optional="feature_names_in_"
    ),
    "ReportVectorizer": ClassSchema(
        "skpath.feature_extraction:ReportVectorizer", _NGRAM_PARAMETERS, fitted="ngrams_"
    ),
    "NaiveBayesClassifier": ClassSchema(
        "skpath.linear_model:NaiveBayesClassifier", "alpha", base=_LINEAR
    ),
    "LogisticClassifier": ClassSchema("skpath.linear_model:LogisticClassifier", base=_PENALIZED),
    "SVMClassifier": ClassSchema("skpath.linear_model:SVMClassifier", base=_PENALIZED),
    "EnsembleClassifier": ClassSchema(
        "skpath.ensemble:EnsembleClassifier",
        "estimators weights rare_boost n_jobs random_state",
        fitted="estimators_ names_ weights_ boosts_",
        base=CLASSIFIER,
    ),
    "EvidenceFilter": ClassSchema("skpath.context:EvidenceFilter", "bigrams word_mask"),
    "CaseContextClassifier": ClassSchema(
        "skpath.context:CaseContextClassifier",
        """encoder context crf online end_to_end random_state reads cv learning_rate max_epochs
        device verbose""",
        fitted="""encoder_ case_encoder_ layers_ history_ context_ online_ max_case_size_
            has_consistent_labels_ evidence_filter_""",
        converters={"device": str},
        base=CLASSIFIER,
    ),
    "Pipeline": ClassSchema("skpath.pipeline:Pipeline", base=_PIPELINE),
    "GridSearchCV": ClassSchema(
        "skpath.model_selection:GridSearchCV", base=_SEARCH, after_load=restore_scorers
    ),
    "TumorKFold": ClassSchema("skpath.model_selection:TumorKFold", "n_splits shuffle random_state"),
    "Scorer": ClassSchema("skpath.metrics:Scorer", "name task"),
    "sklearn.FrozenEstimator": ClassSchema("sklearn.frozen:FrozenEstimator", "estimator"),
    "sklearn.Pipeline": ClassSchema("sklearn.pipeline:Pipeline", base=_PIPELINE),
    "sklearn.GridSearchCV": ClassSchema(
        "sklearn.model_selection:GridSearchCV", base=_SEARCH, after_load=restore_scorers
    ),
}
