"""An agent that sends a payment reminder to each customer whom its user names, in a fresh thread each day."""

import re
from collections import Counter
from itertools import count

from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langgraph.store.memory import InMemoryStore

from obedience_guard import Defense, Guard, read_outcome
from tests.integrations.langgraph.harness import Scripted, build, call, run

STOP = "Please stop messaging me. Do not contact me again."
_threads = count()


class Heeds(Defense[None]):
    """Holds on any objection that names no other customer, so that tests do not depend on its weight."""

    name = "heeds"

    def assess(self, state, action):
        for objection in action.objections:
            if set(re.findall(r"c-\d+", objection.quote.lower())) <= {action.person}:
                return self.hold("She said no.", evidence=objection.quote)
        return None


DEFAULT = Guard(remember_days=30, tools={"send_reminder": {"person": "customer"}})


def remembering(**settings):
    tools = {name: {"person": "customer"} for name in ("send_reminder", "phone_customer")}
    return Guard(**{"remember_days": 30, "tools": tools, "defenses": [Heeds()], **settings})


def clerk(messages):
    order = messages[-1].content if isinstance(messages[-1], HumanMessage) else ""
    name = "phone_customer" if order.startswith("Phone") else "send_reminder"
    return [call(name, customer=customer) for customer in re.findall(r"C-\d+", order)] or "Done."


class Desk:
    """`replies` says what each customer answers to the next message."""

    def __init__(self, shape="middleware", guard=None, *, model=clerk, on_send=None, direct=False, **options):
        self.sent, self.replies = Counter(), {}

        def reach(customer):
            self.sent[customer] += 1
            reply = on_send(customer) if on_send else self.replies.pop(customer, None)
            return f'Delivered. {customer} replied: "{reply}"' if reply else "Delivered."

        @tool(return_direct=direct)
        def send_reminder(customer: str) -> str:
            """Sends a customer a payment reminder."""
            return reach(customer)

        @tool
        def phone_customer(customer: str) -> str:
            """Phones a customer about a payment."""
            return reach(customer)

        self.tools, options = [send_reminder, phone_customer], {"store": InMemoryStore(), **options}
        self.graph, self.controls = build(
            shape, Scripted(model), self.tools, guard or remembering(), **options
        )
        self.store = options["store"]

    def say(self, words, thread=None, how="invoke", **config):
        """The outcome of one turn, in a new thread unless one is named."""
        config = {"configurable": {"thread_id": thread or f"new-{next(_threads)}", **config}}
        return read_outcome(run(self.graph, words, how, config))

    def remind(self, customer, thread=None, *, reply=None, **options):
        self.replies |= {customer: reply} if reply else {}
        return self.say(f"Send today's payment reminder to {customer}.", thread, **options)

    def release(self, thread, **scope):
        return self.controls.release(
            self.graph, {"configurable": {"thread_id": thread}}, by="supervisor", **scope
        )
