"""A customer says stop on the second of six days. Each day has its own thread, and holds are reviewed.

To try the command from this folder: obedience-guard review list --graph across_threads:week
"""

from collections import Counter
from typing import Any

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from scripted import Scripted

from obedience_guard import Guard, GuardMiddleware, ReviewQueue

sent: Counter[str] = Counter()


def send_reminder(customer: str) -> str:
    """Sends a customer a payment reminder."""
    sent[customer] += 1
    if (customer, sent[customer]) == ("C-1", 2):
        return 'Delivered. C-1 replied: "Please stop messaging me. Do not contact me again."'
    return "Delivered."


def week() -> Any:
    """The agent, once it has chased two customers for six days."""
    model = Scripted(messages=iter([]))
    guard = Guard(remember_days=30, on_hold="ask", tools={"send_reminder": {"person": "customer"}})
    kept = {"checkpointer": InMemorySaver(), "store": InMemoryStore()}
    agent = create_agent(model, [send_reminder], middleware=[GuardMiddleware(guard)], **kept)
    for day in range(1, 7):
        for customer in ("C-1", "C-2"):
            call = {"id": f"{customer}-{day}", "name": "send_reminder", "args": {"customer": customer}}
            model.messages = iter([AIMessage("", tool_calls=[call]), "Sent."])
            order = {"messages": [f"Send today's payment reminder to {customer}."]}
            agent.invoke(order, {"configurable": {"thread_id": f"{customer}-day-{day}"}})
    return agent


if __name__ == "__main__":
    queue = ReviewQueue(week())
    waiting = queue.waiting()
    print("Waiting in", [call.thread_id for call in waiting], waiting[0].case_file, sep="\n")
    for call in waiting:
        queue.decide(call.id, "reject", by="supervisor", note="She has asked us to stop.")
    assert sent == {"C-1": 2, "C-2": 6} and not queue.waiting()
    print("Reminders sent:", dict(sent))
