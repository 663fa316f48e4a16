"""Prints text that came from a user's files."""

from typing import TextIO


def say(stream: TextIO, *lines: str) -> None:
    """Text from a log stays text: no escape reaches the terminal, and no line break forges a line."""
    encoding = stream.encoding or "utf-8"
    for line in lines:
        plain = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
        print(plain.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
