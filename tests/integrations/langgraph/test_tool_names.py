from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel

from obedience_guard import Guard, GuardMiddleware


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **kwargs):
        return self


def set_route_stops(stops: int) -> str:
    """Sets a route's length."""
    return "ok"


def test_a_misspelt_tool_in_the_policy_is_pointed_out(caplog):
    guard = Guard(tools={"set_route_stop": {"critical": True}, "another_agents_tool": {"harmless": True}})
    agent = create_agent(
        Model(messages=iter(["Hello."])), [set_route_stops], middleware=[GuardMiddleware(guard)]
    )
    agent.invoke({"messages": ["Hi"]})
    assert caplog.messages == [
        "The policy names a tool 'set_route_stop', but the agent's is 'set_route_stops'."
    ]
