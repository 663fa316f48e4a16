"""LangSmith's runs, as `Client.list_runs` gives them, with or without their children inside."""

from collections.abc import Iterator

from obedience_guard.formats.common import Fields, fields_of, list_at, string_at
from obedience_guard.formats.exchanges import decoded
from obedience_guard.formats.layouts.span import Kind, Span, seconds, thread_of
from obedience_guard.formats.tools import read_tools

_KINDS: dict[str, Kind] = {"llm": "model", "tool": "tool"}


def recognises(record: Fields) -> bool:
    """Whether a record is a run."""
    return "inputs" in record and ("run_type" in record or "outputs" in record)


def spans(run: Fields, trace: str = "") -> Iterator[Span]:
    """The run and its children. A run's own `session_id` names its project, so threads come from metadata."""
    extra, own_id = fields_of(decoded(run.get("extra"))), string_at(run, "id")
    root = string_at(run, "dotted_order").partition(".")[0].partition("Z")[2]
    trace = string_at(run, "trace_id") or trace or root or string_at(run, "parent_run_id") or own_id
    kind = _KINDS.get(string_at(run, "run_type").lower(), "other")
    thread = thread_of(extra.get("metadata") or run.get("metadata"))
    span = Span(kind, own_id, trace, thread, seconds(run.get("start_time")))
    span.tools = read_tools(fields_of(extra.get("invocation_params")).get("tools"))
    outputs = decoded(run.get("outputs"))
    if list(fields_of(outputs)) == ["output"]:  # LangSmith wraps whatever is not a dictionary.
        outputs = outputs["output"]
    yield span.read(
        run.get("inputs"),
        outputs,
        name=run.get("name"),
        call_id=extra.get("tool_call_id"),
        failed=run.get("error"),
    )
    for child in list_at(run, "child_runs"):
        yield from spans(fields_of(child), trace)
