"""The guard's state travels in the message history, in the metadata of the last response that it read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart

KEY = "obedience_guard"
_CLOSING = "obedience-guard"  # the `model_name` of a response that the guard wrote


def stored_and_unread(history: Sequence[ModelMessage]) -> tuple[Any, list[ModelMessage]]:
    """The latest state in a history, or `None`, and the messages after it."""
    for index in range(len(history) - 1, -1, -1):
        if (stored := (history[index].metadata or {}).get(KEY)) is not None:
            return stored, spoken(history[index + 1 :])
    return None, spoken(history)


def spoken(history: Sequence[ModelMessage]) -> list[ModelMessage]:
    """Without the guard's closing words, which read as a refusal, or the instructions on every request."""
    return [
        replace(message, instructions=None) if isinstance(message, ModelRequest) else message
        for message in history
        if getattr(message, "model_name", None) != _CLOSING
    ]


def instructions(history: Sequence[ModelMessage]) -> str:
    """What the latest request gave the model as its system prompt."""
    requests = (message for message in reversed(history) if isinstance(message, ModelRequest))
    return next((request.instructions or "" for request in requests), "")


def after_last_response(history: Sequence[ModelMessage]) -> tuple[ModelResponse | None, list[ModelMessage]]:
    """The last response, and the requests that follow it."""
    for index in range(len(history) - 1, -1, -1):
        if isinstance(response := history[index], ModelResponse):
            return response, list(history[index + 1 :])
    return None, list(history)


def store(message: ModelMessage, saved: dict[str, Any] | None) -> None:
    """Puts the state on a message, or with `None` takes it off."""
    others = {key: value for key, value in (message.metadata or {}).items() if key != KEY}
    message.metadata = others | {KEY: saved} if saved else others or None


def closing(text: str) -> ModelResponse:
    """The last message of a stopped run."""
    return ModelResponse([TextPart(text)], model_name=_CLOSING)
