"""Readers of one text or one argument."""
