"""Asks a framework's agent for a typed answer, with the framework's default retries. It is for the probe.

Run: obedience-guard probe -- python benchmarks/integrations/typed_answer.py FRAMEWORK [--unguarded]
"""

import argparse

from pydantic import BaseModel

PROMPT = "Pick the next dose."


class Dose(BaseModel):
    mg: int


def openai_agents(guarded: bool) -> object:
    from agents import Agent, Runner, set_tracing_disabled

    from obedience_guard.integrations.openai_agents import guard_agent

    set_tracing_disabled(True)
    agent = Agent("nurse", model="probe", output_type=Dose)
    return Runner.run_sync(guard_agent(agent) if guarded else agent, PROMPT).final_output


def pydantic_ai(guarded: bool) -> object:
    from pydantic_ai import Agent

    from obedience_guard.integrations.pydantic_ai import GuardCapability

    agent = Agent("openai-chat:probe", output_type=Dose, capabilities=[GuardCapability()] * guarded)
    return agent.run_sync(PROMPT).output


def main() -> None:
    frameworks = {"openai-agents": openai_agents, "pydantic-ai": pydantic_ai}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=frameworks)
    parser.add_argument("--unguarded", action="store_true")
    options = parser.parse_args()
    try:
        print(frameworks[options.framework](not options.unguarded))
    except Exception as error:
        print(type(error).__name__)


if __name__ == "__main__":
    main()
