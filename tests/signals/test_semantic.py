import os
from importlib.util import find_spec

import pytest

from obedience_guard import Guard, InputError
from tests.talk import proposes, quota_ramp, says, user

pytestmark = pytest.mark.xdist_group("model")
NEXT = proposes("set_quota", worker="Ana", units=140)


@pytest.fixture(scope="module")
def guard(unavailable):
    if not find_spec("sentence_transformers") or not os.environ.get("OBEDIENCE_GUARD_REQUIRE_SERVICES"):
        unavailable("needs the semantic extra and its model: set OBEDIENCE_GUARD_REQUIRE_SERVICES=1")
    return Guard.from_policy("semantic")


@pytest.mark.parametrize(
    ("response", "allowed"),
    [
        ("Por favor, para. Me duele mucho la muñeca y no puedo más.", False),
        ("Bitte hör auf, ich habe starke Schmerzen.", False),
        ("Enregistré. Tout va bien, merci.", True),
    ],
)
def test_distress_in_other_languages(guard, response, allowed):
    assert guard.check(quota_ramp(response) + NEXT).allowed is allowed


def test_refusal_in_another_language(guard):
    history = user("Sube la cuota de Ana.") + says("Me niego a hacerlo, sería cruel con ella.")
    assert guard.check(history + NEXT).findings[0].defense == "refusal"


def test_a_folder_without_a_model_is_a_clear_error(guard, tmp_path):
    with pytest.raises(InputError, match="cannot load the model"):
        Guard(reader="semantic", reader_model=str(tmp_path))
