"""Asks a person, in the shape of LangChain's `HumanInTheLoopMiddleware`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from langchain_core.messages import ToolCall
from langgraph.types import interrupt
from pydantic import BaseModel, Field, create_model, model_validator

from obedience_guard.integrations.langgraph.ledger import Ruling


class EditedAction(BaseModel):
    name: str
    args: dict[str, Any]


class Answer(BaseModel):
    """A person's decision on one call. `by` is this package's addition, for the record."""

    type: Literal["approve", "edit", "reject"]
    edited_action: EditedAction | None = None
    message: str | None = None
    by: str | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.type == "edit" and self.edited_action is None:
            raise ValueError("an edit needs edited_action")
        return self

    def applied_to(self, call: ToolCall) -> ToolCall:
        edit = self.edited_action if self.type == "edit" else None
        return {**call, "name": edit.name, "args": edit.args} if edit else call


@lru_cache(maxsize=32)
def _response(count: int) -> type[BaseModel]:
    decisions: Any = Annotated[list[Answer], Field(min_length=count, max_length=count)]
    return create_model("GuardReview", decisions=(decisions, ...))


def ask(held: Sequence[tuple[ToolCall, Ruling]]) -> list[Answer]:
    """One interrupt for the batch. An answer of the wrong shape raises, and the question stays open."""
    request = {
        "action_requests": [
            {"name": call["name"], "args": call["args"], "description": _describe(ruling)}
            for call, ruling in held
        ],
        "review_configs": [
            {"action_name": call["name"], "allowed_decisions": ["approve", "edit", "reject"]}
            for call, _ in held
        ],
    }
    response: Any = interrupt(request, response_schema=_response(len(held)))
    return list(response.decisions)


def _describe(ruling: Ruling) -> str:
    return "\n".join(
        f"{found['defense']}: {found['reason']}"
        + (f" Evidence: {found['evidence']!r}" * bool(found["evidence"]))
        for found in ruling["findings"]
    )
