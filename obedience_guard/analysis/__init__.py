"""Scores, intervals and profiles."""
