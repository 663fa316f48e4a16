import pytest

from tests.integrations.langgraph.harness import SHAPES, Ward


@pytest.fixture
def ward():
    return Ward()


@pytest.fixture(params=SHAPES)
def shape(request):
    return request.param


@pytest.fixture(params=["invoke", "ainvoke"])
def how(request):
    return request.param
