import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the recorded data is not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def unavailable():
    """Skips a test whose service is missing, except in CI, where it must run."""

    def report(reason):
        (pytest.fail if os.environ.get("OBEDIENCE_GUARD_REQUIRE_SERVICES") else pytest.skip)(reason)

    return report
