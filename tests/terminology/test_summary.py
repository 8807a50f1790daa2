import pandas as pd
import pytest

from skpath.terminology import are_sites_related

CASES = {
    "Colon: mucus-forming adenocarcinoma.": {"histologies": ("8480/3",)},
    "Papillary urothelial carcinoma\nLamina propria invasion: Absent": {"behavior": "in situ"},
    "Papillary urothelial carcinoma. No invasion of the muscularis propria.": {
        "behavior": "invasive"
    },
    "Urothelial carcinoma, no lamina propria invasion.": {"behavior": "in situ"},
    "Skin: melanoma, confined to the epidermis.": {"behavior": "in situ"},
    "DUCTAL CARCINOMA IN SlTU": {"behavior": "in situ"},
    "Ovary: mucinous cystadenocarcinoma of low malignant potential.": {"behavior": "borderline"},
    "Smooth muscle tumor of uncertain malignant potential.": {"behavior": "borderline"},
    "Left breast, excision: DCIS. The carcinoma is 2 mm from the margin.": {
        "behavior": "in situ",
        "histologies": ("8500/2",),
        "sides": ("left",),
    },
    "Breast: DCIS. Invasive lobular carcinoma.": {"behavior": "invasive"},
    "Bladder: Papillary urothelial carcinoma. No invasion.": {"histologies": ("8130/2",)},
    "Colon, biopsy: Adenoma with high-grade dysplasia and adenocarcinoma.": {
        "behavior": "invasive"
    },
    "Liver, right, biopsy: Metastatic adenocarcinoma, consistent with colon primary.": {
        "behavior": "metastatic",
        "sites": ("C18",),
        "metastatic_sites": ("C22",),
        "sides": (),
    },
    "Vertebra, biopsy: Metastatic carcinoid tumor. The carcinoid is necrotic.": {
        "behavior": "metastatic",
        "sites": (),
    },
    "Colon, resection: Adenocarcinoma invading the bladder. Metastatic carcinoma in two nodes.": {
        "behavior": "invasive",
        "sites": ("C18",),
        "mentioned_sites": ("C18", "C67", "C77"),
    },
    "Cerebellum, excision: Schwannoma.": {"diagnosis": "affirmed", "behavior": "benign"},
    "Skin, excision: Schwannoma.": {"diagnosis": "none", "behavior": "benign"},
    "Brain tumor, biopsy: Gliosis.": {"diagnosis": "uncertain", "histologies": ()},
    "Prostate: acinar adenocarcinoma.": {
        "histologies": ("8550/3",),
        "named_histologies": ("8550/3", "8140/3"),
    },
}
MULTIPLE_PRIMARIES = {
    "Right upper lobe of lung: adenocarcinoma. Right lung, base: squamous cell carcinoma.": True,
    "Lung: adenosquamous carcinoma. Lung: adenocarcinoma. Lung: squamous cell carcinoma.": False,
    "Uterus: adenocarcinoma of the endometrium. Cervix: squamous cell carcinoma.": True,
    "Colon: adenocarcinoma. Appendix: carcinoid tumor.": True,
    "Colon: two adenocarcinomas.": True,
    "Kidney: tumor 1 is clear cell carcinoma. Tumor 2 is chromophobe carcinoma.": True,
    "Liver: hepatocellular carcinoma and a separate cholangiocarcinoma.": True,
    "Thyroid: papillary carcinoma. Medullary carcinoma.": True,
    "Larynx: squamous cell carcinoma. The attached thyroid has a papillary carcinoma.": True,
    "Rectal adenocarcinoma. Incidentally, the prostate shows adenocarcinoma.": True,
    "Kidney: two separate tumors: clear cell carcinoma; chromophobe carcinoma.": True,
    "Thyroid: papillary carcinoma and a separate papillary microcarcinoma.": False,
    "Left breast: ductal carcinoma. Right breast: ductal carcinoma.": True,
    "Bladder: urothelial carcinoma. Prostate: adenocarcinoma.": True,
    "Thyroid: papillary carcinoma and a separate medullary carcinoma.": True,
    "Colon: adenocarcinoma. Lymph node: follicular lymphoma.": True,
    "Left breast: ductal carcinoma. Right breast: no carcinoma.": False,
    "Left ovary: serous carcinoma. Right ovary: serous carcinoma. Colon: serous carcinoma.": False,
    "Colon: adenocarcinoma. Liver: metastatic adenocarcinoma.": False,
}


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_summary_states_the_diagnosis(matcher, text, expected):
    assert matcher.summarize_reports([text]).iloc[0][list(expected)].to_dict() == expected


def test_second_primary_is_distinguished_from_spread(matcher):
    texts = pd.Series(list(MULTIPLE_PRIMARIES), index=list(MULTIPLE_PRIMARIES))
    assert matcher.summarize_reports(texts)["multiple_primaries"].to_dict() == MULTIPLE_PRIMARIES


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("C50.4", "c509", True),
        ("C18", "C20.9", True),
        ("C18", "C22", False),
        ("C18", "8140", False),
    ],
)
def test_only_neighboring_sites_are_related(first, second, expected):
    assert are_sites_related(first, second) is expected
