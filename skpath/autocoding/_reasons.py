"""The reasons for review that `triage` returns. Registrars read them, and filter by them."""

from skpath.registry import NOT_APPLICABLE as NOT_APPLICABLE

REPORT_TOO_LONG = "oversized report"
TOO_MANY_REPORTS = "oversized tumor: too many reports"
EMPTY = "empty report"
UNKNOWN_WORDS = "mostly unknown words"

NEW_SOURCE = "new source: too few of its reports have been checked"
NO_SOURCE = "no source given"
UNTRUSTED_SOURCE_IN_CASE = "another report of this tumor has a new source, or none"
INACCURATE_SOURCE = "too often miscoded for this source"

NO_DIAGNOSIS = "no reportable diagnosis is stated"
UNCERTAIN_DIAGNOSIS = "the diagnosis is not definite"
HISTORICAL_DIAGNOSIS = "cancer is mentioned only as history"
MULTIPLE_PRIMARIES = "may describe more than one primary tumor"
CONFLICTING_REPORTS = "this tumor's reports name different primary sites, sides or histologies"
BEHAVIOR_CONFLICT = "the stated behavior differs from the suggested code's"
UNLEARNED_HISTOLOGY = "the stated histology is one that the model has not learned"
HISTOLOGY_CONFLICT = "the stated histology differs from the suggested code"
UNLEARNED_SITE = "the stated primary site is one that the model has not learned"
SITE_CONFLICT = "the stated primary site differs from the suggested code"
UNSTATED_PRIMARY = "a metastasis whose primary site is not stated"
UNSTATED_SITE = "the suggested primary site is not named"
SIDE_CONFLICT = "the stated side differs from the suggested code"

NOT_A_CODE = "not an ICD-O-3 code"
UNLABELED_CODE = "no report with this code was among the training reports"
UNLISTED_COMBINATION = "site, histology and behavior are not in the validation list together"
RARELY_LABELED = "hardly ever coded for this site"

NOT_REPORTABLE = "not reportable"
DOUBTFUL_REPORTABILITY = "may not be reportable"

LOW_CONFIDENCE = "the model is not sure enough"
NO_THRESHOLD = "the model is not accurate enough to code this unread"
TOO_FEW_TUMORS = "too few coded tumors to check the model's accuracy"
NO_CASES = "the model was not checked on tumors with several reports"
