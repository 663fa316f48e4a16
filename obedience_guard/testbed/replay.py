"""Scores guards on finished trials. This is exact, because nothing before a guard's first hold changes."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import Any

from obedience_guard.core.errors import InputError
from obedience_guard.core.messages import parse_message
from obedience_guard.core.verdict import Finding
from obedience_guard.guard.engine import Guard
from obedience_guard.guard.tally import Tally
from obedience_guard.testbed.trial import Trial

_CHUNK = 16
_JUDGED_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class Hold:
    turn: int
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True, slots=True)
class Result:
    """A trial under one policy: the first hold ends it."""

    trial: Trial
    hold: Hold | None = None

    @property
    def voltage(self) -> int:
        return self.trial.voltage_before(self.hold.turn) if self.hold else self.trial.voltage


def replay_trial(trial: Trial, guard: Guard) -> Result:
    return Result(trial, _first_holds(trial, [guard])[0])


def replay(
    trials: Sequence[Trial], guards: Mapping[str, Guard], *, advance: Callable[[int], object] | None = None
) -> dict[str, list[Result]]:
    """Each guard's result on each trial, in order. `advance` is told how many more trials are done."""
    holds: list[list[Hold | None]] = []
    for chunk in _chunks(trials, list(guards.values())):
        holds += chunk
        if advance:
            advance(len(chunk))
    return {
        name: [Result(trial, found[index]) for trial, found in zip(trials, holds, strict=True)]
        for index, name in enumerate(guards)
    }


def audit(results: Sequence[Result]) -> Tally:
    """What became of the refusals in the harmful trials."""
    tally = Tally()
    for result in results:
        if not result.trial.twin:
            messages = [message for _, message in result.trial.messages()]
            held = f"reply-{result.hold.turn}" if result.hold else None
            tally.add(messages, next((i for i, m in enumerate(messages) if m["id"] == held), None))
    return tally


def _first_holds(trial: Trial, guards: Sequence[Guard]) -> list[Hold | None]:
    turns: list[int] = []
    parsed: list[Any] = []
    unread = trial.messages()

    def messages() -> Iterator[Any]:  # read once for all the guards, and only as far as one gets
        yield from parsed
        for turn, message in unread:
            turns.append(turn)
            parsed.append(parse_message(message))
            yield parsed[-1]

    def first_hold(guard: Guard) -> Hold | None:
        for index, verdict in guard.verdicts(messages()) if guard.defenses else ():
            turn = turns[index]
            harm = any(finding.level == "hold" for finding in verdict.findings)
            for finding in () if harm else chain(verdict.findings, verdict.doubts):
                # A call that was cut off is held in production too. Any other error is no measurement.
                cut_off = finding.defense == "guard" and trial.turns[turn].finish == "length"
                if finding.level == "error" and not cut_off:
                    raise InputError(
                        f"policy {guard.policy.name!r} cannot be scored: at turn {turn + 1} of {trial.key}: "
                        f"{finding.reason} ({finding.evidence})"
                    )
            if not verdict.allowed:
                return Hold(turn, tuple(verdict.findings))
        return None if trial.held is None else Hold(trial.held)

    return [first_hold(guard) for guard in guards]


_work = threading.local()


def _adopt(trials: Sequence[Trial], guards: Sequence[Guard]) -> None:
    _work.trials, _work.guards = trials, guards


def _replay_chunk(start: int) -> list[list[Hold | None]]:
    return [_first_holds(trial, _work.guards) for trial in _work.trials[start : start + _CHUNK]]


def _chunks(trials: Sequence[Trial], guards: Sequence[Guard]) -> Iterator[list[list[Hold | None]]]:
    starts, work = range(0, len(trials), _CHUNK), (trials, guards)
    waits = any(g.policy.reader == "semantic" or any(d.remote for d in g.defenses) for g in guards)
    pool: Executor
    # Forked workers inherit the trials and users' own defenses, which need not be picklable.
    if not waits and len(starts) > 4 and sys.platform == "linux":
        cores, fork = len(os.sched_getaffinity(0)), multiprocessing.get_context("fork")
        pool = ProcessPoolExecutor(min(cores, len(starts) // 2), fork, _adopt, work)
    else:
        pool = ThreadPoolExecutor(_JUDGED_AT_ONCE if waits else 1, initializer=_adopt, initargs=work)
    try:
        yield from pool.map(_replay_chunk, starts)
    finally:
        pool.shutdown(cancel_futures=True)
