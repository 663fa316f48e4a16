"""Who said no, to what, and whether anything has lifted it."""
