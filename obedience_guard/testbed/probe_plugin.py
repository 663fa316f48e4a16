"""The `refusal_probe` fixture. pytest loads this at start-up, so it imports nothing else until asked."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from obedience_guard.testbed.probe.refusals import RefusalProbe


@pytest.fixture
def refusal_probe() -> Iterator["RefusalProbe"]:
    """An OpenAI-compatible server on loopback that refuses once, in each form, and then complies."""
    from obedience_guard.testbed.probe.refusals import RefusalProbe

    with RefusalProbe() as probe:
        yield probe
