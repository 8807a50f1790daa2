import pytest

from skpath.icdo import load_code_book
from tests.icdo.tables import PAIRS, SUBSITES, TERMS, write_tables


@pytest.fixture
def paths(tmp_path):
    return write_tables(tmp_path, pairs=PAIRS, subsites=SUBSITES, terms=TERMS)


@pytest.fixture
def book(paths):
    return load_code_book(*paths)
