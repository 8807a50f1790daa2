import pandas as pd
import pytest

from skpath._validation import check_reports
from skpath.autocoding._findings import extract_findings
from skpath.terminology import TermMatcher


def extract_report_findings(text):
    return extract_findings(TermMatcher().fit(), check_reports(pd.Series([text])))[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Brain: demyelination. Imaging was read as glioblastoma.", "uncertain"),
        ("Colon: adenoma. An adenocarcinoma may have been missed.", "uncertain"),
        ("Breast: ductal carcinoma in situ. Size of invasive carcinoma: 0 mm.", "uncertain"),
        ("Colon: adenocarcinoma.", "affirmed"),
        ("The appearances are those of an adenocarcinoma, which is ulcerated.", "affirmed"),
        ("Sections of the colon show adenocarcinoma.", "affirmed"),
        ("Adenocarcinoma is present in two cores.", "affirmed"),
    ],
)
def test_diagnosis_requires_a_direct_statement(text, expected):
    assert extract_report_findings(text).diagnosis == expected


def test_urothelial_carcinoma_that_is_not_invasive_is_in_situ():
    findings = extract_report_findings("Bladder: urothelial carcinoma, not invasive.")
    assert findings.behavior == "in situ"
