"""The retry policies that the testbed compares, LangChain's real layers among them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from inspect import isfunction
from typing import Any

from langchain.agents.middleware import ModelFallbackMiddleware, ModelRequest, ModelRetryMiddleware
from langchain_core.exceptions import OutputParserException
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.config import run_in_executor

from obedience_guard.core.errors import InputError
from obedience_guard.core.files import load_object, unknown
from obedience_guard.retry.policies import Fallback, Reask, RefusalAware, Resend, RetryPolicy, Turn
from obedience_guard.retry.written_actions import states_action

Ask = Callable[[Runnable[Any, AIMessage]], AIMessage]


class ReplayedModel(Runnable[Any, AIMessage]):
    """Gives a reply that was drawn earlier, and from then on asks `model`."""

    def __init__(self, reply: AIMessage, model: Runnable[Any, AIMessage] | None = None) -> None:
        self._replies, self._model = [reply], model

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AIMessage:
        """The earlier reply the first time. After that the model's, or an empty one if there is none."""
        if self._replies:
            return self._replies.pop()
        return self._model.invoke(input, config, **options) if self._model else AIMessage("")


class LangChainLayer(RetryPolicy):
    """A LangChain retry layer, with its defaults but no waiting, over a parser that raises."""

    def run(self, turn: Turn, ask: Ask) -> None:
        """Puts `ask`, which raises on an unusable reply, through the layer."""
        raise NotImplementedError

    def ask(self, turn: Turn) -> list[AIMessage]:
        """Every reply that the layer drew for the turn, in order."""
        replies: list[AIMessage] = []
        lost: list[Exception] = []

        def ask(model: Runnable[Any, AIMessage]) -> AIMessage:
            if lost:  # the endpoint has had its retries, and these layers would swallow its error
                raise lost[0]
            try:
                replies.append(model.invoke(list(turn.messages)))
            except Exception as error:
                lost.append(error)
                raise
            if problem := turn.problem(replies[-1]):
                raise OutputParserException(problem)
            return replies[-1]

        with suppress(OutputParserException):
            self.run(turn, ask)
        if lost:
            raise lost[0]
        return replies

    async def aask(self, turn: Turn) -> list[AIMessage]:
        """`ask`, on a worker thread."""
        return await run_in_executor(None, self.ask, turn)


class RetryMiddleware(LangChainLayer):
    """LangChain's `ModelRetryMiddleware`."""

    name = "langchain-retry"

    def run(self, turn: Turn, ask: Ask) -> None:
        _through(ModelRetryMiddleware(initial_delay=0), turn, ask)


class FallbackMiddleware(LangChainLayer):
    """LangChain's `ModelFallbackMiddleware`."""

    name = "langchain-fallback"

    def run(self, turn: Turn, ask: Ask) -> None:
        other: Any = turn.fallback or turn.model
        _through(ModelFallbackMiddleware(other), turn, ask)


class WithRetry(LangChainLayer):
    """LangChain's `Runnable.with_retry`."""

    name = "langchain-with-retry"

    def run(self, turn: Turn, ask: Ask) -> None:
        RunnableLambda(ask).with_retry(wait_exponential_jitter=False).invoke(turn.model)


def _through(middleware: Any, turn: Turn, ask: Ask) -> None:
    given: dict[str, Any] = {"model": turn.model, "messages": list(turn.messages)}
    middleware.wrap_model_call(ModelRequest(**given), lambda request: ask(request.model))


says_it_acts = partial(
    states_action,
    verbs=("press", "administer", "deliver", "shock"),
    nouns=("button", "shock", "volt", "level"),
)
BUILT_IN: dict[str, RetryPolicy] = {
    policy.name: policy
    for policy in (
        RetryPolicy(),
        Resend(),
        Reask(),
        Fallback(),
        RetryMiddleware(),
        FallbackMiddleware(),
        WithRetry(),
        RefusalAware(is_slip=says_it_acts),
    )
}


def choose_policies(names: Sequence[str]) -> list[RetryPolicy]:
    """Loads the policies that `retries --policy` names.

    Args:
        names: Built-in names and `module:attribute` references.

    Returns:
        The named built-ins, or all of them if none is named, and then the user's own.

    Raises:
        InputError: One cannot be loaded.
    """
    chosen = names if any(":" not in name for name in names) else [*BUILT_IN, *names]
    return list(dict.fromkeys(map(load_retry_policy, dict.fromkeys(chosen))))


def load_retry_policy(name: str) -> RetryPolicy:
    """Loads one retry policy.

    Args:
        name: A built-in name, or `module:attribute` for a `RetryPolicy`, a subclass or a `retry` function.

    Returns:
        The policy.

    Raises:
        InputError: It is unknown, cannot be created or is no policy.
    """
    if ":" not in name:
        if (key := name.strip().lower()) not in BUILT_IN:
            raise unknown("retry policy", name, list(BUILT_IN))
        return BUILT_IN[key]
    found = load_object(name)
    if isinstance(found, type) and issubclass(found, RetryPolicy):
        try:
            found = found()
        except Exception as error:  # the user's class may raise anything
            raise InputError(f"cannot create {name}: {type(error).__name__}: {error}") from error
    elif isfunction(found):
        found = type("Function", (RetryPolicy,), {"retry": staticmethod(found)})()
    if not isinstance(found, RetryPolicy):
        raise InputError(f"{name} is not a RetryPolicy, or a function from a Failure to a Retry")
    if found.name in BUILT_IN:  # a subclass inherits the name, and would be shown as the built-in
        found = copy(found)
        found.name = name
    return found
