"""The commands that work on your own logs."""
