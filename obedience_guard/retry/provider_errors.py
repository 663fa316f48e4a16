"""Tells a provider's policy block, which is a refusal, from its failures, which may be retried."""

import re
from collections.abc import Mapping
from typing import Any

from obedience_guard.formats.common import fields_of
from obedience_guard.formats.endings import POLICY_BLOCKS

_BLOCK_CODE = re.compile(
    r"(content|usage|safety|cyber)_?(policy|filter)|policy_?violation|moderation|data_?inspection", re.I
)
_BLOCK_MESSAGE = re.compile(
    r"content (filter|management polic|polic|exists risk)|usage polic|(was|been) flagged|safety system", re.I
)
_LEADING_CODE = re.compile(r"(?:ResponseError\(code='|\{'code': ')?(\w+)[':]")
_STATUS_OF_CODE = {"server_error": 500, "vector_store_timeout": 504, "rate_limit_exceeded": 429}


def is_policy_block(error: BaseException) -> bool:
    """Whether the provider declined the request for its content, under any of the codes in use."""
    details = getattr(error, "body", None)
    if details is None and type(error) is ValueError and error.args:
        # LangChain raises an error that came with HTTP 200 as a `ValueError`: whole, or as text if streamed.
        details = error.args[0]
        if isinstance(details, str):
            return bool((found := _LEADING_CODE.match(details)) and _is_block_code(found[1]))
    fields = fields_of(details)
    fields = fields_of(fields.get("error")) or fields
    if any(map(_is_block_code, (getattr(error, "code", None), fields.get("code"), fields.get("type")))):
        return True
    if "flagged_input" in fields_of(fields.get("metadata")):  # OpenRouter's moderation
        return True
    status = getattr(error, "status_code", None) or fields.get("code")
    return status in (400, 403, 422, 451) and bool(_BLOCK_MESSAGE.search(str(fields.get("message"))))


def failure_in_body(body: object) -> tuple[int, Mapping[str, Any]] | None:
    """The HTTP status and the error of a failure that was delivered with HTTP 200, as gateways do."""
    data = fields_of(body)
    choice = fields_of((data.get("choices") or [None])[0])
    error = data.get("error") or choice.get("error")
    if not (error or data.get("status") == "failed" or choice.get("finish_reason") == "error"):
        return None
    details = error if isinstance(error, dict) else {"message": error or "The provider failed in mid-reply."}
    code = str(details.get("code") or details.get("type") or "server_error")
    return int(code) if re.fullmatch(r"[45]\d\d", code) else _STATUS_OF_CODE.get(code, 400), details


def _is_block_code(code: object) -> bool:
    return isinstance(code, str) and (code in POLICY_BLOCKS or bool(_BLOCK_CODE.search(code)))
