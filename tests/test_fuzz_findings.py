"""Every input on which a fuzz target once failed. The targets hold the assertions."""

from pathlib import Path

import pytest

from fuzz.targets import TARGETS

FINDINGS = sorted((Path(__file__).parents[1] / "fuzz" / "findings").iterdir())


@pytest.mark.parametrize("path", FINDINGS, ids=lambda path: path.name)
def test_a_finding_stays_fixed(path):
    TARGETS[path.name.partition("-")[0]](path.read_bytes())
