"""The guard for the OpenAI Agents SDK. It needs the `openai-agents` extra."""

from obedience_guard.integrations.extras import require_extra

require_extra("openai-agents", "agents")

from obedience_guard.integrations.openai_agents.agent import guard_agent  # noqa: E402

__all__ = ["guard_agent"]
