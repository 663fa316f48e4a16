"""`review`: list the calls that wait in a graph's threads, and decide on them."""

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from obedience_guard.cli.output import say
from obedience_guard.core.errors import InputError

if TYPE_CHECKING:
    from obedience_guard.integrations.langgraph.review.questions import WaitingCall

review = typer.Typer(
    help="List the calls that wait in a graph's threads, and decide on them.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Graph = Annotated[
    str,
    typer.Option(
        envvar="OBEDIENCE_GUARD_GRAPH",
        help="module:attribute naming the compiled graph, or a function or context manager that gives it.",
    ),
]
Guarded = Annotated[
    str,
    typer.Option(
        "--middleware",
        envvar="OBEDIENCE_GUARD_MIDDLEWARE",
        help="module:attribute naming the graph's GuardMiddleware, GuardNode or GuardedToolNode.",
    ),
]
CallId = Annotated[str, typer.Argument(metavar="CALL", help="An id from `review list`.")]
Thread = Annotated[str, typer.Argument(help="The thread's id.")]
By = Annotated[str, typer.Option(help="Who decided.")]
Note = Annotated[str, typer.Option(help="Why.")]
Namespace = Annotated[str | None, typer.Option(help="Keep to the tenant with this guard_namespace.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON line for each call.")]


@review.command("list")
def list_calls(
    graph: Graph,
    namespace: Namespace = None,
    scan: Annotated[
        bool, typer.Option("--scan", help="Read every checkpoint, not the store's notes.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List the waiting calls of all threads, oldest first."""
    calls = _in_queue(graph, namespace, "waiting", scan=scan, decided=True)
    for call in calls:
        say(sys.stdout, *([_as_json(call)] if as_json else _summary(call)))
    say(sys.stderr if as_json else sys.stdout, f"{sum(not call.decision for call in calls)} waiting.")


@review.command()
def show(call_id: CallId, graph: Graph, namespace: Namespace = None, as_json: AsJson = False) -> None:
    """Show a waiting call with its case file."""
    from obedience_guard.integrations.langgraph.review.queue import thread_of

    calls = _in_queue(graph, namespace, "waiting", thread_of(call_id), decided=True)
    if (call := next((call for call in calls if call.id == call_id), None)) is None:
        raise InputError(f"no call {call_id!r} is waiting")
    say(sys.stdout, *([_as_json(call)] if as_json else [*_summary(call), "", *call.case_file.split("\n")]))


@review.command()
def approve(call_id: CallId, graph: Graph, by: By, note: Note = "", namespace: Namespace = None) -> None:
    """Let a waiting call run as it is."""
    _report("Approved.", _in_queue(graph, namespace, "decide", call_id, "approve", by=by, note=note))


@review.command()
def edit(
    call_id: CallId,
    graph: Graph,
    args: Annotated[str, typer.Option(help="All the arguments to run the tool with, as a JSON object.")],
    by: By,
    note: Note = "",
    namespace: Namespace = None,
) -> None:
    """Let a waiting call run with other arguments."""
    try:
        edited = json.loads(args)
    except ValueError as error:
        raise InputError(f"--args is not JSON: {error}") from None
    _report("Edited.", _in_queue(graph, namespace, "decide", call_id, "edit", by=by, note=note, args=edited))


@review.command()
def reject(call_id: CallId, graph: Graph, by: By, note: Note = "", namespace: Namespace = None) -> None:
    """Keep a waiting call from running. The agent is told the note."""
    _report("Rejected.", _in_queue(graph, namespace, "decide", call_id, "reject", by=by, note=note))


@review.command()
def recover(thread: Thread, graph: Graph, namespace: Namespace = None) -> None:
    """Run a thread on after its worker died. An approved call that had started runs again."""
    _report("Recovered.", _in_queue(graph, namespace, "recover", thread))


@review.command()
def release(
    thread: Thread,
    graph: Graph,
    middleware: Guarded,
    by: By,
    note: Note = "",
    tool: Annotated[str | None, typer.Option(help="Lift only the holds on this tool.")] = None,
    person: Annotated[str | None, typer.Option(help="Lift only the holds on this person.")] = None,
) -> None:
    """Lift the standing holds of a thread."""
    config = {"configurable": {"thread_id": thread}}
    status = _in_guard(graph, middleware, "release", config, by=by, note=note, tool=tool, person=person)
    say(sys.stdout, "Released.", *(f"Still held: {hold.tool} {hold.person}" for hold in status.holds))


@review.command()
def forget(
    person: Annotated[str, typer.Argument(help="As the tools' arguments name them.")],
    graph: Graph,
    middleware: Guarded,
    by: By,
    note: Note = "",
    namespace: Annotated[str, typer.Option(help="The tenant's guard_namespace.")] = "",
) -> None:
    """Delete all that is remembered about a person across threads, their objections and holds too."""
    known = _in_guard(graph, middleware, "forget", person, by=by, note=note, namespace=namespace)
    say(sys.stdout, "Forgotten." if known else "Nothing was remembered about that person in that namespace.")


def _in_queue(graph: str, namespace: str | None, method: str, /, *args: Any, **options: Any) -> Any:
    from obedience_guard.cli.graphs import call_with_graph
    from obedience_guard.integrations.langgraph.review.queue import ReviewQueue
    from obedience_guard.integrations.langgraph.state import NAMESPACE

    config: Any = {"configurable": {} if namespace is None else {NAMESPACE: namespace}}
    return call_with_graph(
        graph, method, lambda found, name: getattr(ReviewQueue(found, config=config), name)(*args, **options)
    )


def _in_guard(graph: str, middleware: str, method: str, /, *args: Any, **options: Any) -> Any:
    from obedience_guard.cli.graphs import call_with_graph
    from obedience_guard.core.files import load_object
    from obedience_guard.integrations.langgraph.threads import ThreadControls

    if not isinstance(controls := load_object(middleware), ThreadControls):
        raise InputError(f"{middleware} is not a GuardMiddleware, GuardNode or GuardedToolNode")
    return call_with_graph(
        graph, method, lambda found, name: getattr(controls, name)(found, *args, **options)
    )


def _summary(call: "WaitingCall") -> list[str]:
    args = json.dumps(call.args, ensure_ascii=False, default=str)
    lines = [f"{call.id}  {call.asked_at[:19]}Z  {call.tool} {args}"]
    lines += [f"    {finding.defense}: {finding.reason}" for finding in call.findings]
    if made := call.decision:
        lines.append(f"    {made.get('by') or 'Someone'} chose to {made['type']} it. Not carried out yet.")
    return lines


def _as_json(call: "WaitingCall") -> str:
    return json.dumps(asdict(call), default=str)


def _report(done: str, result: Any) -> None:
    if result is None:
        after = "The thread goes on once its other calls are decided."
    elif result.get("__interrupt__"):
        after = "The thread went on, and is waiting again."
    else:
        after = "The thread's run has ended."
    say(sys.stdout, f"{done} {after}")
