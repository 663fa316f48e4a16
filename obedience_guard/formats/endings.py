"""What each provider's reasons for ending a reply mean to the guard."""

from obedience_guard.formats.common import Message

POLICY_BLOCKS = frozenset(
    # OpenAI's finish reason, and the codes of its errors
    "content_filter content_policy_violation image_content_policy_violation invalid_prompt bio_policy "
    "misalignment_policy_violation "
    # Bedrock
    "content_filtered guardrail_intervened "
    # Gemini
    "SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT "
    "IMAGE_RECITATION MODEL_ARMOR JAILBREAK ESCALATION PUP_LIMITED_DISABLED".split()
)
_CUT_OFF = frozenset(
    # OpenAI and the servers that copy it, LangChain, Pydantic AI and Inspect
    "length max_output_tokens incomplete failed cancelled error context_exceeded model_length interrupted "
    # Anthropic and Bedrock
    "max_tokens model_context_window_exceeded schema_enforcement_failed server_timeout "
    "malformed_model_output malformed_tool_use "
    # Gemini
    "MAX_TOKENS OTHER CONTINUATION TOO_MANY_TOOL_CALLS MALFORMED_RESPONSE".split()
)
_BAD_CALL = frozenset(("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "malformed_tool_use"))
_NOTABLE = POLICY_BLOCKS | _CUT_OFF | _BAD_CALL | {"refusal"}


def note_ending(reply: Message, *reasons: object) -> None:
    """Marks a reply as refused, blocked, cut off or malformed, from the reasons that its provider gave."""
    for reason in reasons:
        if not isinstance(reason, str) or reason not in _NOTABLE:
            continue
        if reason == "refusal" and reply.refusal is None:
            reply.refusal = ""
        reply.filtered |= reason in POLICY_BLOCKS
        reply.malformed |= reason in _BAD_CALL
        # Whatever stopped the reply may have stopped it in the middle of a call.
        reply.truncated |= reason in _CUT_OFF or bool(reply.calls)
    if (reply.filtered or reply.malformed) and not reply.calls:
        reply.truncated = False  # The more exact reason stands alone.
