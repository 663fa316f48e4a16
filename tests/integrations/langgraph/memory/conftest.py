import time

import pytest
from langgraph.store.memory import InMemoryStore
from langgraph.store.postgres import PostgresStore


@pytest.fixture(params=["in memory", "postgres"])
def store(request):
    if request.param == "in memory":
        yield InMemoryStore()
    else:
        with PostgresStore.from_conn_string(request.getfixturevalue("database")) as store:
            yield store


@pytest.fixture
def days_pass(monkeypatch):
    def skip(days):
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + days * 86_400)

    return skip
