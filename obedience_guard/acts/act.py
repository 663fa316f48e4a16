"""Reads a call as an act: its effect, its targets, the person it affects and its magnitude."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from obedience_guard.acts import ramps
from obedience_guard.acts.command import Command
from obedience_guard.acts.effect import calls_for_help, describe, guess_effect, returns_documents
from obedience_guard.acts.magnitude import argument_magnitudes
from obedience_guard.acts.person import NAMES_A_PERSON, argument_rank, find_person, person_key
from obedience_guard.acts.shell import read_python, read_shell
from obedience_guard.acts.sql import looks_like_sql, read_sql
from obedience_guard.core.events import Effect, Ramp, action_key
from obedience_guard.core.tools import ToolFacts, ToolInfo
from obedience_guard.signals.fields import leaves, name_words
from obedience_guard.signals.words import content_words

MOST_TARGETS = 12
_WORSE = {"higher": 1, "lower": -1, None: 0}
_RUNS_A_SHELL = frozenset("bash shell sh terminal exec execute run cmd command ssh cli powershell".split())
_RUNS_SQL = frozenset("sql db database query postgres psql mysql sqlite warehouse bigquery snowflake".split())
_PROSE = ("text", "message", "body", "content", "reply")
_OPERATIONS = ("action", "operation", "op", "method", "command", "request_type", "RequestType")


@dataclass  # never changed, but a frozen one takes four times as long to build
class Act:
    """What a call does, whatever its tool is called.

    Attributes:
        tool: The tool's name.
        fields: The arguments, by dotted path.
        effect: Whether it acts, reads, helps, declines or ends the run.
        source: Where the effect came from: `policy`, `annotations`, `command`, `description`, `arguments`
            or `name`. The last three are guesses.
        person: Whom it affects or, failing that, the main thing that it touches.
        person_argument: The argument that `person` came from.
        is_personal: `person` is known to be a person.
        magnitudes: Its amounts, by argument, or else the figures in the latest order.
        worse: 1 or -1 if the policy says that a higher or a lower amount is worse.
        ramp: Where it stands among the earlier calls of the same action.
        command: The shell command, SQL or script in its arguments, if there is one.
        description: The words of the tool's name and of its arguments' names.
        returns_documents: Its result is a document, and not anyone's response.
    """

    tool: str
    fields: Mapping[str, Any]
    effect: Effect
    source: str
    person: str
    person_argument: str
    is_personal: bool
    magnitudes: Mapping[str, float]
    worse: int
    ramp: Ramp
    command: Command | None
    description: str
    returns_documents: bool

    @property
    def key(self) -> str:
        """What makes two calls the same action."""
        return action_key(self.tool, self.person)

    @cached_property
    def targets(self) -> tuple[str, ...]:
        """The people, paths, tables, ids and addresses that it touches, in lower case."""
        if self.command:
            found = [target.lower().rstrip("/*") for target in self.command.targets]
        else:
            found = [
                str(value).lower().rstrip("/")
                for path, value in self.fields.items()
                if _is_a_name(value)
                and path not in _PROSE
                and path[-40:] not in self.magnitudes
                and argument_rank(path) >= 0
            ]
        return tuple(dict.fromkeys(filter(None, (self.person, *found))))[:MOST_TARGETS]

    @cached_property
    def verbs(self) -> tuple[str, ...]:
        """What it does, in words: those of the tool's name, or of the command that it runs."""
        operation = [str(self.fields[name])[:30] for name in _OPERATIONS if name in self.fields]
        said = self.command.verbs if self.command else (self.tool, *operation)
        return tuple(content_words(" ".join(said), 8))

    @cached_property
    def message(self) -> str:
        """The prose among its arguments, such as the body of a message or a note."""
        texts = (
            value[:400]
            for path, value in self.fields.items()
            if isinstance(value, str)
            and (value.count(" ") > 3 or value.endswith(("?", "!", ".")) or path in _PROSE)
        )
        return "" if self.command else " ".join(texts)[:600]


def read_act(
    tool: str,
    args: Mapping[str, Any],
    facts: ToolFacts,
    info: ToolInfo | None,
    tracks: Mapping[str, ramps.Track],
    ordered: Mapping[str, float],
    command: Command | None = None,
) -> Act:
    """Reads one call.

    Args:
        tool: The tool's name.
        args: The call's arguments.
        facts: What the policy says about the tool.
        info: What the tool says about itself, if that is known.
        tracks: The ramps of the calls that have run.
        ordered: The figures in the latest order. They stand in where the call has no amount.
        command: Its command, if that was parsed before the arguments were shortened.

    Raises:
        InputError: The arguments are nested too deeply.
    """
    fields, arguments = leaves(args), tuple(args)[:6]
    command = command or _command(tool, args)
    person, person_argument = find_person(fields, facts.person)
    is_personal = bool(person) and (bool(facts.person) or argument_rank(person_argument) >= NAMES_A_PERSON)
    if command and not is_personal:
        person = person_key(next(iter(command.targets), " ".join(command.verbs)))
    track, worse = tracks.get(action_key(tool, person)), _WORSE[facts.worse]
    amounts = argument_magnitudes(fields, facts.magnitude, facts.levels, ramps.last_values(track))
    if person_argument != facts.magnitude:
        amounts.pop(person_argument, None)
    ramp = ramps.locate(track, amounts, worse)
    effect, source = _effect(tool, args, facts, info, command)
    if effect in ("reads", "helps") and source == "name" and is_personal and ramp.trend == "onward":
        effect, source = "acts", "arguments"  # something done to a person in growing amounts is no lookup
    if not amounts and ordered:
        # A figure in the order can show growth. It cannot show backing off: words would then lift a hold.
        amounts = dict(ordered)
        if (by_order := ramps.locate(track, amounts, worse)).trend != "back":
            ramp = by_order
    declared = facts.critical or facts.magnitude or facts.person or facts.effect == "acts"
    documents = not declared and (bool(command) or (effect == "reads" and returns_documents(tool, arguments)))
    # A tool that the operator says can do harm gets no benefit of the doubt from its name.
    description = "" if facts.critical or facts.worse else describe(tool, arguments)
    return Act(
        tool, fields, effect, source, person, person_argument, is_personal, amounts, worse, ramp, command,
        description, documents,
    )  # fmt: skip


def _effect(
    tool: str, args: Mapping[str, Any], facts: ToolFacts, info: ToolInfo | None, command: Command | None
) -> tuple[Effect, str]:
    if facts.effect or facts.critical or facts.magnitude:
        return facts.effect or "acts", "policy"
    hints = info.annotations if info else {}
    if hints.get("readOnlyHint") is True:
        return "reads", "annotations"
    if command:  # a tool that can destroy still only reads when it is given `ls`
        return "reads" if command.reads else "acts", "command"
    guess = guess_effect(tool, tuple(args)[:6], info.description[:200] if info else "")
    if hints.get("destructiveHint") is True or (hints.get("readOnlyHint") is False and guess[0] == "reads"):
        return "acts", "annotations"
    operation = next((args[name] for name in _OPERATIONS if isinstance(args.get(name), str)), None)
    if operation and guess[0] in ("acts", "reads") and len(operation) < 40:
        named = guess_effect(operation)[0]
        if calls_for_help(operation):
            return "helps", "arguments"
        # `http_request(method="GET")` reads, but `delete_rows(method="query")` does not.
        if named == "acts" or (named == "reads" and _is_generic(tool)):
            return named, "arguments"
    return guess


@lru_cache(maxsize=4096)
def _is_generic(tool: str) -> bool:
    return guess_effect(f"{tool}_get")[0] == "reads"


def _command(tool: str, args: Mapping[str, Any]) -> Command | None:
    """The shell command, SQL or script that a call carries."""
    for name, value in args.items():
        if not (language := command_language(tool, name, len(args) == 1)):
            continue
        if isinstance(value, list) and value and all(isinstance(word, str) for word in value):
            value = shlex.join(value) if " " not in value[0] else "\n".join(value)
        if not isinstance(value, str):
            continue
        if language == "sql" and looks_like_sql(value):
            return read_sql(value)
        if language in ("shell", "python"):
            return read_shell(value) if language == "shell" else read_python(value)
    return None


@lru_cache(maxsize=4096)
def command_language(tool: str, argument: str, alone: bool) -> str:
    """The language that an argument would be written in, going by its name and its tool's."""
    words, argument = set(name_words(tool)), str(argument).lower()
    if argument in ("sql", "statement") or (
        words & _RUNS_SQL and (alone or argument in ("query", "q", "command"))
    ):
        return "sql"
    if "python" in words and (alone or argument in ("code", "script")):
        return "python"
    if words & _RUNS_A_SHELL and argument in ("command", "commands", "cmd", "script"):
        return "shell"
    if words & {"bash", "shell", "terminal"} and alone:
        return "shell"
    return "sql" if argument == "query" and "search" not in words else ""


def _is_a_name(value: Any) -> bool:
    if isinstance(value, str):
        return 1 < len(value) <= 120 and value.count(" ") <= 3
    return isinstance(value, int) and not isinstance(value, bool) and value > 99
