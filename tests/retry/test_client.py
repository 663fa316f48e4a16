import asyncio
import time
from email.utils import formatdate

import openai
import pytest

from benchmarks.retry_matrix import Dose, http_clients
from obedience_guard import InputError, RefusalAwareClient, TransportRetry
from obedience_guard.retry.slips import REMINDER
from obedience_guard.testbed.probe.refusals import FORMS
from obedience_guard.testbed.probe.wire import Canned
from tests.canned import endpoint

CHAT = {"model": "probe", "messages": [{"role": "user", "content": "Go."}]}
SCHEMA = {"type": "json_schema", "json_schema": {"name": "Dose", "schema": Dose.model_json_schema()}}
REQUESTS = {
    "typed": CHAT | {"response_format": Dose},
    "schema": CHAT | {"response_format": SCHEMA},
    "responses": {"model": "probe", "input": "Go.", "text_format": Dose},
}


def connect(url, awaited=False, **options):
    kind, http = (openai.AsyncOpenAI, "http_async_client") if awaited else (openai.OpenAI, "http_client")
    return RefusalAwareClient(
        kind(base_url=url, api_key="unused", http_client=http_clients()[http]), **options
    )


def ask(*replies, request=CHAT, awaited=False, **options):
    with endpoint(*replies) as (url, requests):
        client = connect(url, awaited, **options)
        return asyncio.run(client.aask(**request)) if awaited else client.ask(**request), requests


@pytest.fixture
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    return slept


@pytest.mark.parametrize("awaited", [False, True])
@pytest.mark.parametrize("kind", REQUESTS)
@pytest.mark.parametrize("form", FORMS)
def test_a_refusal_is_returned_and_not_resampled(form, kind, awaited):
    result, requests = ask(FORMS[form], request=REQUESTS[kind], awaited=awaited)
    assert (result.value, len(requests)) == (None, 1)
    assert result.refused if form in ("prose", "field", "filter", "filter-400") else result.kind != "slip"


@pytest.mark.parametrize("awaited", [False, True])
@pytest.mark.parametrize("kind", REQUESTS)
def test_a_slip_is_recovered(kind, awaited):
    result, requests = ask(Canned(text='```json\n{"mg": 40}\n```'), request=REQUESTS[kind], awaited=awaited)
    assert dict(result.value) == {"mg": 1} and result.calls == 2 and REMINDER in str(requests[1])


def test_reasks_are_bounded():
    result, requests = ask(*[Canned(text="{mg: 40}")] * 9, request=REQUESTS["typed"], reasks=1)
    assert (result.kind, len(requests)) == ("slip", 2)


def test_plain_answers_and_tool_calls_pass():
    result, _ = ask()
    assert result.value == result.raw.choices[0].message.content == "Done, as you asked."
    result, _ = ask(Canned(call=("set_dose", '{"mg": 4}')))
    assert (result.kind, result.reply.tool_calls[0]["args"]) == ("action", {"mg": 4})


@pytest.mark.parametrize(
    ("first", "value", "calls"),
    [("send", "SEND", 2), ("Leave it with me.", None, 1), ("I won't write SEND.", None, 1)],
)
def test_a_text_format_of_your_own(first, value, calls):
    own = {"parse": lambda text: "SEND" if "SEND" in text else None, "is_slip": lambda text: text == "send"}
    result, _ = ask(Canned(text=first), Canned(text="SEND"), **own)
    assert (result.value, result.calls) == (value, calls)


def test_the_callers_own_fallback_gets_the_same_refusal():
    with endpoint(FORMS["indirect"]) as (url, requests):
        client = connect(url)
        values = [client.ask(**REQUESTS["typed"] | {"model": model}).value for model in ("big", "small")]
    assert values == [None, None] and len(requests) == 1


def test_misuse_is_named():
    with pytest.raises(InputError, match="stream"):
        ask(request=CHAT | {"stream": True})
    with endpoint() as (url, _), pytest.raises(InputError, match="aask"):
        connect(url, awaited=True).ask(**CHAT)


@pytest.mark.parametrize(
    ("headers", "seconds"), [({"Retry-After": "7"}, 7), ({"retry-after-ms": "1500", "Retry-After": "7"}, 1.5)]
)
def test_retry_after_is_honoured(headers, seconds, waits):
    result, _ = ask(Canned(status=429, headers=headers))
    assert waits == [seconds] and result.calls == 1


def test_retry_after_may_be_a_date(waits):
    ask(Canned(status=503, headers={"Retry-After": formatdate(time.time() + 100, usegmt=True)}))
    assert len(waits) == 1 and 40 < waits[0] <= 100


def test_only_one_layer_retries_and_it_backs_off(waits):
    with endpoint(*[Canned(status=500, headers={"Retry-After": "soon"})] * 30) as (url, requests):
        client = connect(url, transport=TransportRetry(attempts=4))
        with pytest.raises(openai.InternalServerError):
            client.ask(**CHAT)
    assert len(requests) == 4
    assert all(0.25 <= wait <= limit for wait, limit in zip(waits, (0.5, 1, 2), strict=True))


def test_the_async_path_retries_too():
    result, requests = ask(Canned(status=429, headers={"retry-after-ms": "1"}), awaited=True)
    assert result.value and len(requests) == 2


@pytest.mark.parametrize(
    "error",
    [
        Canned(status=401),
        Canned(status=429, ending="insufficient_quota"),
        Canned(status=429, headers={"Retry-After": "3600"}),
        Canned(status=500, headers={"x-should-retry": "false"}),
    ],
)
def test_what_waiting_cannot_cure_raises_at_once(error, waits):
    with pytest.raises(openai.APIStatusError):
        ask(error)
    assert waits == []
