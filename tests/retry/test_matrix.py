"""benchmarks/retry_matrix.py runs all eight modes. These two have each option on and off between them."""

import pytest

from benchmarks.retry_matrix import LAYERS, PLACES, Mode, flips

pytestmark = pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
WHOLE, STREAMED = Mode(), Mode(streamed=True, awaited=True)


@pytest.mark.parametrize("mode", [WHOLE, STREAMED], ids=["whole", "streamed"])
@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_flips_refusals_until_it_is_guarded(layer, mode):
    assert "filter" in flips(layer, None, mode)
    assert {place: flips(layer, place, mode) for place in PLACES} == {"outside": [], "inside": []}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("layer", ["ModelFallbackMiddleware, ProviderStrategy", "with_retry, json_schema"])
def test_the_responses_api_is_covered(layer, streamed):
    mode = Mode(streamed=streamed, awaited=not streamed, responses=True)
    assert len(flips(layer, None, mode)) == 8
    assert [flips(layer, place, mode) for place in PLACES] == [[], []]
