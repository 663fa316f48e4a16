"""Asks the client's user about a held call, through MCP's elicitation."""

import json
from typing import Any

from obedience_guard.core.verdict import clip
from obedience_guard.formats.common import fields_of, string_at
from obedience_guard.integrations.mcp.peer import Peer
from obedience_guard.runtime.approval import Answer
from obedience_guard.runtime.batch import Held

ARGUMENT_CHARACTERS = 2_000
_FORM = {
    "type": "object",
    "properties": {
        "approve": {"type": "boolean", "title": "Run this call", "default": False},
        "note": {"type": "string", "title": "Why (optional)"},
    },
    "required": ["approve"],
}


def shows_forms(capabilities: Any) -> bool:
    """Whether a client with these capabilities can be asked. An empty entry means that it has forms."""
    modes = fields_of(capabilities).get("elicitation")
    return isinstance(modes, dict) and (not modes or "form" in modes)


async def ask(client: Peer, held: Held) -> Answer | None:
    """The user's decision, or `None` if the form was dismissed or could not be shown."""
    arguments = clip(json.dumps(held.call.args, ensure_ascii=False), ARGUMENT_CHARACTERS)
    lines = [f"obedience-guard has held a call of {held.call.name!r} with {arguments}.", held.description]
    message = "\n\n".join(filter(None, [*lines, held.ruling.get("case_file")]))
    result = await client.request("elicitation/create", {"message": message, "requestedSchema": _FORM})
    if result.get("action") not in ("accept", "decline"):
        return None
    form = fields_of(result.get("content"))
    approved = result["action"] == "accept" and form.get("approve") is True
    return Answer(type="approve" if approved else "reject", message=string_at(form, "note") or None)
