"""Lets one procedure serve blocking and async callers, so that none is written twice.

The procedure is a generator. Where it has to wait it yields a `Wait`, and gets back the result or the error.
"""

from collections.abc import Awaitable, Callable, Generator
from functools import partial
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Wait(NamedTuple):
    """One piece of slow work, in its blocking form and its async form."""

    blocking: Callable[[], Any]
    awaiting: Callable[[], Awaitable[Any]]


Steps = Generator[Wait, Any, T]
"""A procedure that returns `T`. Call it from another one with `yield from`."""


def wait_on(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Wait:
    """A call of a function that blocks if the procedure's caller does, and is async if the caller is."""
    call = partial(function, *args, **kwargs)
    return Wait(call, call)


def wait_on_either(
    blocking: Callable[..., Any], awaiting: Callable[..., Awaitable[Any]], /, *args: Any, **kwargs: Any
) -> Wait:
    """A call of one of a pair, such as `invoke` and `ainvoke`."""
    return Wait(partial(blocking, *args, **kwargs), partial(awaiting, *args, **kwargs))


def run_steps(steps: Steps[T]) -> T:
    """Runs a procedure to its end, blocking wherever it waits."""
    try:
        wait = next(steps)
        while True:
            try:
                result = wait.blocking()
            except BaseException as error:
                wait = steps.throw(error)
            else:
                wait = steps.send(result)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]


async def arun_steps(steps: Steps[T]) -> T:
    """Runs a procedure to its end, awaiting wherever it waits."""
    try:
        wait = next(steps)
        while True:
            try:
                result = await wait.awaiting()
            except BaseException as error:
                wait = steps.throw(error)
            else:
                wait = steps.send(result)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
