"""One module for each message format. Its `read` turns a message's fields into common messages."""
