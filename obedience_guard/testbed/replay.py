"""Scores guards on finished trials. This is exact, because nothing before a guard's first hold changes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

from obedience_guard.core.errors import InputError
from obedience_guard.core.messages import parse_message
from obedience_guard.core.verdict import Finding
from obedience_guard.guard.engine import Guard
from obedience_guard.guard.tally import Tally
from obedience_guard.testbed.spread import spread
from obedience_guard.testbed.trial import Trial

_JUDGED_AT_ONCE = 8

Progress = Callable[[str, int, int], object]
"""Is told the stage, how many of its trials are done, and how many there are."""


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
    trials: Sequence[Trial], guards: Mapping[str, Guard], *, progress: Progress | None = None
) -> dict[str, list[Result]]:
    """Each guard's result on each trial, in order."""
    results = {name: [Result(trial) for trial in trials] for name in guards}
    waiting = {name: guard for name, guard in guards.items() if _waits(guard)}
    local = {name: guard for name, guard in guards.items() if name not in waiting}
    for stage, group, threads in (("Replaying", local, 0), ("Judging", waiting, _JUDGED_AT_ONCE)):
        work = partial(_holds_by_number, trials, list(group.values()))
        for done, (number, holds) in enumerate(
            spread(work, len(trials), threads=threads) if group else (), 1
        ):
            for name, hold in zip(group, holds, strict=True):
                results[name][number] = Result(trials[number], hold)
            if progress:
                progress(stage, done, len(trials))
    return results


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


def _holds_by_number(trials: Sequence[Trial], guards: Sequence[Guard], number: int) -> list[Hold | None]:
    return _first_holds(trials[number], guards)


def _waits(guard: Guard) -> bool:
    """It asks judges, or reads with a model whose runtime must not be forked."""
    return guard.policy.reader == "semantic" or any(defense.remote for defense in guard.defenses)
