"""The error for anything a user can put right."""


class InputError(ValueError):
    """Bad input or configuration. The message names the cause and the place; commands exit 2 on it."""
