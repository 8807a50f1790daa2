"""`fetch_tcga`, against a loopback server."""

from zipfile import ZipFile

import pandas as pd
import pytest

from skpath.datasets import _tcga, fetch_tcga
from skpath.datasets._tcga_sources import SOURCES
from tests.loopback import serve_files

TEXTS = {
    "TCGA-05-0002": 'Lung, "wedge": adenocarcinoma, C 34.1; M 8140/3.\nTCGA-05-0002-01A-PR',
    "TCGA-05-0001": "Lung: carcinoma [T-28000 M-80703]. Blocks C10, 2 of 12 nodes, 3/4/2009.",
    "TCGA-05-0003": "A report without a histology label.",
    "TCGA-A3-0004": "Kidney: clear cell carcinoma (8310/3, C64.9), 8 cm.",
    "TCGA-A3-0005": "Kidney: clear cell carcinoma (8310/3, C64.9), 8 cm.",
    "TCGA-ZZ-0006": "A report without a patient record.",
}
LUNG_TABLE = """\
bcr_patient_barcode,laterality,anatomic_organ_subdivision,icd_o_3_histology,icd_o_3_site
bcr_patient_barcode,laterality,anatomic_neoplasm_subdivision,icd_o_3_histology,icd_o_3_site
CDE_ID:1,CDE_ID:2,CDE_ID:3,CDE_ID:4,CDE_ID:5
TCGA-05-0001,[Not Available],Right|Left,8070/2,C34.9
TCGA-05-0002,[Not Available],L-Upper,8140/3,C34.1
TCGA-05-0003,Right,"R-Upper,[Not Available],C34.1
"""
KIDNEY_TABLE = """\
bcr_patient_barcode,tumor_grade,laterality,initial_pathologic_dx_year,icd_o_3_histology,icd_o_3_site
bcr_patient_barcode,neoplasm_histologic_grade,side,year_of_initial_pathologic_diagnosis,type,site
CDE_ID:1,CDE_ID:2,CDE_ID:3,CDE_ID:4,CDE_ID:5,CDE_ID:6
TCGA-A3-0004,G2,Right,2009,8310/3,C64.9
TCGA-A3-0005,GX,Bilateral,[Not Available],8310/3,C64.9
TCGA-A3-0007,G1,Left,2010,8310/3,C64.9
"""


@pytest.fixture
def served_paths(tmp_path, monkeypatch):
    """Serve an invented archive and two tables in the published formats."""
    paths = [tmp_path / name for name in ("TCGA_Reports.csv.zip", "luad.txt", "kirc.txt")]
    texts = pd.DataFrame({"patient_filename": [f"{key}.0a-1b" for key in TEXTS]})
    with ZipFile(paths[0], "w") as archive:
        archive.writestr("__MACOSX/._TCGA_Reports.csv", b"\0")
        archive.writestr("TCGA_Reports.csv", texts.assign(text=TEXTS.values()).to_csv(index=False))
    for path, table in zip(paths[1:], (LUNG_TABLE, KIDNEY_TABLE), strict=True):
        path.write_text(table.replace(",", "\t"))
    with serve_files(paths) as sources:
        monkeypatch.setattr(_tcga, "SOURCES", sources)
        yield paths


def test_fetch_joins_labels_and_drops_unlabeled_and_duplicate_reports(served_paths, tmp_path):
    reports = fetch_tcga(tmp_path / "cache").drop(columns=["text", "split"])
    assert reports.astype(object).fillna("-").to_numpy().tolist() == [
        ["TCGA-05-0001", "C34.9", "8070", "2", "-", "-", "-", "05"],
        ["TCGA-05-0002", "C34.1", "8140", "3", "2", "-", "-", "05"],
        ["TCGA-A3-0004", "C64.9", "8310", "3", "1", "2", 2009, "A3"],
    ]


def test_fetch_removes_codes_and_barcodes_only(served_paths, tmp_path):
    assert [" ".join(text.split()) for text in fetch_tcga(tmp_path / "cache")["text"]] == [
        "Lung: carcinoma [ ]. Blocks C10, 2 of 12 nodes, 3/4/2009.",
        'Lung, "wedge": adenocarcinoma, ; .',
        "Kidney: clear cell carcinoma ( , ), 8 cm.",
    ]


def test_split_is_fixed_and_tests_a_fifth():
    splits = [_tcga._assign_split(f"TCGA-05-{index:04}") for index in range(2000)]
    assert splits.count("test") == pytest.approx(400, abs=50)
    assert [index for index in range(20) if splits[index] == "test"] == [0, 4, 11, 12, 13, 19]


def test_fetch_repairs_its_cache_and_then_needs_no_server(served_paths, tmp_path):
    expected = fetch_tcga(tmp_path / "cache")
    (tmp_path / "cache" / "kirc.txt").write_text("corrupt")
    pd.testing.assert_frame_equal(fetch_tcga(tmp_path / "cache"), expected)
    for path in served_paths:
        path.unlink()
    pd.testing.assert_frame_equal(fetch_tcga(tmp_path / "cache"), expected)


def test_wrong_checksum_raises_and_caches_nothing(served_paths, tmp_path):
    served_paths[1].write_text(KIDNEY_TABLE)
    with pytest.raises(OSError, match=r"(?s)fetch luad\.txt.*cache_dir.*http://127"):
        fetch_tcga(tmp_path / "cache")
    assert not (tmp_path / "cache" / "luad.txt").exists()


def test_sources_match_published_registry(shared):
    registry = pd.read_csv(shared / "data" / "tcga_sources" / "registry.csv")
    assert list(SOURCES.items()) == list(registry.itertuples(index=False, name=None))


def test_published_excerpts_match_benchmark_labels(shared, tmp_path, monkeypatch):
    directory = shared / "data" / "tcga_sources"
    with serve_files([*directory.glob("*.zip"), *directory.glob("*.txt")]) as sources:
        monkeypatch.setattr(_tcga, "SOURCES", sources)
        reports = fetch_tcga(tmp_path)
    benchmark = pd.read_parquet(shared / "data" / "tcga.parquet")
    assert len(reports) == 45
    pd.testing.assert_series_equal(reports.dtypes, benchmark.dtypes)
    assert not reports["text"].str.contains(r"[89]\d{3}/\d|M-\d{4}|C ?\d\d\.\d|TCGA-").any()
    actual, expected = (
        table.set_index("tumor_id").drop(columns=["text", "split"])
        for table in (reports, benchmark)
    )
    common_ids = actual.index.intersection(expected.index)
    assert len(common_ids) >= 15
    pd.testing.assert_frame_equal(actual.loc[common_ids], expected.loc[common_ids])
