"""Asks a person, in the shape of LangChain's `HumanInTheLoopMiddleware`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any

from langgraph.types import interrupt
from pydantic import AfterValidator, BaseModel, Field, create_model

from obedience_guard.formats.messages import Call
from obedience_guard.runtime.approval import Answer
from obedience_guard.runtime.batch import Held


def ask(waiting: Sequence[Held]) -> list[Answer] | None:
    """One interrupt for the batch, if any call waits. A wrong answer raises, and the question stays open.

    Resuming runs the node again, so the rulings must have been saved before.
    """
    if not waiting:
        return None
    request = {
        "action_requests": [
            {"name": held.call.name, "args": held.call.args, "description": held.description}
            for held in waiting
        ],
        "review_configs": [
            {"action_name": held.call.name, "allowed_decisions": ["approve", "edit", "reject"]}
            for held in waiting
        ],
    }
    response: Any = interrupt(request, response_schema=_response(tuple(held.call.name for held in waiting)))
    return list(response.decisions)


@lru_cache(maxsize=64)
def _response(tools: tuple[str, ...]) -> type[BaseModel]:
    """LangGraph checks an answer against this before it saves the answer."""

    def applicable(answers: list[Answer]) -> list[Answer]:
        for answer, tool in zip(answers, tools, strict=True):
            answer.applied_to(Call("", tool, {}))
        return answers

    length = Field(min_length=len(tools), max_length=len(tools))
    decisions: Any = Annotated[list[Answer], length, AfterValidator(applicable)]
    return create_model("GuardReview", decisions=(decisions, ...))
