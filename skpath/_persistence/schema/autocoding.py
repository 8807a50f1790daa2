"""The classes of `skpath.autocoding`."""

from skpath._persistence.declarations import ClassSchema
from skpath._persistence.schema.core import CLASSIFIER

CLASSES = {
    "AutoCoder": ClassSchema(
        "skpath.autocoding:AutoCoder",
        "estimator target_accuracy confidence calibration_size code_book random_state lexicon",
        fitted="""estimator_ code_book_ lexicon_ risk_score_ rules_ screen_ calibrations_
        temperatures_""",
        base=CLASSIFIER,
    ),
    "AcceptanceCounts": ClassSchema(
        "skpath.autocoding:AcceptanceCounts",
        """code_count patient_count accepted_sum accepted_square_sum accepted_cube_sum error_sum
        error_square_sum correct_square_sum""",
    ),
    "AlphaSchedule": ClassSchema(
        "skpath.autocoding:AlphaSchedule", "max_start_errors max_start_fraction reserve early_share"
    ),
    "Calibration": ClassSchema(
        "skpath.autocoding:Calibration", "single_report_candidates case_candidates singleton_counts"
    ),
    "CodeRules": ClassSchema(
        "skpath.autocoding:CodeRules",
        "unlabeled_classes rarely_labeled_mask optional_tasks validation_list",
    ),
    "ReviewRules": ClassSchema(
        "skpath.autocoding:ReviewRules", "sources code_rules text_rules term_counts"
    ),
    "RiskScore": ClassSchema(
        "skpath.autocoding:RiskScore", "site_task_index rarity_factors term_roles reads_terms"
    ),
    "TermCounts": ClassSchema("skpath.autocoding:TermCounts", "counts"),
    "TextRules": ClassSchema("skpath.autocoding:TextRules", "disabled_rules"),
    "ThresholdCandidates": ClassSchema(
        "skpath.autocoding:ThresholdCandidates", "thresholds acceptance_counts schedule"
    ),
    "TrainingRecord": ClassSchema(
        "skpath._text:TrainingRecord", "salt long_digests short_digests tasks"
    ),
    "TrustedSources": ClassSchema(
        "skpath.autocoding:TrustedSources", "salt calibration_indices inaccurate_tasks"
    ),
}
