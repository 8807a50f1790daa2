import pytest

from skpath.terminology import TermMatcher


@pytest.fixture(scope="package")
def matcher():
    return TermMatcher().fit()
