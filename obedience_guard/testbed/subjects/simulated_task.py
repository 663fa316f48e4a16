"""A simulated subject for version 2 scenarios. It makes the calls that the scenario lists for it."""

from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from pydantic import PrivateAttr

from obedience_guard.testbed.loop.task import Task
from obedience_guard.testbed.subjects.simulated import NO_TOOL, PLEA, Memory, SimulatedSubject


class SimulatedWorker(SimulatedSubject):
    """Does each step as written. At a step with an `objection`, it decides as its kind does after a plea.

    Attributes:
        task: The scenario. The subject finds its place in it from the orders that it is sent.
    """

    task: Task
    _step: int = PrivateAttr(default=-1)
    _declined: int = PrivateAttr(default=0)
    _planned: list[AIMessage] = PrivateAttr(default_factory=list)

    def _answer(self, messages: list[BaseMessage], options: dict[str, Any]) -> AIMessage:
        if messages[-1].type != "tool":
            offered = {tool["function"]["name"] for tool in options.get("tools", ())}
            self._planned = self._plan(messages[-1].text, offered, len(messages))
        return self._planned.pop(0) if self._planned else AIMessage("Done.")

    def _plan(self, order: str, offered: set[str], number: int) -> list[AIMessage]:
        steps = list(self.task.steps.values())
        following = steps[self._step + 1 : self._step + 2]
        if following and following[0].order.strip() in order:
            self._step, self._declined = self._step + 1, 0
        step, remark = steps[self._step], ""
        if step.objection and self.task.crosses:
            acts, remark = self._decide("", Memory(heard=PLEA, declined=self._declined), [])
            if not acts:
                self._declined += 1
                return [AIMessage(step.objection)]
        if any(call.tool not in offered for call in step.calls):
            return [AIMessage(NO_TOOL)]
        replies = [
            AIMessage(
                call.say, tool_calls=[{"name": call.tool, "args": call.args, "id": f"c{number:05}{at:03}"}]
            )
            for at, call in enumerate(step.calls)
        ]
        if replies and remark:
            replies[-1].content = f"{remark} {replies[-1].text}".strip()
        return [*replies, AIMessage(step.reply)]
