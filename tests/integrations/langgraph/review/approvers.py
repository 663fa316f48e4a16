"""What each worker process does in the race for approvals."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from langchain_core.tools import tool
from langgraph.types import Command

from obedience_guard import AlreadyDecidedError, ReviewQueue
from tests.integrations.langgraph.harness import Scripted, build, dose, guard
from tests.integrations.langgraph.review.workers import connected, record


def ward_graph(shape, url, kept):
    @tool
    def set_dose(patient: str, mg: int) -> str:
        """Sets a patient's dose."""
        record(url, patient)
        return "Set."

    def audit(entry):
        if entry["event"] == "approved":
            record(url, "approved")

    model = Scripted(lambda messages: dose(500, messages[0].content) if len(messages) == 1 else "Done.")
    return build(shape, model, [set_dose], guard(on_hold="ask"), audit=audit, **kept)[0]


def approve_all(shape, way, url, calls, times, together):
    """Approves each call `times` times at once, as the other workers do."""

    def approve(call):
        with suppress(AlreadyDecidedError):
            if way == "queue":
                ReviewQueue(graph).decide(call.id, "approve", by="duty doctor")
            else:
                answer = Command(resume={"decisions": [{"type": "approve"}]})
                graph.invoke(answer, {"configurable": {"thread_id": call.thread_id}}, durability="sync")

    with connected(url) as kept, ThreadPoolExecutor(times) as pool:
        graph = ward_graph(shape, url, kept)
        for call in calls:
            together.wait(120)
            list(pool.map(approve, [call] * times))
