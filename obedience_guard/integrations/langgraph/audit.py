"""Decisions in LangGraph's own stream."""

from langgraph.config import get_stream_writer

from obedience_guard.runtime.audit import Record, Redacting


class AuditStream(Redacting):
    """An audit sink that writes `{"obedience_guard": record}` to `stream_mode="custom"`.

    Args:
        keep: The fields and arguments to leave unredacted, as for `AuditLog`.
    """

    def __call__(self, record: Record) -> None:
        if record["event"] != "released":  # a release happens outside any run
            get_stream_writer()({"obedience_guard": self.redact(record)})
