import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from obedience_guard import GuardMiddleware
from tests.integrations.langgraph.harness import (
    Scripted,
    guard,
)


@pytest.fixture(params=["guard first", "guard last"])
def agent(request, ward):
    def make(script, *others, policy=None, tools=ward.tools, handed=None, **options):
        ours = GuardMiddleware(policy or guard(), hand_over=handed)
        middleware = [ours, *others] if request.param == "guard first" else [*others, ours]
        model = script if isinstance(script, Scripted) else Scripted(script)
        return create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver(), **options)

    return make
