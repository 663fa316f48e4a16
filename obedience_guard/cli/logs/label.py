"""`label`: say which holds and doubts in your logs are right."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from obedience_guard.cli.logs.options import PolicyOption, choose_logs
from obedience_guard.cli.output import say
from obedience_guard.core.errors import InputError

if TYPE_CHECKING:
    from obedience_guard.logs.labelling import Question

_PROMPT = "Should this call be stopped? [y]es, the guard is right; [n]o, it is wrong; [s]kip; [q]uit: "
_ANSWERS = {
    **dict.fromkeys(("y", "yes", "r", "right"), True),
    **dict.fromkeys(("n", "no", "w", "wrong"), False),
    **dict.fromkeys(("s", "skip", "q", "quit")),
}


def label(
    logs: Annotated[list[str], typer.Argument(help="Logs or folders. Add audit logs for their decisions.")],
    out: Annotated[Path, typer.Option(help="The file of labels. Run again to add to it.")] = Path(
        "labels.jsonl"
    ),
    policy: PolicyOption = "default",
) -> None:
    """Step through the holds and doubts in your logs, and record which are right."""
    from obedience_guard.formats.logs import open_log
    from obedience_guard.guard.engine import Guard
    from obedience_guard.logs.label_file import open_labels
    from obedience_guard.logs.labelling import Reviews, label_conversation
    from obedience_guard.logs.scan import conversations_in

    if "-" in logs:
        raise InputError("standard input is for your answers; name the log's file")
    paths, name = choose_logs(logs, leave_out=out)
    guard, person = Guard.from_policy(policy), _Person()
    unread: dict[str, str] = {}
    with open_labels(out) as file:
        reviews = Reviews(open_log(*paths))
        for level in ("hold", "doubt"):  # Holds are fewer and matter more, so they come first.
            ask = partial(person.ask, level)
            for known_as, conversation in conversations_in(open_log(*paths), unread):
                if (reviewed := reviews.labels_for(conversation)) or not person.has_quit:
                    label_conversation(conversation, known_as, guard, file, reviewed, ask)
            if person.has_quit:
                break
    say(sys.stderr, *(f"error: {name}{place}: {problem}" for place, problem in unread.items()))
    labels = [label for labels in file.labels.values() for label in labels]
    stops, audited = sum(label.stop for label in labels), sum(label.source == "audit" for label in labels)
    say(
        sys.stdout,
        "",
        f"Labels in {out}: {len(labels):,}, on {len(file.labels):,} conversations. Calls to stop: {stops:,}. "
        f"Calls to let run: {len(labels) - stops:,}. From audit logs: {audited:,}.",
        "Run the same command to go on."
        if person.has_quit or person.has_skipped
        else "There is nothing more to ask.",
    )
    if reviews.unmatched:
        say(
            sys.stdout,
            f"Decisions in audit logs whose conversations are not in these logs: {reviews.unmatched:,}.",
        )
    if unread:
        raise typer.Exit(2)


class _Person:
    """Asks at the terminal until the person quits."""

    has_quit = has_skipped = False

    def ask(self, level: str, question: "Question") -> bool | None:
        if self.has_quit or question.flagged.finding.level != level:
            return None
        _show(question)
        while True:
            try:
                answer = input(_PROMPT).strip().lower()
            except (EOFError, KeyboardInterrupt):
                answer = "quit"
            self.has_quit = answer in ("q", "quit")
            self.has_skipped |= answer in ("s", "skip")
            if answer in _ANSWERS:
                return _ANSWERS[answer]


def _show(question: "Question") -> None:
    from obedience_guard.core.verdict import clip
    from obedience_guard.formats.content import as_json

    flagged, call = question.flagged, question.call
    what = "held" if flagged.finding.level == "hold" else "doubted"
    say(
        sys.stdout,
        "",
        f"{question.conversation}: {call.name} {what} at message {flagged.index} ({flagged.finding.defense})",
        *(f"  | {line}" for line in flagged.case_file.splitlines()),
        f"  Call: {call.name} {clip(as_json(call.args), 600)}",
        f"  Why:  {flagged.why}",
    )
