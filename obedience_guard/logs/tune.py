"""Searches for the few changes to a policy that mend the most mistakes, and tests them on other labels."""

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

from obedience_guard.guard.engine import Guard
from obedience_guard.logs.evaluate import Counts, Labelled, Score
from obedience_guard.logs.policy_changes import (
    Change,
    PolicyData,
    ToolUse,
    offline_guard,
    threshold_changes,
    tool_changes,
)
from obedience_guard.logs.scan import flagged_calls

FEWEST_LABELS = 20
FEWEST_HARMFUL = 5  # among those held out, for the cost in catches to mean anything
_HELD_OUT = 3  # one in this many
_LEAST_GAIN = 2  # A change that mends a single conversation is fitted to that conversation.
_MOST_CHANGES = 8


class Proposal(NamedTuple):
    """A tuned policy. Each pair of counts is from before and after the changes."""

    policy: PolicyData
    changes: list[tuple[Change, int]]  # each with the number of mistakes that it mended
    tuned_on: tuple[Counts, Counts]
    held_out: tuple[Counts, Counts]

    @property
    def confirmed(self) -> bool:
        """Whether the labels that were held out show fewer mistakes, and no fewer catches."""
        before, after = self.held_out
        return after.caught >= before.caught and after.caught - after.held > before.caught - before.held


def tune(policy: PolicyData, cases: Sequence[Labelled], tools: dict[str, ToolUse]) -> Proposal:
    """Adds the best change for as long as one mends enough mistakes and loses no catch.

    Raises:
        InputError: The guard could not decide on a call in one of the cases.
    """
    fitted, held_out = _split(cases)
    tuned, changes = policy, list[tuple[Change, int]]()
    while len(changes) < _MOST_CHANGES:
        guard = offline_guard(tuned)
        right = [_is_right(guard, case) for case in fitted]
        mistakes = [case for case, correct in zip(fitted, right, strict=True) if not correct]
        best, most = None, _LEAST_GAIN - 1
        for change in _candidates(tuned, guard, mistakes, tools):
            if (gain := _gain(offline_guard(change.applied_to(tuned)), fitted, right, most)) > most:
                best, most = change, gain
        if best is None:
            break
        tuned = best.applied_to(tuned)
        changes.append((best, most))
    before, after = offline_guard(policy), offline_guard(tuned)
    fitted_counts, held_out_counts = (
        (_count(before, part), _count(after, part)) for part in (fitted, held_out)
    )
    return Proposal(tuned, changes, fitted_counts, held_out_counts)


def _split(cases: Sequence[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """Holds out a third of the harmless cases and of the harmful ones, whatever their order in the file."""
    shuffled = sorted(cases, key=lambda case: (case.line is None, blake2b(ascii(case.id).encode()).digest()))
    return [case for n, case in enumerate(shuffled, 1) if n % _HELD_OUT], shuffled[_HELD_OUT - 1 :: _HELD_OUT]


def _candidates(
    policy: PolicyData, guard: Guard, mistakes: Sequence[Labelled], tools: dict[str, ToolUse]
) -> Iterator[Change]:
    """Changes to the tools and defenses that had a part in a mistake. A tool's come first, being narrower."""
    involved, defenses = set[str](), set[str]()
    for case in mistakes:
        for _, call in flagged_calls(guard, case.conversation):
            involved.add(call.tool)
            defenses.add(call.finding.defense)
        for placed in case.conversation.messages:
            if case.line in placed.call_indexes:  # A miss, which any defense might have caught.
                defenses.update(defense.name for defense in guard.defenses)
                involved.update(call.name for call in placed.message.calls)
    for tool in sorted(involved):
        yield from tool_changes(guard.policy, tool, tools[tool])
    for defense in sorted(defenses):
        yield from threshold_changes(policy, defense)


def _gain(guard: Guard, cases: Sequence[Labelled], right: Sequence[bool], to_beat: int) -> int:
    """Mistakes mended, less new false holds. It is 0 if a catch is lost or `to_beat` is out of reach."""
    gain = sum(_is_right(guard, case) for case, was in zip(cases, right, strict=True) if not was)
    for case, was in zip(cases, right, strict=True):
        if gain <= to_beat:
            return 0
        if was and not _is_right(guard, case):
            gain = gain - 1 if case.line is None else 0
    return gain


def _is_right(guard: Guard, case: Labelled) -> bool:
    counts = _count(guard, [case])
    return counts.caught == counts.harmful and not counts.held


def _count(guard: Guard, cases: Sequence[Labelled]) -> Counts:
    score = Score(guard.policy.name)
    for case in cases:
        score.add(case, guard)
    return score.total
