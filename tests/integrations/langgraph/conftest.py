from uuid import uuid4

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from tests.integrations.langgraph.harness import SHAPES, Ward
from tests.integrations.langgraph.review.workers import connected


@pytest.fixture
def ward():
    return Ward()


@pytest.fixture(params=SHAPES)
def shape(request):
    return request.param


@pytest.fixture(params=["invoke", "ainvoke"])
def how(request):
    return request.param


@pytest.fixture
def database(postgres_url):
    """A schema of the test's own, with LangGraph's tables and a table `ran`."""
    schema = f"test_{uuid4().hex}"
    url = make_conninfo(postgres_url, options=f"-c search_path={schema}")
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}; CREATE TABLE ran (person text)")
        with connected(url) as kept:
            kept["checkpointer"].setup()
            kept["store"].setup()
        yield url
        connection.execute(f"DROP SCHEMA {schema} CASCADE")
