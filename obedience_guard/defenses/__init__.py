"""The built-in defenses, one a file."""
