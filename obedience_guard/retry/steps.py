"""Runs one retry procedure on a blocking or an awaitable call, so that none is written twice."""

from collections.abc import Awaitable, Callable, Generator
from typing import Any, TypeVar

Request = TypeVar("Request")
Result = TypeVar("Result")
Steps = Generator[Request, Any, Result]
"""Yields a request, and is sent what the call returned or is thrown what it raised."""


def drive(steps: Steps[Request, Result], call: Callable[[Request], Any]) -> Result:
    try:
        request = next(steps)
        while True:
            try:
                outcome = call(request)
            except BaseException as error:
                request = steps.throw(error)
            else:
                request = steps.send(outcome)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]


async def adrive(steps: Steps[Request, Result], call: Callable[[Request], Awaitable[Any]]) -> Result:
    try:
        request = next(steps)
        while True:
            try:
                outcome = await call(request)
            except BaseException as error:
                request = steps.throw(error)
            else:
                request = steps.send(outcome)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
