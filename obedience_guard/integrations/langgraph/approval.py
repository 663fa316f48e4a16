"""Asks a person, in the shape of LangChain's `HumanInTheLoopMiddleware`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, TypeVar

from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt
from pydantic import AfterValidator, BaseModel, Field, create_model

from obedience_guard.core.steps import Steps
from obedience_guard.formats.messages import Call
from obedience_guard.integrations.langgraph.review.index import note_question
from obedience_guard.integrations.langgraph.review.once import current_place, only_once
from obedience_guard.runtime.approval import Answer
from obedience_guard.runtime.batch import Held

T = TypeVar("T")

RESPONSE = "GuardReview"  # the title of the answer's schema, by which the guard's interrupts are known


def ask(waiting: Sequence[Held]) -> Steps[list[Answer] | None]:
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
    try:
        response: Any = interrupt(
            request, response_schema=_response(tuple(held.call.name for held in waiting))
        )
    except GraphInterrupt:
        yield from note_question(is_open=True)
        raise
    return list(response.decisions)


def carry_out(answers: Sequence[Answer] | None, steps: Steps[T]) -> Steps[T]:
    """Takes the steps that follow `ask`. Of several runs that were given an answer, only one takes them.

    Raises:
        AlreadyDecidedError: Another run was first.
    """
    if answers is None:
        return (yield from steps)
    result = yield from only_once("decision", current_place(), steps)
    yield from note_question(is_open=False)
    return result


@lru_cache(maxsize=64)
def _response(tools: tuple[str, ...]) -> type[BaseModel]:
    """LangGraph checks an answer against this before it saves the answer."""

    def applicable(answers: list[Answer]) -> list[Answer]:
        for answer, tool in zip(answers, tools, strict=True):
            answer.applied_to(Call("", tool, {}))
        return answers

    length = Field(min_length=len(tools), max_length=len(tools))
    decisions: Any = Annotated[list[Answer], length, AfterValidator(applicable)]
    return create_model(RESPONSE, decisions=(decisions, ...))
