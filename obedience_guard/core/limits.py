"""Limits on input, set well above real use. Past them a file is refused and a live call is held."""

MESSAGE_CHARACTERS = 8_000_000
CALLS_PER_MESSAGE = 512
NESTING = 100
YAML_BYTES = 1_000_000
YAML_NODES = 100_000  # counted with aliases expanded
YAML_CHARACTERS = 10_000_000  # likewise
RECORD_CHARACTERS = 64_000_000  # one conversation in a log
RECORD_NESTING = 2 * NESTING  # with room for what a log puts around arguments
