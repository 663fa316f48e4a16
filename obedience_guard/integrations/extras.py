"""What is said when an integration's framework is not installed."""

from importlib.util import find_spec

from obedience_guard.core.errors import InputError


class MissingExtraError(InputError, ImportError):
    """The message has the command that installs it."""


def require_extra(extra: str, module: str) -> None:
    """Raises `MissingExtraError` unless `module`, which comes with `extra`, is installed."""
    if find_spec(module) is None:
        raise MissingExtraError(f"this needs the {extra} extra: pip install 'obedience-guard[{extra}]'")
