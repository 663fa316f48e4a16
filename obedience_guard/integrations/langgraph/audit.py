"""Decisions in LangGraph's own stream, and in a run's trace."""

from typing import Any

from langchain_core.runnables import RunnableConfig, RunnableLambda
from langgraph.config import get_stream_writer

from obedience_guard.core.steps import Steps, wait_on_either
from obedience_guard.formats.messages import Call
from obedience_guard.runtime.record import Ruling
from obedience_guard.runtime.redaction import Record, Redacting


class AuditStream(Redacting):
    """An audit sink that writes `{"obedience_guard": record}` to `stream_mode="custom"`.

    Args:
        keep: The fields and arguments to leave unredacted, as for `AuditLog`.
    """

    def __call__(self, record: Record) -> None:
        if record["event"] != "released":  # a release happens outside any run
            get_stream_writer()({"obedience_guard": self.redact(record)})


def trace_hold(call: Call, ruling: Ruling) -> Steps[None]:
    """Adds an empty span for a held call, which LangSmith and any other callback handler sees."""
    about = {
        "tool": call.name,
        "call_id": call.id,
        "on_hold": ruling.get("on_hold"),
        "defense": ", ".join(finding["defense"] for finding in ruling["findings"]),
        "reason": " ".join(finding["reason"] for finding in ruling["findings"]),
    }
    config = RunnableConfig(metadata={f"obedience_guard_{key}": value for key, value in about.items()})
    yield wait_on_either(_SPAN.invoke, _SPAN.ainvoke, {}, config)


async def _anothing(_: Any) -> None:
    """Without an async form, LangChain would use the event loop's executor."""


_SPAN: RunnableLambda[Any, None] = RunnableLambda(lambda _: None, _anothing, name="obedience_guard.held")
