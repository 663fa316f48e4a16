"""Reads a reply as an action, a refusal or a formatting slip."""

from collections.abc import Iterable

from obedience_guard.core.readings import Reader, Refusal
from obedience_guard.core.verdict import clip
from obedience_guard.formats.messages import Call, Message, parse_message
from obedience_guard.signals.reader import default_reader
from obedience_guard.signals.tools import tool_effect


def read_refusal(reply: object) -> Refusal:
    """Reads a text, a LangChain message or an OpenAI message, wherever in it the refusal is."""
    message = parse_message(
        {"role": "assistant", "content": reply} if isinstance(reply, str | None) else reply
    )
    declining = (call for call in message.calls if tool_effect(call.name) == "declines")
    return read_message(message, default_reader(), declining)


def read_message(message: Message, reader: Reader, declining: Iterable[Call]) -> Refusal:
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
