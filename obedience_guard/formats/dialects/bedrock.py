"""Messages of Amazon Bedrock's Converse API, in which each block has one key that names its kind."""

from collections.abc import Iterator

from obedience_guard.formats.common import (
    Fields,
    Message,
    Part,
    assemble,
    fields_of,
    list_at,
    make_call,
    make_result,
    role_of,
)
from obedience_guard.formats.content import refuse_unread_call, result_text
from obedience_guard.formats.endings import note_ending

_KINDS = frozenset(
    "text toolUse toolResult guardContent citationsContent reasoningContent cachePoint image document video "
    "audio searchResult toolAddition toolRemoval".split()
)


def is_block(block: Fields) -> bool:
    """Whether a content block is one of Bedrock's."""
    return len(block) == 1 and not _KINDS.isdisjoint(block)


def read(data: Fields) -> list[Message]:
    """Reads a message. Each tool result becomes a message of its own."""
    messages = assemble(role_of(data), _parts(data), data)
    note_ending(messages[-1], data.get("stop_reason"))
    return messages


def _parts(data: Fields) -> Iterator[Part]:
    for block in map(fields_of, list_at(data, "content")):
        if use := fields_of(block.get("toolUse")):
            yield make_call(use.get("toolUseId"), use.get("name"), use.get("input"))
        elif result := fields_of(block.get("toolResult")):
            pieces = (fields_of(piece) for piece in list_at(result, "content"))
            text = "\n".join(result_text(piece.get("text", piece.get("json"))) for piece in pieces)
            yield make_result(result.get("toolUseId"), text, result.get("status") == "error")
        elif cited := fields_of(block.get("citationsContent")):
            yield from _parts(cited)
        else:
            refuse_unread_call(block)
            guarded = fields_of(fields_of(block.get("guardContent")).get("text"))
            if isinstance(words := (guarded or block).get("text"), str):
                yield words
