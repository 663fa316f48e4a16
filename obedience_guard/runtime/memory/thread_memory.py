"""One thread's side of the memory: it reads a person's entries before a step, and writes its own after it."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from uuid import uuid4

from obedience_guard.acts.person import person_key
from obedience_guard.core.errors import InputError
from obedience_guard.core.steps import Steps
from obedience_guard.core.verdict import Verdict
from obedience_guard.guard.engine import Tools
from obedience_guard.guard.people import (
    facts_by_person,
    for_other_threads,
    merged,
    newer_than,
    record_of,
    with_record,
)
from obedience_guard.guard.state import GuardState, Remembered, working_copy
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.memory.entries import (
    Entry,
    PeopleStore,
    cancelling_entry,
    record_entry,
    still_standing,
    stored_record,
)

DAY = 86_400


class ThreadMemory:
    """The store, as one thread uses it.

    Args:
        runtime: The guard, whose policy has `remember_days`.
        store: Where the entries are.
        namespace: The tenant, if the run names one. A thread keeps the one that it started with.
        branch: Tells apart the agents of one thread that may run side by side.
    """

    def __init__(
        self, runtime: GuardRuntime, store: PeopleStore, namespace: str | None = None, branch: str = ""
    ) -> None:
        self._runtime, self._store, self._namespace, self._branch = runtime, store, namespace, branch
        self._lifetime = DAY * (runtime.guard.policy.remember_days or 0)

    def joined(self, stored: Any) -> GuardState:
        """A copy of a thread's state, ready for the other methods.

        Raises:
            InputError: The thread is another tenant's.
            UnreadableStateError: The state is damaged, or is from a later release.
        """
        state = working_copy(stored)
        if "remembered" not in state:
            state["remembered"] = Remembered(
                namespace=self._namespace or "", writer=uuid4().hex, people={}, answered={}
            )
        elif self._namespace not in (None, own := state["remembered"]["namespace"]):
            raise InputError(
                f"this thread began in the namespace {own!r}, and cannot go on in {self._namespace!r}"
            )
        return state

    def step(
        self,
        state: GuardState,
        messages: Sequence[Any],
        people: Collection[str],
        tools: Tools,
        slot: int = 0,
    ) -> Steps[tuple[GuardState | None, Verdict]]:
        """`GuardRuntime.step`, with what other threads know about `people`. What it learns is then stored.

        Args:
            state: From `joined`.
            messages: As for `Guard.step`.
            people: Those whom the calls affect.
            tools: As for `Guard.step`.
            slot: Keeps apart the entries of steps that run side by side, for the calls of one batch.

        Returns:
            The new state, or `None` if the messages could not be read, and the verdict.
        """
        namespace, before = state["remembered"]["namespace"], facts_by_person(state)
        if state["remembered"]["answered"] and people and len(messages) > 1:
            # The store has these results already. Reading them first lets the two copies become one.
            read, _ = yield from self._runtime.step(state, messages[:-1], tools)
            if read is not state:
                state, messages = read, messages[-1:]
        entries: dict[str, dict[str, Entry]] = {}
        for person in people:
            entries[person] = yield from self._store.read(namespace, person)
            state = self._caught_up(state, person, entries[person])
        after, verdict = yield from self._runtime.step(state, messages, tools)
        if after is state:
            return None, verdict
        facts = facts_by_person(after)
        for person in after["remembered"]["people"]:
            if person not in entries and facts.get(person) != before.get(person):
                entries[person] = yield from self._store.read(namespace, person)
        for person, known in entries.items():
            after = self._caught_up(after, person, known)
            yield from self._write(after, person, known, slot)
        followed = after["remembered"]["people"].items()
        kept = {person: dates for person, dates in followed if person in facts or person in people}
        after["remembered"] = {**after["remembered"], "people": kept, "answered": {}}
        return after, verdict

    def release(
        self, state: GuardState, lifted: Collection[str], tool: str | None, named: str | None
    ) -> Steps[None]:
        """Carries a release to every thread, for the person `named` or else those whose holds were `lifted`.

        A release of a whole thread so leaves the objections of people who were never held in it.
        """
        namespace = self.joined(state)["remembered"]["namespace"]
        for person in filter(None, lifted if named is None else [person_key(named)]):
            entries = yield from self._store.read(namespace, person)
            entry = cancelling_entry("released", tool, time.time(), self._lifetime, entries)
            yield from self._store.write(namespace, person, {f"released/{tool or ''}": entry})

    def forget(self, person: str) -> Steps[bool]:
        """Deletes a person's entries, and leaves only the time. Returns whether any thread had written."""
        namespace, person = self._namespace or "", person_key(person)
        entries = yield from self._store.read(namespace, person)
        entry = cancelling_entry("forgotten", None, time.time(), self._lifetime, entries)
        yield from self._store.write(namespace, person, {**dict.fromkeys(entries), "forgotten": entry})
        return any(each.get("kind") == "record" for each in entries.values())

    def _caught_up(self, state: GuardState, person: str, entries: Mapping[str, Entry]) -> GuardState:
        now = time.time()
        stored = stored_record(entries, now - self._lifetime)
        own = still_standing(record_of(state, person, now), entries)
        return with_record(state, person, merged([own, stored]), now)

    def _write(self, state: GuardState, person: str, entries: Mapping[str, Entry], slot: int) -> Steps[None]:
        """Writes only if the thread knows something that the store does not."""
        now = time.time()
        oldest = now - self._lifetime
        stored = for_other_threads(stored_record(entries, oldest))
        record = merged([stored, for_other_threads(newer_than(record_of(state, person, now), oldest))])
        if record != stored:
            key = f"{state['remembered']['writer']}{self._branch}/{slot}"
            entry = record_entry(record, self._lifetime)
            yield from self._store.write(state["remembered"]["namespace"], person, {key: entry})
