"""Retries that mend a slip or a transport error, and never resample a refusal."""
