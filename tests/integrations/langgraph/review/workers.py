"""Worker processes that share a PostgreSQL database, in which their tools record what really ran."""

import multiprocessing
from contextlib import contextmanager

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.postgres import PostgresStore

# The server imports the libraries once, and has none of the test process's threads.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__, "tests.integrations.langgraph.harness"])


@contextmanager
def connected(url):
    """The `checkpointer` and `store` for a graph."""
    with PostgresSaver.from_conn_string(url) as saver, PostgresStore.from_conn_string(url) as store:
        yield {"checkpointer": saver, "store": store}


def start(work, *args):
    process = PROCESSES.Process(target=work, args=args, daemon=True)
    process.start()
    return process


def exit_codes(processes):
    for process in processes:
        process.join(300)
    return [process.exitcode for process in processes]


def record(url, person):
    with psycopg.connect(url) as connection:
        connection.execute("INSERT INTO ran VALUES (%s)", [person])


def recorded(url):
    """How many calls ran, by person."""
    with psycopg.connect(url) as connection:
        return dict(connection.execute("SELECT person, count(*) FROM ran GROUP BY person").fetchall())
