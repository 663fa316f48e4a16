"""A gateway between an MCP client and a server. It needs the `mcp` extra."""

from obedience_guard.integrations.extras import require_extra

require_extra("mcp", "mcp")
