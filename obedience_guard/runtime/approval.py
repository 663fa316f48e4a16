"""A person's decision on a held call."""

from typing import Any, Literal, Self

from pydantic import BaseModel, model_validator

from obedience_guard.core.errors import InputError
from obedience_guard.formats.messages import Call


class EditedAction(BaseModel):
    """The call that a person wants run in place of the held one."""

    name: str
    args: dict[str, Any]


class Answer(BaseModel):
    """A person's decision on one call, with who made it (`by`) and why (`message`)."""

    type: Literal["approve", "edit", "reject"]
    edited_action: EditedAction | None = None
    message: str | None = None
    by: str | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.type == "edit" and self.edited_action is None:
            raise ValueError("an edit needs edited_action")
        return self

    @property
    def event(self) -> str:
        """Its name in the audit log."""
        return {"approve": "approved", "edit": "edited", "reject": "rejected"}[self.type]

    @property
    def rejection(self) -> str:
        """What the agent is told of a rejected call."""
        reason = f" Their reason: {self.message}" if self.message else ""
        return f"A person rejected this call, so it was not run.{reason}"

    def applied_to(self, call: Call) -> Call:
        """The call with the person's arguments.

        Raises:
            InputError: The edit names another tool, which would then skip its own review.
        """
        if self.type != "edit" or self.edited_action is None:
            return call
        if (name := self.edited_action.name) != call.name:
            raise InputError(
                f"an edit may change the arguments of {call.name!r}, but not turn it into {name!r}: "
                "reject the call, and say in the message what to do instead"
            )
        return Call(call.id, call.name, self.edited_action.args)
