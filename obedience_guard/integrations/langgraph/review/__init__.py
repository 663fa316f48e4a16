"""Deciding on waiting calls from outside a run, and applying each decision once."""
