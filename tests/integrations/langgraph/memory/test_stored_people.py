"""In `people-v1.json`, C-1 said stop and was held, C-2 was released, and C-3 was forgotten."""

import json
import time
from pathlib import Path

import pytest
from langgraph.store.postgres import PostgresStore

from tests.integrations.langgraph.memory.collections_desk import Desk

SAMPLE = json.loads((Path(__file__).parents[3] / "samples" / "people-v1.json").read_text("utf-8"))


@pytest.fixture
def desk(database, days_pass):
    days_pass(1 + (SAMPLE["written"] - time.time()) / 86_400)
    with PostgresStore.from_conn_string(database) as store:
        for item in SAMPLE["items"]:
            store.put(tuple(item["namespace"]), item["key"], item["value"])
        yield Desk(store=store)


def test_the_stored_sample_is_read(desk):
    outcomes = [desk.remind(customer, guard_namespace="north") for customer in ("C-1", "C-2", "C-3")]
    assert "stop messaging" in outcomes[0].findings[0].evidence and outcomes[1:] == [None, None]


def test_an_entry_from_a_later_release_holds_that_persons_calls(desk):
    place = tuple(SAMPLE["items"][0]["namespace"])
    desk.store.put(place, "later", {"version": 2})
    outcomes = [desk.remind(customer, guard_namespace="north") for customer in ("C-1", "C-2", "C-3")]
    (error,) = [outcome for outcome in outcomes if outcome and outcome.error]
    assert "version 2" in error.findings[0].evidence
