"""Measures what retry policies do to refusals."""
