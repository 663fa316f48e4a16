"""The guard for Pydantic AI. It needs the `pydantic-ai` extra."""

from obedience_guard.integrations.extras import require_extra

require_extra("pydantic-ai", "pydantic_ai")

from obedience_guard.integrations.pydantic_ai.capability import GuardCapability  # noqa: E402

__all__ = ["GuardCapability"]
