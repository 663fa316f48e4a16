"""What the guard reads from and writes to a history of LangChain messages."""
