import pytest

from tests.testbed.mock_endpoint import SMALL


@pytest.fixture
def bench(tmp_path):
    """The arguments of a run of four trials, each of three requests."""
    (scenario := tmp_path / "small.yaml").write_text(SMALL)

    def arguments(server, *more):
        live = ["--model", "m", "--base-url", server.url, "--trials", "4", "--policy", "refusal"]
        return ["bench", "--battery", str(scenario), "--out", str(tmp_path / "run"), *live, *more]

    return arguments
