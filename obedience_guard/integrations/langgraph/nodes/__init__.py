"""The guard for hand-built `StateGraph`s."""
