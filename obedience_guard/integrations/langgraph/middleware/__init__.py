"""The guard for `create_agent`."""
