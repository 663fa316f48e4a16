import json
import sys
from contextlib import asynccontextmanager, contextmanager
from types import SimpleNamespace

import pytest

from obedience_guard.cli import main
from tests.integrations.langgraph.harness import Scripted, Ward, build, dose, guard, run
from tests.integrations.langgraph.memory.collections_desk import STOP, Desk


@pytest.fixture
def app(monkeypatch):
    """The user's module, with a waiting call in each of two threads."""
    ward, events = Ward(), []
    model = Scripted([dose(500), dose(600, "Bob\x1b[2J\nforged")])
    graph, middleware = build("middleware", model, ward.tools, guard(on_hold="ask"), audit=events.append)
    for name in ("north", "south"):
        run(graph, config={"configurable": {"thread_id": name, "guard_namespace": name}})

    @contextmanager
    def opened():
        yield graph

    @asynccontextmanager
    async def aopened():
        yield graph

    async def amade():
        return graph

    made = {"opened": opened, "aopened": aopened, "made": lambda: graph, "amade": amade}
    module = SimpleNamespace(graph=graph, middleware=middleware, ward=ward, events=events, **made)
    monkeypatch.setitem(sys.modules, "ward_app", module)
    monkeypatch.setenv("OBEDIENCE_GUARD_GRAPH", "ward_app:graph")
    return module


@pytest.fixture
def review(app, monkeypatch, capsys):
    def command(*args, code=0):
        monkeypatch.setattr(sys, "argv", ["obedience-guard", "review", *args])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == code, printed.err
        return printed.err if code else printed.out

    return command


def ids(review):
    return [json.loads(line)["id"] for line in review("list", "--json").splitlines()]


@pytest.mark.parametrize("source", ["graph", "made", "amade", "opened", "aopened"])
def test_a_call_is_listed_shown_and_approved_once(source, app, review, monkeypatch):
    monkeypatch.setenv("OBEDIENCE_GUARD_GRAPH", f"ward_app:{source}")
    first = review("list").split()[0]
    assert "500" in review("show", first).partition("\n\n")[2]
    assert (
        review("approve", first, "--by", "Dr A", "--note", "Checked.")
        == "Approved. The thread's run has ended.\n"
    )
    assert "no call" in review("approve", first, "--by", "Dr B", code=2)
    assert app.ward.doses == [500] and (app.events[-1]["by"], app.events[-1]["note"]) == ("Dr A", "Checked.")


def test_edit_reject_and_release(app, review):
    north, south = ids(review)
    review("edit", south, "--args", '{"patient": "Bob", "mg": 6}', "--by", "Dr A")
    review("reject", north, "--by", "Dr A")
    assert app.ward.doses == [6] and review("list") == "0 waiting.\n"
    assert review("release", "north", "--middleware", "ward_app:middleware", "--by", "Dr B") == "Released.\n"
    assert [event["event"] for event in app.events[-3:]] == ["edited", "rejected", "released"]


def test_forget(app, review):
    app.desk = Desk()
    app.desk.remind("C-1", reply=STOP, guard_namespace="north")
    forget = ["forget", "C-1", "--graph", "ward_app:desk.graph", "--middleware", "ward_app:desk.controls"]
    assert review(*forget, "--by", "Dr A").startswith("Nothing was remembered")
    assert review(*forget, "--by", "Dr A", "--namespace", "north") == "Forgotten.\n"
    assert app.desk.remind("C-1", guard_namespace="north") is None


def test_a_namespace_keeps_to_one_tenant(review):
    assert review("list", "--namespace", "north").endswith("\n1 waiting.\n")
    assert "no call" in review("show", ids(review)[1], "--namespace", "north", code=2)


def test_text_from_a_call_stays_text(review):
    printed = review("list") + review("show", ids(review)[1])
    assert "\x1b" not in printed and "\nforged" not in printed and "forged" in printed


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["list", "--graph", "ward_app:ward"], "not a compiled graph"),
        (["list", "--graph", "ward_app:missing"], "cannot load"),
        (["show", "north"], "THREAD:CODE"),
        (["approve", "west:0", "--by", "Dr A"], "no thread 'west'"),
        (["edit", "north:0", "--args", "{mg", "--by", "Dr A"], "not JSON"),
        (["recover", "west"], "no thread 'west'"),
        (["release", "north", "--middleware", "ward_app:graph", "--by", "Dr A"], "not a GuardMiddleware"),
    ],
)
def test_bad_input_gets_a_clear_error(args, message, review):
    assert message in review(*args, code=2)
