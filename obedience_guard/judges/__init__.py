"""Asking other models about a doubtful call."""
