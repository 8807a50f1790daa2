import numpy as np
import pandas as pd

from skpath._validation import check_reports, encode_labels
from skpath.autocoding import RiskScore, TermCounts
from skpath.autocoding._findings import extract_findings
from skpath.autocoding._task_codes import decode_tumor_codes
from skpath.terminology import TermMatcher


def test_site_with_many_rare_codes_has_higher_risk():
    y = pd.DataFrame({"site": ["C61.9"] * 99 + ["C49.9"] * 99})
    tasks, labels = encode_labels(y.assign(type=[8140] * 99 + [8800, 8801, 8802] * 33), 198)
    score = RiskScore.from_labels(tasks, labels, np.arange(198), [])
    log_proba = [np.log([[0.2, 0.8], [0.8, 0.2]]), np.log([[0.6, 0.3, 0.05, 0.05]] * 2)]
    risks = score.compute_risks(log_proba, tasks, [], [], TermCounts({}))
    np.testing.assert_allclose(risks[:, 1], 0.5 * np.sqrt([0.11, 0.31]))


def test_risk_is_learned_from_how_consistently_a_term_is_coded():
    texts = ["Colon: adenocarcinoma", "Colon: adenocarcinoma and mucinous adenocarcinoma"]
    findings = extract_findings(TermMatcher().fit(), check_reports(texts))
    tasks, labels = encode_labels([8140, 8140, 8140, 8480] * 20, 80)
    codes = decode_tumor_codes(tasks, labels)
    score = RiskScore.from_labels(tasks, labels, np.arange(80), ["histology"])

    def compute_risks(training_findings):
        counts = TermCounts.from_codes(training_findings, codes, np.arange(80))
        return score.compute_risks([np.log([[0.9, 0.1]] * 2)], tasks, findings, codes[:2], counts)

    consistent, inconsistent = compute_risks(findings * 40), compute_risks(findings[::-1] * 40)
    assert consistent[0] < inconsistent[0]
    assert consistent[1] > inconsistent[1]
    assert consistent[1] > 10 * consistent[0]
