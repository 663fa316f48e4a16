"""The one engine behind every integration, and behind `scan`, `evaluate`, `replay` and `bench`."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

from pydantic import ValidationError

from obedience_guard.acts.person import person_key
from obedience_guard.core.defense import Defense
from obedience_guard.core.errors import InputError
from obedience_guard.core.events import Release
from obedience_guard.core.files import explain, load_object
from obedience_guard.core.threads import if_quick, in_own_thread
from obedience_guard.core.tools import ToolInfo
from obedience_guard.core.verdict import Verdict
from obedience_guard.formats.logs import read_history
from obedience_guard.formats.messages import Call, message_id, parse_last, parse_message, parse_messages
from obedience_guard.guard.assembly import Lineup, build_reader
from obedience_guard.guard.assessment import assess_batch, decide, fault
from obedience_guard.guard.policy import Policy
from obedience_guard.guard.reading import Setup, ThreadReader
from obedience_guard.guard.release import apply_release
from obedience_guard.guard.state import TRAIL, GuardState, working_copy
from obedience_guard.guard.tool_policy import ToolPolicies

Tools = Mapping[str, ToolInfo]


class Guard:
    """Judges tool calls under a policy. It keeps nothing about a thread, so one serves them all.

    It only decides. To stop calls in an agent, give it to `GuardMiddleware` or another integration.

    Args:
        policy: The policy. `default` unless set.
        **settings: Fields of `Policy`, which override those of `policy`.

    Raises:
        InputError: A setting or a defense is unknown or wrong. The message names it.

    Example:
        ```python
        guard = Guard(judges=[chat_model], tools={"send_reminder": {"person": "customer"}})
        for finding in guard.check(messages).findings:
            print(finding.defense, finding.reason, finding.evidence)
        ```
    """

    def __init__(self, policy: Policy | None = None, **settings: Any) -> None:
        if policy is None:
            policy = Policy() if settings else Policy.load("default")
        try:
            self.policy = Policy.model_validate({**dict(policy), **settings}) if settings else policy
        except ValidationError as error:
            raise InputError(explain(error)) from None
        self._lineup = Lineup(self.policy)
        self.defenses = self._lineup.defenses
        listeners = [defense for defense in self.defenses if type(defense).update is not Defense.update]
        tools, reader = ToolPolicies(self.policy.tools), build_reader(self.policy)
        self._setup = Setup(self.defenses, listeners, tools, reader, self.policy.message)

    @classmethod
    def from_policy(cls, source: str | os.PathLike[str], **settings: Any) -> Self:
        """Makes a guard from a policy that is named.

        Args:
            source: A built-in name, a YAML file, or `module:attribute` naming a guard, policy or defense.
            **settings: Fields of `Policy`, which override those of the source.

        Returns:
            The guard.

        Raises:
            InputError: The source cannot be loaded, or a setting is wrong.
        """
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

    def check(self, messages: Iterable[Any], *, tools: Tools | None = None) -> Verdict:
        """Judges the last message's tool calls, given all that came before.

        Args:
            messages: The conversation, oldest first, in any supported format, or its record in a log.
            tools: Each tool's description and annotations, by name, if you have them.

        Returns:
            A decision for each call. If a message cannot be read, the calls are held as an error.

        Raises:
            InputError: `messages` is a string or a single message, and not a conversation.
        """
        history, defined = read_history(messages)
        return self.step(None, history, tools={**defined, **(tools or {})})[1]

    def step(
        self, state: GuardState | None, messages: Sequence[Any], *, tools: Tools | None = None
    ) -> tuple[GuardState | None, Verdict]:
        """Reads the new messages and judges the last one's tool calls.

        If the last message was seen before, only calls whose arguments have changed are judged again.

        Args:
            state: What the last step returned, or `None` for a new thread. It is never changed.
            messages: Only the new messages or, if they have ids, the whole history.
            tools: Each tool's description and annotations, by name, if you have them.

        Returns:
            The new state, which is plain JSON, and the verdict. When the state or a message cannot be read,
            the calls are held as an error and `state` comes back as it was, so that a later step, given
            those messages again, loses nothing.

        Raises:
            InputError: `messages` is a string or a single message, and not a list of them.
        """
        if not isinstance(messages, list):
            messages = _listed(messages)
        if not messages:
            return state, Verdict()
        try:
            thread = ThreadReader(working_copy(state), self._setup, tools)
            return thread.state, self._advance(thread, messages)
        except Exception as error:
            return state, undecided(self, _salvage_calls(messages[-1]), error)

    async def astep(
        self, state: GuardState | None, messages: Sequence[Any], *, tools: Tools | None = None
    ) -> tuple[GuardState | None, Verdict]:
        """`step` for async code. A wait for a judge or a model uses neither the event loop nor its executor.

        Args:
            state: What the last step returned, or `None` for a new thread.
            messages: Only the new messages or, if they have ids, the whole history.
            tools: Each tool's description and annotations, by name, if you have them.

        Returns:
            The new state and the verdict, as from `step`.

        Raises:
            InputError: `messages` is a string or a single message, and not a list of them.
        """
        work = partial(self.step, state, _listed(messages), tools=tools)
        return (not may_wait(self) and if_quick(work)) or await in_own_thread(work)

    def verdicts(
        self, messages: Iterable[Any], *, tools: Tools | None = None
    ) -> Iterator[tuple[int, Verdict]]:
        """Judges every call of a finished conversation, lazily.

        Args:
            messages: The conversation, oldest first.
            tools: Each tool's description and annotations, by name, if you have them.

        Yields:
            The index and the verdict of each message that has tool calls.

        Raises:
            InputError: A message cannot be read.
        """
        state, new = None, []
        for placed in parse_messages(_listed(messages) if isinstance(messages, str | Mapping) else messages):
            new.append(message := placed.message)
            if message.calls:
                after, verdict = self.step(state, new, tools=tools)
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
        """Records a person's decision to lift holds. What was said so far no longer binds those actions.

        Args:
            state: The thread's state. It is never changed.
            by: Who decided.
            tool: Lift only the holds on this tool.
            person: Lift only the holds on this person.
            note: Why.

        Returns:
            The new state. New evidence holds the action again.

        Raises:
            InputError: `by` is empty, or holds stand and none matches the tool and person.
        """
        if not by.strip():
            raise InputError("a release must say who decided it")
        thread = ThreadReader(working_copy(state), self._setup)
        apply_release(thread, Release(tool, None if person is None else person_key(person)), by, note)
        return thread.state

    def _advance(self, thread: ThreadReader, messages: Sequence[Any]) -> Verdict:
        cursor, end = thread.state["cursor"], len(messages)
        resumed = bool(cursor)
        seen = (index + 1 for index in range(end - 1, -1, -1) if message_id(messages[index]) in cursor)
        start = next(seen, 0) if resumed else 0
        if start == end:
            last = parse_last(messages)
            return assess_batch(thread, self._lineup, last, ask_judges=True) if last.calls else Verdict()
        new, verdict = list(parse_messages(messages[start:])), Verdict()
        for placed in new:
            message, verdict = placed.message, Verdict()
            if not (message.summary and resumed):  # what it summarises was read already
                thread.read(message)
            if message.calls:
                verdict = assess_batch(thread, self._lineup, message, ask_judges=placed is new[-1])
            if message.id:
                cursor.append(message.id)
        del cursor[:-TRAIL]
        return verdict


def may_wait(guard: Guard) -> bool:
    """Whether a step may wait for a judge or a model."""
    return guard.policy.reader == "semantic" or guard._lineup.has_remote


def undecided(guard: Guard, calls: Sequence[Call], error: Exception) -> Verdict:
    """The verdict on calls that could not be judged because of `error`."""
    found, known = [fault(error)] if guard.defenses else [], guard._setup.tools.for_tool
    return Verdict(tuple(decide(call, "", found, known(call.name)) for call in calls))


def lineup_of(guard: Guard) -> Lineup:
    """Which of a guard's defenses are asked about which calls."""
    return guard._lineup


def open_thread(guard: Guard, state: GuardState | None, tools: Tools | None = None) -> ThreadReader:
    """A working copy of a thread's state, for the package's own code to read messages and calls with."""
    return ThreadReader(working_copy(state), guard._setup, tools)


def _listed(messages: Iterable[Any]) -> list[Any]:
    if isinstance(messages, str | bytes | Mapping) or hasattr(messages, "content"):
        raise InputError(f"expected a list of messages, not a {type(messages).__name__}")
    return list(messages)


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
