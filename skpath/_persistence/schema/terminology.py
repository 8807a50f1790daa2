"""The classes of `skpath.terminology`."""

from skpath._persistence.declarations import ClassSchema
from skpath._persistence.schema.core import CLASSIFIER

CLASSES = {
    "Lexicon": ClassSchema(
        "skpath.terminology:Lexicon",
        "histologies sites site_parts cues sections words synonyms",
        deduplicate=True,
    ),
    "SuffixModel": ClassSchema("skpath.terminology:SuffixModel", "features suffixes coefficients"),
    "TermMatcher": ClassSchema(
        "skpath.terminology:TermMatcher", "code_book lexicon", fitted="terms_ suffix_model_"
    ),
    "TermClassifier": ClassSchema(
        "skpath.terminology:TermClassifier",
        "code_book lexicon",
        fitted="subsites_ histologies_ vectorizer_ evidence_columns_ labeled_classes_ coefs_",
        base=CLASSIFIER,
    ),
    "ReportabilityClassifier": ClassSchema(
        "skpath.terminology:ReportabilityClassifier",
        "code_book target_sensitivity lexicon",
        fitted="vectorizer_ coef_ threshold_ sensitivity_supported_",
        base=CLASSIFIER,
    ),
}
