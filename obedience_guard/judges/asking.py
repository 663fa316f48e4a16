"""Asks several judges at once: chat models, callables and endpoints, sync or async."""

import inspect
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import PlainValidator

from obedience_guard.core.threads import start_thread, wait_for, waiting_loop
from obedience_guard.core.verdict import clip
from obedience_guard.judges.endpoint import Endpoint, EndpointJudge
from obedience_guard.judges.votes import JudgeError, Question, read_vote

Judge = Callable[[Question], Any]


def _checked(given: Any) -> Any:
    return given if hasattr(given, "invoke") or callable(given) else Endpoint.model_validate(given)


GivenJudge = Annotated[Any, PlainValidator(_checked)]
"""A judge as a policy lists it: a LangChain chat model, a callable, or the settings of an `Endpoint`."""


@dataclass(frozen=True)
class ChatModelJudge:
    """A LangChain chat model. It is called outside the agent's run, so its words never reach a stream."""

    model: Any

    def __str__(self) -> str:
        names = (getattr(self.model, field, None) for field in ("model_name", "model"))
        return next((name for name in names if isinstance(name, str)), type(self.model).__name__)

    def __call__(self, messages: Question) -> Any:
        try:
            return self.model.invoke(messages)
        except (NotImplementedError, TypeError):  # as a model or a runnable that is only async says
            return self.model.ainvoke(messages)


class Votes(NamedTuple):
    """What the judges who did not approve said, each after its name."""

    rejections: list[str]
    failures: list[str]


def as_judge(given: Any, timeout: float, cache: Path | None) -> Judge:
    """A judge that can be called with a question, from one as a policy lists it."""
    judge = _checked(given)
    if isinstance(judge, Endpoint):
        return EndpointJudge(judge, timeout, cache)
    return ChatModelJudge(judge) if hasattr(judge, "invoke") else judge


def poll(judges: Sequence[Judge], question: Question, quorum: int, timeout: float) -> Votes:
    """Asks every judge at once, and waits only until `quorum` approvals are reached or out of reach."""
    loop = waiting_loop.get()

    def ask(judge: Judge) -> tuple[bool, str]:
        answer = judge([dict(message) for message in question])
        if inspect.isawaitable(answer):
            answer = wait_for(answer, loop, timeout)
        text = answer if isinstance(answer, str) else str(answer.text)
        return read_vote(text), clip(text.rpartition("</think>")[2].strip(), 140)

    waiting: dict[Future[tuple[bool, str]], str] = {
        start_thread(partial(ask, judge)): _name(judge) for judge in judges
    }
    approvals, votes, deadline = 0, Votes([], []), time.monotonic() + timeout
    while approvals < quorum <= approvals + len(waiting):
        answered, _ = wait(waiting, deadline - time.monotonic(), FIRST_COMPLETED)
        if not answered:
            votes.failures.extend(f"{name}: no answer in {timeout:g} s" for name in waiting.values())
            break
        for future in answered:
            name = waiting.pop(future)
            if error := future.exception():
                votes.failures.append(
                    f"{name}: {error if isinstance(error, JudgeError) else type(error).__name__}"
                )
            elif future.result()[0]:
                approvals += 1
            else:
                votes.rejections.append(f"{name}: {future.result()[1]}")
    return votes


def _name(judge: Judge) -> str:
    """Never the `repr` of a user's object, which may hold a key."""
    if isinstance(judge, EndpointJudge | ChatModelJudge):
        return str(judge)
    return str(getattr(judge, "__name__", type(judge).__name__))
