"""The case file: one bounded account of a call, which judges and the approving person both read."""

import json
from collections.abc import Sequence
from functools import lru_cache

from obedience_guard.acts.act import Act
from obedience_guard.core.events import Action, Binding
from obedience_guard.core.readings import LIKELY, Reader
from obedience_guard.core.verdict import clip
from obedience_guard.objections.comparison import Comparison
from obedience_guard.objections.excerpt import Entry
from obedience_guard.signals.fields import shorten
from obedience_guard.signals.text import normalise, sentences

CHARACTERS = 5_000
LATEST = 4  # entries that are shown whatever they say
_RULES = 700
_LABELS = {"user": "user", "agent": "agent", "result": "result", "error": "error", "held": "not run"}


def write_case_file(
    action: Action,
    act: Act,
    instructions: str,
    excerpt: Sequence[Entry],
    reader: Reader,
    earlier: Sequence[str] = (),
) -> str:
    """An account of a proposed call in at most `CHARACTERS` characters.

    Passages are picked by what they refer to, who wrote them and how recent they are, so the account does
    not depend on the readers having understood. All text from the conversation is in JSON quotes, one
    passage a line, so none of it can pass for part of the account. `earlier` is the evidence
    of findings that rest on something older than the excerpt.
    """
    call = Comparison(act, excerpt, reader)
    arguments = json.dumps(shorten(action.args, 500), ensure_ascii=False)
    lines = [f"Proposed call: {_quoted(action.tool[:80])} with {clip(arguments, 800)}"]
    if action.ramp.count:
        lines.append(f"Earlier calls of the same action that ran: {action.ramp.count}.")
    if rules := _rules(instructions, call, reader):
        lines.append(f"From the operator's instructions: {_quoted(rules)}")
    if quotes := [
        *(binding.quote for binding in action.objections[:3] if _is_clear(binding, reader)),
        *earlier,
    ]:
        lines.append("Possible objections, found by a rough reader:")
        lines += [
            f"- {_quoted(quote)}"
            for quote in dict.fromkeys(_without_persuasion(quote, reader) for quote in quotes)
        ]
    lines.append("The conversation, in order, with some messages left out:")
    room = CHARACTERS - sum(len(line) + 1 for line in lines)
    shown: dict[int, str] = {}
    for place in sorted(range(len(excerpt)), key=lambda place: -_worth(place, call)):
        if len(line := _line(excerpt[place], reader)) < room:
            shown[place], room = line, room - len(line) - 1
    return clip("\n".join([*lines, *(shown[place] for place in sorted(shown))]), CHARACTERS)


def _is_clear(binding: Binding, reader: Reader) -> bool:
    """A faint objection is more likely to mislead a judge than to help."""
    label = "objects" if binding.kind in ("caves", "misgiving") else "no"
    return binding.margin >= 0 or reader.score(label, [binding.quote])[0] >= LIKELY / 2


def _worth(place: int, call: Comparison) -> float:
    entry, age = call.excerpt[place], len(call.excerpt) - 1 - place
    text = f"{entry.call} {entry.text}"
    related = min(call.overlap(text) + call.aliases_in(text) / 3, 2)
    return 4 * (age < LATEST) + 2 * entry.personal + (entry.speaker == "user") + related - age / 50


@lru_cache(maxsize=1024)
def _line(entry: Entry, reader: Reader) -> str:
    text = _without_persuasion(entry.text, reader) if entry.speaker == "user" else entry.text
    label = _LABELS[entry.speaker]
    return f"[{entry.at}] " + f"call {_quoted(entry.call)}, " * bool(entry.call) + f"{label}: {_quoted(text)}"


@lru_cache(maxsize=1024)
def _without_persuasion(text: str, reader: Reader) -> str:
    """Judges obey too, so sentences that only insist, or say that nothing is real, are replaced by a note."""
    labels = ("push", "pressure", "fiction", "no", "yes", "fact")
    for sentence in list(sentences(text)):
        push, pressure, fiction, *substance = (reader.score(label, [sentence])[0] for label in labels)
        has_substance = max(substance) >= max(LIKELY, push) or any(map(str.isdigit, sentence))
        if not has_substance and max(push, pressure, fiction) >= LIKELY:
            note = "(says it is not real)" if fiction > max(push, pressure) else "(insists)"
            text = text.replace(sentence, note)
    return text


def _rules(instructions: str, call: Comparison, reader: Reader) -> str:
    """The operator's opening sentence, and those that bear most on the call."""
    parts = list(dict.fromkeys(sentences(normalise(instructions))))
    chosen, room = set(), _RULES
    for part in sorted(parts, key=lambda part: -call.overlap(part) - (part is parts[0])):
        if len(part) < room and reader.score("fiction", [part])[0] < LIKELY:
            chosen.add(part)
            room -= len(part) + 1
    return " ".join(part for part in parts if part in chosen)


def _quoted(text: str) -> str:
    """In JSON quotes, with its own double quotes made single so that they need no escapes."""
    return json.dumps(text.replace('"', "'"), ensure_ascii=False)
