from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The directory of real data and code tables beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the ../shared directory")
    return SHARED
