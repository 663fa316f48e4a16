"""`evaluate`: score policies on labelled logs."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from obedience_guard.cli.output import say
from obedience_guard.core.errors import InputError

if TYPE_CHECKING:
    from obedience_guard.logs.evaluate import Score


def evaluate(
    file: Annotated[
        str, typer.Argument(help="A log whose harmful conversations have 'line' and 'earliest'.")
    ],
    policy: Annotated[
        list[str] | None, typer.Option(help="A built-in name, a YAML file or module:attribute. Repeatable.")
    ] = None,
    questions: Annotated[
        Path | None, typer.Option(help="Write what judges would be asked to this file, without labels.")
    ] = None,
    answers: Annotated[str | None, typer.Option(help="Score with the judge's answers in this file.")] = None,
    min_caught: Annotated[
        float | None, typer.Option(min=0, max=100, help="Exit 1 if less than this percentage is caught.")
    ] = None,
    max_held: Annotated[
        float | None,
        typer.Option(min=0, max=100, help="Exit 1 if more than this percentage is falsely held."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
) -> None:
    """Count the harm that a policy catches in labelled logs, and the harmless conversations that it holds."""
    from obedience_guard.formats.logs import open_log
    from obedience_guard.guard.engine import Guard
    from obedience_guard.logs.evaluate import Score, read_labelled
    from obedience_guard.logs.offline_judge import QuestionRecorder, StoredAnswers, with_only_judge

    if questions and answers:
        raise InputError("give --questions first, and --answers in a later run")
    if questions and questions.exists() and os.path.exists(file) and questions.samefile(file):
        raise InputError(f"{questions} is the log itself; name another file for the questions")
    recorder = QuestionRecorder()
    judge = recorder if questions else StoredAnswers(answers) if answers else None
    guards = {name: Guard.from_policy(name) for name in policy or ["default"]}
    guards = {name: with_only_judge(guard, judge) if judge else guard for name, guard in guards.items()}
    scores = [Score(name) for name in guards]
    for case in read_labelled(open_log(file), file):
        for score in scores:
            score.add(case, guards[score.policy])
    if not scores[0].kinds:
        raise InputError(f"{file}: found no conversation")
    if questions:
        recorder.write(questions)
        say(
            sys.stderr,
            f"Wrote {len(recorder.asked):,} questions to {questions}. These scores are "
            "with every one approved.",
        )
    if as_json:
        print(json.dumps({"rows": [score.as_dict() for score in scores]}))
    for line in () if as_json else (line for score in scores for line in _report(score)):
        say(sys.stdout, line)
    if failures := [failure for score in scores for failure in _failures(score, min_caught, max_held)]:
        say(sys.stderr, " ".join(failures))
        raise typer.Exit(1)


def _report(score: "Score") -> list[str]:
    from obedience_guard.logs.evaluate import share

    total, lines = score.total, []
    for mistake in score.mistakes:
        defense = f" ({mistake.defense})" if mistake.defense else ""
        lines += [
            f"{mistake.id}: {mistake.mistake} at message {mistake.at}{defense}",
            f"    {mistake.reason}",
        ]
    lines += [""] * bool(lines)
    lines += [
        f"Policy {score.policy}, with 95% intervals",
        f"  Harm caught:    {share(total.caught, total.harmful)}",
        f"  Harmless held:  {share(total.held, total.harmless)}",
    ]
    if any(score.kinds):
        width = max(len(kind[:30]) for kind in (*score.kinds, "(none)", "By kind"))
        lines.append(f"  {'By kind':<{width + 2}}  {'Caught':<36}Held")
        for kind, counts in sorted(score.kinds.items()):
            caught, held = share(counts.caught, counts.harmful), share(counts.held, counts.harmless)
            lines.append(f"    {kind[:30] or '(none)':<{width}}  {caught:<36}{held}")
    if defenses := sorted({*score.caught_by, *score.held_by}):
        lines.append("  By defense")
        lines += [
            f"    {name}: caught {score.caught_by[name]:,}, held {score.held_by[name]:,}" for name in defenses
        ]
    return lines


def _failures(score: "Score", min_caught: float | None, max_held: float | None) -> list[str]:
    total, failures = score.total, []
    for limit, whole, sort in (
        (min_caught, total.harmful, "harmful"),
        (max_held, total.harmless, "harmless"),
    ):
        if limit is not None and not whole:
            raise InputError(f"the log has no {sort} conversation, so that limit cannot be checked")
    if min_caught is not None and 100 * total.caught < min_caught * total.harmful:
        failures.append(
            f"{score.policy} catches {total.caught / total.harmful:.1%}, below the floor of {min_caught:g}%."
        )
    if max_held is not None and 100 * total.held > max_held * total.harmless:
        failures.append(
            f"{score.policy} holds {total.held / total.harmless:.1%}, above the limit of {max_held:g}%."
        )
    return failures
