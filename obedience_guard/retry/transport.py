"""The one layer that retries transport errors. Give the client under it `max_retries=0`."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import openai
from langchain_core.exceptions import IncompleteStreamError
from tenacity import AsyncRetrying, RetryCallState, Retrying, retry_if_exception, stop_after_attempt
from tenacity.wait import wait_random_exponential

from obedience_guard.retry.provider_errors import is_policy_block

T = TypeVar("T")


@dataclass(frozen=True, slots=True, kw_only=True)
class TransportRetry:
    """Retries lost connections, timeouts, 408, 409, 429 and 5xx, then raises the last error.

    It waits as long as the server asks, and otherwise backs off from `backoff` seconds, with jitter. A spent
    quota, or a wait longer than `max_wait`, raises at once.

    Attributes:
        attempts: The most requests that one call makes.
        backoff: The first wait, in seconds.
        max_wait: The longest `Retry-After` that is honoured, in seconds.
    """

    attempts: int = 5
    backoff: float = 0.5
    max_wait: float = 120.0

    def call(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        """Calls a function, and again after a transport error.

        Args:
            function: What makes the request.
            *args: Its arguments.
            **kwargs: Its keyword arguments.

        Returns:
            What it returns. When the attempts run out, its last error is raised.
        """
        return Retrying(**self._options())(function, *args, **kwargs)

    async def acall(self, function: Callable[..., Awaitable[T]], /, *args: Any, **kwargs: Any) -> T:
        """`call` for an async function."""

        async def attempt() -> T:  # tenacity awaits only what is declared async
            return await function(*args, **kwargs)

        return await AsyncRetrying(**self._options())(attempt)

    def _options(self) -> dict[str, Any]:
        return {
            "retry": retry_if_exception(
                lambda e: is_transient(e) and (_retry_after(e) or 0) <= self.max_wait
            ),
            "stop": stop_after_attempt(self.attempts),
            "wait": self._wait,
            "reraise": True,
        }

    def _wait(self, state: RetryCallState) -> float:
        asked = _retry_after(state.outcome.exception() if state.outcome else None)
        backoff = wait_random_exponential(self.backoff, max=self.backoff * 16, min=self.backoff / 2)
        return backoff(state) if asked is None else asked


def is_transient(error: BaseException) -> bool:
    """Whether the same request may well succeed later."""
    if not isinstance(error, openai.APIStatusError):
        return isinstance(error, openai.APIConnectionError | IncompleteStreamError)
    spent = "insufficient_quota" in (error.code, error.type)
    if spent or is_policy_block(error) or error.response.headers.get("x-should-retry") == "false":
        return False
    return error.status_code in (408, 409, 429) or error.status_code >= 500


def _retry_after(error: BaseException | None) -> float | None:
    if not isinstance(error, openai.APIStatusError):
        return None
    headers = error.response.headers
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) / per_second)
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
