"""Reading one call: what it does, to whom or what, and how much."""
