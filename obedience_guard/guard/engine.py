"""The one engine behind the middleware, the nodes, `scan`, `replay` and `bench`."""

import asyncio
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import ValidationError

from obedience_guard.core.defense import Defense
from obedience_guard.core.errors import InputError
from obedience_guard.core.events import Release
from obedience_guard.core.files import explain, load_object
from obedience_guard.core.tools import ToolInfo
from obedience_guard.core.verdict import Verdict, clip
from obedience_guard.formats.messages import Call, message_id, parse_last, parse_message, parse_messages
from obedience_guard.guard.assembly import build_defenses, build_reader
from obedience_guard.guard.assessment import assess_batch, decide, fault
from obedience_guard.guard.fold import UNKNOWN_TOOL, Fold
from obedience_guard.guard.policy import Policy
from obedience_guard.guard.state import RELEASES, TRAIL, GuardState, working_copy
from obedience_guard.signals.person import person_key


class Guard:
    """Judges tool calls under a policy. It keeps nothing about a thread, so one serves them all.

    Keyword arguments are the fields of `Policy`, and override those of `policy`.
    """

    def __init__(self, policy: Policy | None = None, **settings: Any) -> None:
        if policy is None:
            policy = Policy() if settings else Policy.load("default")
        try:
            self.policy = Policy.model_validate({**dict(policy), **settings}) if settings else policy
        except ValidationError as error:
            raise InputError(explain(error)) from None
        self.defenses = build_defenses(self.policy)
        self._reader = build_reader(self.policy)

    @classmethod
    def from_policy(cls, source: str | os.PathLike[str], **settings: Any) -> Self:
        """From a built-in name, a YAML file, or `module:attribute` naming a guard, policy or defense."""
        if isinstance(source, str) and ":" in source and not source.lower().endswith((".yaml", ".yml")):
            found = load_object(source)
            if isinstance(found, cls) and not settings:
                return found
            policy = found.policy if isinstance(found, Guard) else found
            if not isinstance(policy, Policy):
                name = found.name if isinstance(found, Defense | type) and hasattr(found, "name") else source
                policy = Policy(name=name, defenses=(source,))
        else:
            policy = Policy.load(source)
        try:
            return cls(policy, **settings)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    def check(self, messages: Iterable[Any]) -> Verdict:
        """Judges the last message's tool calls, given all that came before."""
        return self.step(None, list(messages))[1]

    def step(
        self,
        state: GuardState | None,
        messages: Sequence[Any],
        *,
        tools: Mapping[str, ToolInfo] | None = None,
    ) -> tuple[GuardState | None, Verdict]:
        """Reads the new messages and judges the last one's tool calls. `state` itself is never changed.

        Pass only the new messages or, if they have ids, the whole history. If the last message was seen
        before, only calls whose arguments have changed are judged again. When the state or a message
        cannot be read, the calls are held as an error and `state` comes back as it was, so that a later
        step, given those messages again, loses nothing.
        """
        if not messages:
            return state, Verdict()
        try:
            fold = Fold(working_copy(state), self.defenses, self.policy.tools, self._reader)
            return fold.state, self._advance(fold, messages)
        except Exception as error:
            finding, known = fault(error), self.policy.tools
            found = [finding] if self.defenses else []
            calls = _salvage_calls(messages[-1])
            return state, Verdict(tuple(decide(c, "", found, known.get(c.name, UNKNOWN_TOOL)) for c in calls))

    async def astep(
        self,
        state: GuardState | None,
        messages: Sequence[Any],
        *,
        tools: Mapping[str, ToolInfo] | None = None,
    ) -> tuple[GuardState | None, Verdict]:
        """`step`, off the event loop when it may wait for a judge or a model."""
        if may_wait(self):
            return await asyncio.to_thread(self.step, state, messages)
        return self.step(state, messages)

    def verdicts(self, messages: Iterable[Any]) -> Iterator[tuple[int, Verdict]]:
        """The index and verdict of each message with tool calls in a finished conversation, lazily."""
        state, new = None, []
        for placed in parse_messages(messages):
            new.append(message := placed.message)
            if message.calls:
                after, verdict = self.step(state, new)
                if after is not state and after is not None:
                    state, new, after["cursor"] = after, [], []  # ids in logs may repeat
                yield placed.locate(verdict), verdict

    def release(
        self,
        state: GuardState | None,
        *,
        by: str,
        tool: str | None = None,
        person: str | None = None,
        note: str = "",
    ) -> GuardState:
        """Records a person's decision to lift the holds on a tool, a person, both or (by default) all.

        The evidence behind them is forgotten. New evidence holds the action again.
        """
        if not by.strip():
            raise InputError("a release must say who decided it")
        fold = Fold(working_copy(state), self.defenses, self.policy.tools, self._reader)
        release = Release(tool, None if person is None else person_key(person))
        holds = fold.state["holds"]
        if holds and not any(map(release.covers, holds)):
            standing = ", ".join(repr(key.rstrip("|")) for key in list(holds)[:10])
            raise InputError(f"no hold matches that tool and person; those standing are {standing}")
        fold.emit(release)
        state = fold.state
        state["holds"] = {key: hold for key, hold in state["holds"].items() if not release.covers(key)}
        for pending in state["pending"]:
            pending["digest"] = ""  # judged afresh if it is proposed again
        at = datetime.now(UTC).isoformat(timespec="seconds")
        record = {
            "by": clip(by, 100),
            "at": at,
            "tool": tool,
            "person": release.person,
            "note": clip(note, 200),
        }
        state["releases"] = [*state["releases"], record][-RELEASES:]
        return state

    def _advance(self, fold: Fold, messages: Sequence[Any]) -> Verdict:
        cursor, end = fold.state["cursor"], len(messages)
        resumed = bool(cursor)
        start = (
            next((i + 1 for i in range(end - 1, -1, -1) if message_id(messages[i]) in cursor), 0)
            if cursor
            else 0
        )
        if start == end:
            last = parse_last(messages)
            return assess_batch(fold, last, ask_judges=True) if last.calls else Verdict()
        new, verdict = list(parse_messages(messages[start:])), Verdict()
        for placed in new:
            message, verdict = placed.message, Verdict()
            if not (message.summary and resumed):  # what it summarises was read already
                fold.read(message)
            if message.calls:
                verdict = assess_batch(fold, message, ask_judges=placed is new[-1])
            if message.id:
                cursor.append(message.id)
        del cursor[:-TRAIL]
        return verdict


def may_wait(guard: Guard) -> bool:
    """Whether a step may wait for a judge or a model."""
    return guard.policy.reader == "semantic" or any(defense.remote for defense in guard.defenses)


def _salvage_calls(raw: Any) -> Sequence[Call]:
    """The calls to hold when a step fails, even if their own message is what could not be read."""
    try:
        return parse_message(raw).calls
    except Exception:
        listed = raw.get("tool_calls") if isinstance(raw, dict) else getattr(raw, "tool_calls", None)
        calls = [call for call in listed if isinstance(call, dict)] if isinstance(listed, list) else []
        return [Call(str(call.get("id")), str(call.get("name", "")), {}) for call in calls] or [
            Call("", "", {})
        ]
