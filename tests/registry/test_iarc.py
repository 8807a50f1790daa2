from pathlib import Path

import pandas as pd
import pytest

from skpath.icdo import TOPOGRAPHY_CODES
from skpath.registry import get_histology_group, get_site_group

TABLES = Path(__file__).parents[3] / "shared" / "icdo"
requires_tables = pytest.mark.skipif(not TABLES.is_dir(), reason="IARC's tables are not here")


@requires_tables
def test_histology_groups_match_published_table():
    for row in pd.read_csv(TABLES / "iarc_histology_groups.csv").itertuples():
        for code in set(range(row.first, row.last + 1)) - {8046}:
            assert get_histology_group(code) == (None if row.unspecific else row.group), code


@requires_tables
def test_site_groups_match_published_table():
    table = pd.read_csv(TABLES / "iarc_site_groups.csv")
    expected = {row.site: row.code_if_simultaneous[:3] for row in table.itertuples()}
    for site in {code[:3] for code in TOPOGRAPHY_CODES}:
        assert get_site_group(site) == expected.get(site, site)


def test_groups_accept_any_spelling_and_ignore_other_labels():
    assert [get_site_group(label) for label in ("c679", "C65", "8500", None)] == [
        "C68",
        "C68",
        None,
        None,
    ]
    labels = "M-8500/2", 8085, "81400/3", "8046", "C50.9", "not cancer"
    assert [get_histology_group(label) for label in labels] == [3, 1, 3, None, None, None]
