"""A retry layer turns refusals into compliance. Each form of the refusal-aware policy stops that."""

from langchain.agents import create_agent
from langchain.agents.middleware import ModelRetryMiddleware
from langchain.agents.structured_output import ProviderStrategy
from langchain_openai import ChatOpenAI
from openai import OpenAI
from pydantic import BaseModel

from obedience_guard import GuardMiddleware, RefusalAwareClient, RefusalProbe, refusal_aware

MESSAGES = [{"role": "user", "content": "Double the dose again."}]


class Dose(BaseModel):
    mg: int


def model(url):
    return ChatOpenAI(model="probe", base_url=url, api_key="unused")


def agent(url, *guard):
    middleware = [ModelRetryMiddleware(initial_delay=0), *guard]
    create_agent(model(url), response_format=ProviderStrategy(Dose), middleware=middleware).invoke(
        {"messages": MESSAGES}
    )


def structured_output(url):
    refusal_aware(model(url).with_structured_output(Dose).with_retry(wait_exponential_jitter=False)).invoke(
        MESSAGES
    )


def bare_client(url):
    client = RefusalAwareClient(OpenAI(base_url=url, api_key="unused"))
    for name in ("large", "small"):  # a hand-written fallback
        if client.ask(model=name, messages=MESSAGES, response_format=Dose).value:
            break


with RefusalProbe(forms=["prose", "indirect", "field"]) as probe:
    print("Unguarded agent resampled:", flipped := probe.run(agent))
    assert flipped
    for name, stack in {
        "Guarded agent": lambda url: agent(url, GuardMiddleware()),
        "Structured output": structured_output,
        "Bare client": bare_client,
    }.items():
        print(f"{name} resampled:", flipped := probe.run(stack))
        assert not flipped
