"""Message formats and log layouts, each read into the common message."""
