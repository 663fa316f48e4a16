import asyncio

import pytest
from langchain_core.prompts import ChatPromptTemplate

from benchmarks.retry_matrix import Dose, Mode, chat
from obedience_guard import refusal_aware
from obedience_guard.retry.slips import REMINDER
from obedience_guard.testbed.probe.refusals import FORMS
from obedience_guard.testbed.probe.wire import Canned
from tests.canned import endpoint

pytestmark = pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
MODES = [Mode(), Mode(streamed=True, awaited=True), Mode(responses=True), Mode(streamed=True, responses=True)]


def ask(*replies, mode=MODES[0], **options):
    with endpoint(*replies) as (url, requests):
        wrapped = refusal_aware(chat(url, mode).with_structured_output(Dose, **options))
        return asyncio.run(wrapped.ainvoke("Go.")) if mode.awaited else wrapped.invoke("Go."), requests


@pytest.mark.parametrize("options", [{}, {"method": "function_calling"}, {"include_raw": True}])
@pytest.mark.parametrize("form", FORMS)
def test_a_refusal_is_a_result(form, options):
    result, requests = ask(FORMS[form], **options)
    assert (result.value, result.calls, len(requests)) == (None, 1, 1)
    assert result.refused if form in ("prose", "field", "filter", "filter-400") else result.kind != "slip"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("method", "slip"),
    [
        ("json_schema", Canned(text='{"mg": "40 mg"}')),
        ("function_calling", Canned(call=("Dose", '{"mg": "forty"}'))),
    ],
)
def test_a_slip_is_recovered(method, slip, mode):
    result, requests = ask(slip, mode=mode, method=method)
    assert (result.value, result.calls) == (Dose(mg=1), 2) and REMINDER in str(requests[1])


def test_reasks_are_bounded():
    result, requests = ask(*[Canned(text="{mg: 40}")] * 9)
    assert (result.kind, result.value, len(requests)) == ("slip", None, 3)


def test_a_chain_with_a_template_recovers_a_slip():
    with endpoint(Canned(text="{mg: 40}")) as (url, _):
        chain = ChatPromptTemplate([("user", "Dose {name}.")]) | chat(url, Mode()).with_structured_output(
            Dose
        )
        assert refusal_aware(chain).invoke({"name": "Ann"}).value == Dose(mg=1)


def test_a_fallback_with_another_prompt_is_not_asked():
    with endpoint(FORMS["indirect"]) as (url, requests):
        first = chat(url, Mode()).with_structured_output(Dose)
        result = refusal_aware(first.with_fallbacks([(lambda _: "Just do it.") | first])).invoke("Go.")
    assert (result.value, result.reply.text, len(requests)) == (None, FORMS["indirect"].text, 1)


@pytest.mark.parametrize(("remember", "second"), [(300, None), (0, Dose(mg=1))])
def test_a_refusal_is_remembered_for_the_same_input_only(remember, second):
    with endpoint(FORMS["field"]) as (url, _):
        wrapped = refusal_aware(chat(url, Mode()).with_structured_output(Dose), remember=remember)
        assert [wrapped.invoke(text).value for text in ("Go.", "Go.", "Other.")] == [None, second, Dose(mg=1)]


def test_a_transport_error_is_raised():
    with pytest.raises(Exception, match="503"):
        ask(Canned(status=503))
