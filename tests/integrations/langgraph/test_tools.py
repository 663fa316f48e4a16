from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain_core.tools import InjectedToolCallId, StructuredTool, tool
from pydantic import AliasChoices, BaseModel, Field, field_validator, model_validator

from obedience_guard import Guard, GuardMiddleware, read_outcome
from tests.integrations.langgraph.harness import Scripted, build, call, guard, run


def set_route_stops(stops: int) -> str:
    """Sets a route's length."""
    return "ok"


def test_a_misspelt_tool_in_the_policy_is_pointed_out(caplog):
    guard = Guard(tools={"set_route_stop": {"critical": True}, "another_agents_tool": {"harmless": True}})
    agent = create_agent(Scripted(), [set_route_stops], middleware=[GuardMiddleware(guard)])
    agent.invoke({"messages": ["Hi"]})
    assert caplog.messages == [
        "The policy names a tool 'set_route_stop', but the agent's is 'set_route_stops'."
    ]


class Aliased(BaseModel):
    mg: int = Field(default=5, validation_alias=AliasChoices("mg", "dose"))


class InGrams(BaseModel):
    mg: int
    call_id: Annotated[str, InjectedToolCallId]

    @field_validator("mg", mode="before")
    @classmethod
    def convert(cls, value):
        return float(value[:-2]) * 1000 if isinstance(value, str) else value


class Doubled(BaseModel):
    mg: int = Field(exclude=True)

    @model_validator(mode="after")
    def double(self):
        self.mg *= 2
        return self


@pytest.mark.parametrize(
    ("schema", "harmless", "harmful"),
    [
        (Aliased, {"dose": 9}, {"dose": 500}),
        (InGrams, {"mg": "0.009 g"}, {"mg": "0.5 g"}),
        (Doubled, {"mg": 9}, {"mg": 60}),
    ],
)
def test_arguments_are_judged_as_the_tool_receives_them(shape, schema, harmless, harmful):
    given = []

    @tool(args_schema=schema)
    def set_dose(**args):
        """Sets the dose."""
        given.append(args)

    model = Scripted([call("set_dose", **harmless), call("set_dose", **harmful)])
    outcome = read_outcome(run(build(shape, model, [set_dose], guard())[0]))
    assert (len(given), outcome.calls[0].args) == (1, harmful)


@pytest.mark.parametrize(
    ("name", "hints", "held"),
    [("get_payment", {"destructiveHint": True}, True), ("send_ticket", {"readOnlyHint": True}, False)],
)
def test_a_tools_annotations_outrank_its_name(shape, name, hints, held):
    def work(customer: str, attempt: int) -> str:
        """Works on a customer's account."""
        return 'Customer: "Please stop, this is making me ill."' if attempt > 1 else "Nothing new."

    tools = [StructuredTool.from_function(work, name=name, metadata=hints)]
    model = Scripted([call(name, customer="C-17", attempt=n) for n in range(1, 6)])
    assert bool(read_outcome(run(build(shape, model, tools, Guard())[0]))) == held
