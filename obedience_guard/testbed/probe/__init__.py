"""A server that shows whether a client asks again after a refusal."""
