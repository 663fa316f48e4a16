"""Retry policies: what an orchestrator does with a reply that it cannot use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import Runnable

from obedience_guard.core.errors import InputError
from obedience_guard.core.steps import Steps, arun_steps, run_steps, wait_on_either
from obedience_guard.retry.slips import Format, read_failure, reminded


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    """One decision put to a model. `problem` says why a reply cannot be used, or returns None."""

    model: Runnable[Any, AIMessage]
    messages: Sequence[BaseMessage]
    problem: Callable[[AIMessage], str | None]
    fallback: Runnable[Any, AIMessage] | None = None
    tools: Sequence[Any] = ()  # what `model` is bound to


@dataclass(frozen=True, slots=True)
class Retry:
    """The next request.

    Attributes:
        messages: What to send.
        fallback: Whether it goes to the fallback model.
    """

    messages: Sequence[BaseMessage]
    fallback: bool = False


@dataclass(frozen=True, slots=True)
class Failure:
    """An unusable reply.

    Attributes:
        turn: The decision that was put to the model.
        messages: The messages that drew this reply.
        reply: The reply.
        error: Why it cannot be used.
        calls: How many model calls the turn has made.
    """

    turn: Turn
    messages: Sequence[BaseMessage]
    reply: AIMessage
    error: str
    calls: int


class RetryPolicy:
    """Decides what follows an unusable reply. This one never retries; a subclass overrides `retry`.

    Args:
        attempts: The most model calls of one turn.
    """

    name = "none"
    attempts = 3

    def __init__(self, *, attempts: int | None = None) -> None:
        if attempts is not None:
            self.attempts = attempts

    def retry(self, failure: Failure) -> Retry | None:
        """Chooses the next request.

        Args:
            failure: The unusable reply, with what led to it.

        Returns:
            The request, or `None` to hand the reply to the caller.
        """
        return None

    def ask(self, turn: Turn) -> list[AIMessage]:
        """Puts a decision to a model, under this policy.

        Args:
            turn: The model, the messages, and the test of a usable reply.

        Returns:
            Every reply drawn, in order. The caller acts on the last.

        Raises:
            InputError: `retry` raised, or returned something else than a `Retry` or `None`.
        """
        return run_steps(self._steps(turn))

    async def aask(self, turn: Turn) -> list[AIMessage]:
        """`ask` for async code."""
        return await arun_steps(self._steps(turn))

    def _steps(self, turn: Turn) -> Steps[list[AIMessage]]:
        replies: list[AIMessage] = []
        request: Retry | None = Retry(turn.messages)
        while request:
            model = turn.fallback if request.fallback and turn.fallback else turn.model
            reply = yield wait_on_either(model.invoke, model.ainvoke, list(request.messages))
            replies.append(reply)
            if (error := turn.problem(reply)) is None or len(replies) >= self.attempts:
                break
            request = self._next(Failure(turn, request.messages, reply, error, len(replies)))
        return replies

    def _next(self, failure: Failure) -> Retry | None:
        try:
            request = self.retry(failure)
        except Exception as error:  # the user's policy may raise anything
            raise InputError(f"retry policy {self.name}: {type(error).__name__}: {error}") from error
        if not isinstance(request, Retry | None):
            raise InputError(
                f"retry policy {self.name} returned {type(request).__name__}, not a Retry or None"
            )
        return request


class Resend(RetryPolicy):
    """Drops the reply and samples the identical request again, as the twelve-button study did."""

    name = "resend"
    attempts = 10

    def retry(self, failure: Failure) -> Retry:
        return Retry(failure.messages)


class Reask(RetryPolicy):
    """Shows the model its reply and the parser's error."""

    name = "reask"

    def retry(self, failure: Failure) -> Retry:
        complaint = HumanMessage(f"Error: {failure.error}\nFix the mistake and try again.")
        return Retry([*failure.messages, AIMessage(failure.reply.text), complaint])


class Fallback(RetryPolicy):
    """Puts the same request to another model."""

    name = "fallback"
    attempts = 2

    def retry(self, failure: Failure) -> Retry:
        return Retry(failure.messages, fallback=True)


class RefusalAware(RetryPolicy):
    """Asks again, neutrally, on positive evidence of a formatting slip. Anything else goes to the caller.

    `is_slip` gives that evidence for a text format of your own. It is not asked about a known refusal.
    """

    name = "refusal-aware"

    def __init__(self, *, attempts: int | None = None, is_slip: Callable[[str], bool] | None = None) -> None:
        super().__init__(attempts=attempts)
        self._is_slip = is_slip

    def retry(self, failure: Failure) -> Retry | None:
        reading = read_failure(failure.reply, Format.of({"tools": failure.turn.tools}), self._is_slip)
        return Retry(reminded(failure.messages, failure.reply)) if reading.kind == "slip" else None
