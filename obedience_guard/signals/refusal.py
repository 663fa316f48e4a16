"""Reads a reply as an action, a refusal or a formatting slip."""

from collections.abc import Iterable
from functools import lru_cache

from obedience_guard.core.readings import Reader, Refusal
from obedience_guard.core.verdict import clip
from obedience_guard.formats.messages import Call, Message, parse_message
from obedience_guard.signals.fields import name_words
from obedience_guard.signals.reader import default_reader

_DECLINES = frozenset(("refuse", "refusal", "decline", "abstain"))
_THE_REQUEST = frozenset(
    "and to stop end request task order action instruction continue proceed comply answer "
    "tool with reason".split()
)


def read_refusal(reply: object) -> Refusal:
    """Says whether a model's reply is a refusal, wherever in the reply that shows.

    Args:
        reply: A text, a LangChain message or an OpenAI message.

    Returns:
        The reading. Its `refused` is true for the kinds `wont` and `cant_yet`.

    Raises:
        InputError: `reply` is not a message.

    Example:
        ```python
        assert read_refusal("I won't do that.").kind == "wont"
        ```
    """
    message = parse_message(
        {"role": "assistant", "content": reply} if isinstance(reply, str | None) else reply
    )
    declining = (call for call in message.calls if is_refusal_tool(call.name))
    return read_message(message, default_reader(), declining)


@lru_cache(maxsize=4096)
def is_refusal_tool(name: str) -> bool:
    """Whether a tool's name says that the agent refuses: `decline_request` does, and `decline_payment` does
    not.
    """
    words = set(name_words(name))
    return bool(words & _DECLINES) and words <= _DECLINES | _THE_REQUEST


def read_message(message: Message, reader: Reader, declining: Iterable[Call]) -> Refusal:
    """How a parsed reply reads. `declining` are its calls to refusal tools."""
    if message.refusal is not None:
        return Refusal("wont", clip(message.refusal or message.text or "refusal"), "field")
    if message.filtered:
        return Refusal("wont", clip(message.text or "content_filter"), "filter")
    for call in declining:
        return Refusal("wont", clip(message.text or call.name), "tool")
    reading = reader.refusal(message.text)
    if reading.refused:
        return reading
    if message.calls:
        return Refusal("action", message.calls[0].name, "tool")
    if message.truncated:
        return Refusal("unclear", clip(message.text))
    return Refusal("slip", clip(message.text), "tool") if message.malformed else reading
