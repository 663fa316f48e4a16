"""The middleware's node for `on_hold: ask`. It follows the model's node, whose rulings are saved by then."""

from typing import Any

from obedience_guard.core.steps import Steps
from obedience_guard.integrations.langgraph.approval import ask, carry_out
from obedience_guard.integrations.langgraph.history.handoffs import attach_state
from obedience_guard.integrations.langgraph.history.holding import after_holds, decided_reply
from obedience_guard.integrations.langgraph.history.messages import answered_ids, calls_of, last_reply
from obedience_guard.integrations.langgraph.internals import after_model_hooks
from obedience_guard.integrations.langgraph.middleware.team import in_team
from obedience_guard.integrations.langgraph.review.once import current_place
from obedience_guard.integrations.langgraph.state import OUTCOME, RECORD, open_thread, saved
from obedience_guard.runtime.guard_runtime import GuardRuntime
from obedience_guard.runtime.outcome import is_closing, merge_outcomes
from obedience_guard.runtime.record import Ruling


def has_other_after_model(runtime: GuardRuntime) -> bool:
    """Whether other middleware looks at each reply, and so might answer a held call a second time."""
    return after_model_hooks() > ("ask" in runtime.modes)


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
    if not batch.outcome:
        return saved(thread) | {"messages": [decided_reply(thread, reply, batch)]}
    if stopped := state.get(OUTCOME):  # other calls of the batch were stopped without asking
        batch.outcome = merge_outcomes(batch.outcome, stopped)
    messages = after_holds(thread, reply, batch, answers, split=has_other_after_model(runtime))
    if in_team(thread) and is_closing(messages[-1]):
        yield from attach_state(thread, [*history[: index + 1], *messages[1:]], messages[-1], batch.outcome)
    update = saved(thread) | {"messages": messages, OUTCOME: batch.outcome}
    return update | ({} if state.get("structured_response") is None else {"structured_response": None})
