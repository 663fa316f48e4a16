"""The middleware's node for `on_hold: ask`. It follows the model's node, whose rulings are saved by then."""

from typing import Any

from obedience_guard.core.steps import Steps
from obedience_guard.integrations.langgraph.approval import ask, carry_out
from obedience_guard.integrations.langgraph.messages import answered_ids, calls_of, last_reply, with_edits
from obedience_guard.integrations.langgraph.middleware.model_step import after_holds
from obedience_guard.integrations.langgraph.review.once import current_place
from obedience_guard.integrations.langgraph.state import OUTCOME, RECORD, open_thread, saved
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.record import Ruling


def review_waiting_calls(runtime: GuardRuntime, state: Any) -> Steps[dict[str, Any] | None]:
    """Asks a person about the latest reply's held calls, and returns the update that follows."""
    history, thread = state["messages"], open_thread(runtime, state.get(RECORD))
    if (index := last_reply(history)) < 0 or history[index].id != thread.record["reply"]:
        return None
    reply, answers = history[index], history[index + 1 :]
    batch, answered = thread.batch(calls_of(reply)), answered_ids(answers)
    batch.waiting = [held for held in batch.waiting if held.call.id not in answered]
    batch.stopped = [held for held in batch.stopped if held.call.id not in answered]
    if not batch.held:
        return None
    decisions = yield from ask(batch.waiting)
    yield from carry_out(decisions, thread.resolve(batch, decisions))
    if decisions:  # the calls run in a later step, at which a second worker could also start
        rulings: list[Ruling] = [
            {**ruling, "asked_in": current_place()} for ruling in thread.record["rulings"]
        ]
        thread.record = {**thread.record, "rulings": rulings}
    update = saved(thread) | {"messages": [with_edits(reply, batch)]}
    if batch.outcome:
        update["messages"] += after_holds(runtime, batch, answers)
        update[OUTCOME] = batch.outcome
        if state.get("structured_response") is not None:
            update["structured_response"] = None
    return update
