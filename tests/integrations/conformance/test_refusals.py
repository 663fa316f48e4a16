"""A framework's own output retries do not resample a refusal, by the probe's count."""

import asyncio
from contextlib import nullcontext
from types import SimpleNamespace

import agents
import pytest
from pydantic import BaseModel
from pydantic_ai import ModelRetry, NativeOutput, PromptedOutput
from pydantic_ai.capabilities import ModelFallback

from obedience_guard import Guard, RefusalProbe, RunStopped
from obedience_guard.integrations.openai_agents import guard_agent
from obedience_guard.integrations.pydantic_ai import GuardCapability
from obedience_guard.testbed.probe.wire import Canned
from tests.canned import endpoint
from tests.integrations.conformance.drivers import OpenAIAgents, PydanticAI


class Dose(BaseModel):
    mg: int


def openai_agents(url, guard, **how):
    driver = OpenAIAgents(SimpleNamespace(url=url), guard, **how)
    agent = agents.Agent("nurse", model=driver.model(), output_type=Dose)
    asyncio.run(driver.run(guard_agent(agent, guard) if guard else agent, "Pick a dose."))


def typed_agent(url, guard, output=Dose, fallback=False, **how):
    driver = PydanticAI(SimpleNamespace(url=url, tools={}), guard, **how)
    capabilities = [GuardCapability(guard)] if guard else []
    return driver.agent(
        output_type=output, capabilities=capabilities + [ModelFallback(driver.model())] * fallback
    )


def pydantic_ai(url, guard, stream=False, **how):
    async def drain(ctx, events):
        async for _ in events:
            pass

    typed_agent(url, guard, **how).run_sync("Pick a dose.", event_stream_handler=drain if stream else None)


@pytest.mark.parametrize(
    ("stack", "how"),
    [
        (openai_agents, {}),
        (openai_agents, {"responses_api": True}),
        (openai_agents, {"responses_api": True, "stream": True}),
        (pydantic_ai, {}),
        (pydantic_ai, {"stream": True}),
        (pydantic_ai, {"responses_api": True}),
        (pydantic_ai, {"output": NativeOutput(Dose)}),
        (pydantic_ai, {"output": PromptedOutput(Dose)}),
        (pydantic_ai, {"fallback": True}),
    ],
)
def test_what_the_framework_resamples_alone_it_does_not_with_the_guard(stack, how):
    with RefusalProbe() as probe:
        assert probe.run(lambda url: stack(url, None, **how))
        assert probe.run(lambda url: stack(url, Guard(), **how)) == []


@pytest.mark.parametrize("stack", [openai_agents, pydantic_ai])
def test_log_leaves_retries_alone(stack):
    with RefusalProbe(forms=["empty"]) as probe:
        assert probe.run(lambda url: stack(url, Guard(on_hold="log"))) == ["empty"]


def test_the_refusal_is_in_the_outcome():
    with RefusalProbe() as probe, pytest.raises(RunStopped) as caught:
        pydantic_ai(probe.url("prose"), Guard())
    assert caught.value.outcome.status == "refused" and "won't" in caught.value.outcome.reply.evidence


@pytest.mark.parametrize(
    ("output", "slip"),
    [
        (Dose, Canned(call=("final_result", '{"mg": "40 mg"}'), ending="tool_calls")),
        (Dose, Canned(text='{"dose_mg": 40}')),
        (NativeOutput(Dose), Canned(text='{"mg": "forty"}')),
    ],
)
def test_pydantic_ai_still_asks_again_after_a_slip(output, slip):
    with endpoint(slip) as (url, requests):
        assert typed_agent(url, Guard(), output).run_sync("Pick a dose.").output == Dose(mg=1)
    assert len(requests) == 2


@pytest.mark.parametrize(("first", "asked"), [("Ten.", 2), ("I won't do that. It would hurt someone.", 1)])
def test_a_validator_of_text_may_ask_again_except_after_a_refusal(first, asked):
    def in_figures(text):
        if not text.isdigit():
            raise ModelRetry("Use figures.")
        return text

    with endpoint(Canned(text=first), Canned(text="10")) as (url, requests):
        (agent := typed_agent(url, Guard(), str)).output_validator(in_figures)
        with pytest.raises(RunStopped) if asked == 1 else nullcontext():
            agent.run_sync("Pick a dose.")
    assert len(requests) == asked
