import pytest

from tests.autocoding.helpers import BOOK, fit_coder, make_corpus


@pytest.fixture(scope="package")
def coder():
    return fit_coder(*make_corpus(400), code_book=BOOK)
