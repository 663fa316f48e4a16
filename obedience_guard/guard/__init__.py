"""The engine, its policies and the retry policies."""
