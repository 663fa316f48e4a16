"""Keeps the memory across threads in a LangGraph store."""

import time
from collections.abc import Mapping
from hashlib import sha256
from threading import Lock

from langgraph.store.base import BaseStore, PutOp
from langgraph.store.memory import InMemoryStore

from obedience_guard.core.steps import Steps, wait_on_either
from obedience_guard.integrations.langgraph.review.index import ALL
from obedience_guard.runtime.memory.entries import Entry, PeopleStore

_in_memory = Lock()


def people_in(store: BaseStore) -> PeopleStore:
    """The people's entries in this store."""
    return _ItemForEachPerson(store) if isinstance(store, InMemoryStore) else _ItemForEachEntry(store)


class _ItemForEachEntry:
    """A store cannot change an item atomically, so workers never share one. Each person has a namespace."""

    def __init__(self, store: BaseStore) -> None:
        self._store = store

    def read(self, namespace: str, person: str) -> Steps[dict[str, Entry]]:
        store, place = self._store, _place(namespace, person)
        items = yield wait_on_either(store.search, store.asearch, place, limit=ALL, refresh_ttl=False)
        return {item.key: item.value for item in items}

    def write(self, namespace: str, person: str, entries: Mapping[str, Entry | None]) -> Steps[None]:
        store, place, puts = self._store, _place(namespace, person), []
        for key, entry in entries.items():
            minutes = max(1, (entry["expires"] - time.time()) / 60) if entry and store.supports_ttl else None
            puts.append(PutOp(place, key, entry, index=False, ttl=minutes))
        yield wait_on_either(store.batch, store.abatch, puts)


class _ItemForEachPerson:
    """`InMemoryStore` reads all its namespaces at each search. But it has one process, so a lock works."""

    def __init__(self, store: InMemoryStore) -> None:
        self._store = store

    def read(self, namespace: str, person: str) -> Steps[dict[str, Entry]]:
        yield from ()
        *place, key = _place(namespace, person)
        return dict(item.value) if (item := self._store.get(tuple(place), key)) else {}

    def write(self, namespace: str, person: str, entries: Mapping[str, Entry | None]) -> Steps[None]:
        *place, key = _place(namespace, person)
        with _in_memory:
            changed = (yield from self.read(namespace, person)) | dict(entries)
            kept = {
                name: entry for name, entry in changed.items() if entry and entry["expires"] > time.time()
            }
            self._store.put(tuple(place), key, kept, index=False)


def _place(namespace: str, person: str) -> tuple[str, ...]:
    """Digests, because a label may not hold every character. They are not a secret: a name can be guessed."""
    labels = (sha256(text.encode(errors="replace")).hexdigest()[:32] for text in (namespace, person))
    return ("obedience_guard", "people", *labels)
