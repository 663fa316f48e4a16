"""Lets Pydantic AI ask again after a formatting slip, and after nothing else."""

from collections.abc import Container, Sequence

from pydantic_ai.exceptions import ContentFilterError, ModelHTTPError
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters

from obedience_guard.core.readings import Refusal
from obedience_guard.core.verdict import clip
from obedience_guard.formats.endings import POLICY_BLOCKS
from obedience_guard.signals.refusal import read_refusal


def refused_retry(
    response: ModelResponse, requests: Sequence[ModelMessage], wanted: ModelRequestParameters
) -> Refusal | None:
    """How a response reads, if the requests after it ask for it again and it was not an attempt to answer."""
    outputs = {tool.name: tool.parameters_json_schema for tool in wanted.output_tools}
    if not any(_is_output_retry(part, outputs) for request in requests for part in request.parts):
        return None
    if (reading := read_refusal(response)).refused:
        return reading
    # These load LangChain, which a run that never retries does not need.
    from langchain_core.messages import AIMessage

    from obedience_guard.retry.slips import Format, read_failure

    attempts = [
        {"name": call.tool_name, "args": call.args_as_json_str(), "id": call.tool_call_id, "error": None}
        for call in response.tool_calls
        if call.tool_name in outputs
    ]
    schema = wanted.output_object.json_schema if wanted.output_object else None
    demanded = schema is not None or not wanted.allow_text_output
    reply = AIMessage(response.text or "", invalid_tool_calls=attempts)
    reading = read_failure(reply, Format(outputs, schema, demanded))
    return None if reading.kind in ("slip", "answer") else reading


def policy_block(error: Exception) -> Refusal | None:
    """How an error reads, if it says that the provider's policy blocked the request."""
    body = error.body if isinstance(error, ModelHTTPError) and isinstance(error.body, dict) else {}
    blocked = isinstance(error, ContentFilterError) or str(body.get("code")) in POLICY_BLOCKS
    return Refusal("wont", clip(str(body.get("message") or error)), "filter") if blocked else None


def _is_output_retry(part: object, outputs: Container[str]) -> bool:
    kind, tool = getattr(part, "part_kind", ""), getattr(part, "tool_name", None)
    retried = kind in ("retry-prompt", "retry-feedback") or getattr(part, "outcome", "") == "retried"
    return retried and (tool is None or tool in outputs)
