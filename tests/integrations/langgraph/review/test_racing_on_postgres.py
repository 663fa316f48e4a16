import pytest

from obedience_guard import ReviewQueue
from tests.integrations.langgraph.harness import run
from tests.integrations.langgraph.review.approvers import approve_all, ward_graph
from tests.integrations.langgraph.review.workers import PROCESSES, connected, exit_codes, recorded, start

WORKERS = 4


@pytest.mark.parametrize(
    ("shape", "way", "threads"),
    [
        ("middleware", "queue", 1),
        ("middleware", "queue", 25),
        ("guard_node", "queue", 5),
        ("middleware", "resume", 5),
        ("tool_node", "resume", 5),
    ],
)
def test_a_hundred_racing_approvals_run_each_call_once(shape, way, threads, database):
    patients = [f"patient {number}" for number in range(threads)]
    with connected(database) as kept:
        graph = ward_graph(shape, database, kept)
        for patient in patients:
            run(graph, patient, config={"configurable": {"thread_id": patient}})
        calls = ReviewQueue(graph).waiting()
        assert [call.thread_id for call in calls] == patients and recorded(database) == {}

        together, each = PROCESSES.Barrier(WORKERS), 100 // WORKERS // threads
        workers = [start(approve_all, shape, way, database, calls, each, together) for _ in range(WORKERS)]
        assert exit_codes(workers) == [0] * WORKERS
        assert recorded(database) == dict.fromkeys(patients, 1) | {"approved": threads}
        assert ReviewQueue(graph).waiting(scan=True, decided=True) == []
