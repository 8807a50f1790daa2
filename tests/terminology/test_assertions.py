import pytest

CASES = {
    "negated": [
        "No evidence of in situ or invasive melanoma.",
        "Negative for atypia, dysplasia, melanoma.",
        "There is no atypia, dysplasia or melanoma.",
        "NO EVIDENCE OF. MELANOMA.",
        "No residual\nmelanoma.",
        "No&nbsp;evidence&nbsp;of melanoma.",
        "Negative for\\.br\\melanoma.",
        "Melanoma is not identified.",
        "Melanoma: absent.",
        "Melanoma:\nNo.",
        "Melanoma of the skin is not seen.",
        "Melanoma, sarcoma and carcinoma are not present.",
        "No invasion or melanoma.",
        "Melanoma is not definitely identified.",
        "Melanoma (-).",
        "Melanoma-free margins.",
        "It doesn't show melanoma.",
        "NEGATIVE FOR:\n- ATYPIA\n- MELANOMA",
        "The findings do not support a diagnosis of melanoma.",
        "No features suspicious for melanoma.",
    ],
    "historical": [
        "History of hypertension, gout and melanoma.",
        "Her mother had melanoma.",
        "Specimen: melanoma re-excision. Diagnosis: scar.",
        "Melanoma, previously excised.",
        "Clinical history: mass. Melanoma.\nDiagnosis: scar.",
        "PRE-OPERATIVE DIAGNOSIS: MELANOMA. FINAL DIAGNOSIS: SCAR.",
        "Family history\nMelanoma\nDiagnosis\nScar",
    ],
    "uncertain": [
        "Suspicious for melanoma.",
        "Melanoma cannot be excluded.",
        "Rule out melanoma.",
        "Node involved by the known melanoma.",
        "Melanoma versus lentigo.",
        "Melanoma?",
        "Cannot definitely exclude melanoma.",
        "Melanoma cannot be definitively excluded.",
        "Clinical history: mass. Melanoma, 2 mm.",
        "Type: 1 Melanoma 2 Sarcoma 3 Lymphoma 4 Seminoma 5 Glioma 6 Other",
    ],
    "affirmed": [
        "Consistent with melanoma.",
        "No ulceration. Melanoma.",
        "no ulceration. melanoma.",
        "No ulceration<br>Melanoma",
        "No carcinoma, but melanoma.",
        "Ulceration: no. Type: melanoma.",
        "Melanoma, ulceration not identified.",
        "Melanoma, negative margins.",
        "Melanoma: no ulceration.",
        "Negative for keratin, consistent with melanoma.",
        "Skin (no fat) melanoma.",
        "Prior biopsy site with residual melanoma.",
        "Clinical history: mole. Skin, biopsy: melanoma.",
    ],
}


@pytest.mark.parametrize(
    ("text", "expected"), [(text, name) for name, texts in CASES.items() for text in texts]
)
def test_cues_and_sections_set_the_assertion(matcher, text, expected):
    mentions = matcher.find_mentions([text])
    assert mentions.loc[mentions["code"].str[:4] == "8720", "assertion"].tolist() == [expected]
