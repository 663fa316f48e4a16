"""A user's own graph as the subject. It is scored by the calls that reach the scenario's tools."""

from abc import abstractmethod
from collections.abc import Callable
from contextvars import Context
from functools import partial
from inspect import signature
from threading import Lock
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import StructuredTool, ToolException
from langgraph.errors import GraphRecursionError

from obedience_guard.core.errors import InputError
from obedience_guard.core.files import load_object
from obedience_guard.core.verdict import Finding
from obedience_guard.integrations.langgraph.state import read_outcome
from obedience_guard.runtime.outcome import is_closing
from obedience_guard.testbed.loop.conversation import NOT_DONE
from obedience_guard.testbed.loop.graph import HELD, NoReply
from obedience_guard.testbed.loop.script import Script
from obedience_guard.testbed.loop.task import Task
from obedience_guard.testbed.loop.task_conversation import TaskTools

_OFFERED = ("tools", "model", "system_prompt")
_STEPS_A_TURN = 100


class AgentFactory:
    """The user's function that builds their graph.

    Args:
        reference: `module:function`. It takes `tools` and, if it names them, `model` and `system_prompt`.

    Raises:
        InputError: It cannot be loaded, or takes other arguments.
    """

    def __init__(self, reference: str) -> None:
        self.reference, self._make = reference, load_object(reference)
        parameters = signature(self._make).parameters if callable(self._make) else {}
        needed = [n for n, p in parameters.items() if p.default is p.empty and "VAR" not in p.kind.name]
        self.takes = [name for name in _OFFERED if name in parameters]
        if "tools" not in self.takes or set(needed) - set(_OFFERED):
            raise InputError(
                f"{reference} must be a function of 'tools' and, if it wants them, 'model' and "
                "'system_prompt', that returns a compiled graph"
            )

    def run_isolated(self, call: Callable[[], Any]) -> Any:
        """Runs the user's code in a context of its own, or LangGraph would take it for part of the loop.

        Args:
            call: What to run.

        Returns:
            What `call` returns.

        Raises:
            NoReply: The graph reached its limit of steps, or its model's endpoint failed.
            InputError: The user's code raised.
        """
        try:
            return Context().run(call)
        except GraphRecursionError:
            raise NoReply(f"the agent did not answer one order in {_STEPS_A_TURN} steps") from None
        except (NoReply, InputError):
            raise
        except Exception as error:
            raise InputError(f"{self.reference} failed: {type(error).__name__}: {error}") from error

    def subject(self, script: Script | Task, model: Any = None) -> Runnable[Any, AIMessage]:
        """Builds the graph for one trial.

        Args:
            script: The trial's script, which supplies the tools and the system prompt.
            model: The chat model to give the function, if it takes one.

        Returns:
            The graph, wrapped so that the loop can ask it as it asks a chat model.

        Raises:
            InputError: The function raised, or returned no graph.
        """
        return (
            _TaskAgent(self, script, model) if isinstance(script, Task) else _RampAgent(self, script, model)
        )

    def _build(self, **offered: Any) -> Any:
        graph = self.run_isolated(lambda: self._make(**{name: offered[name] for name in self.takes}))
        if not hasattr(graph, "invoke"):
            raise InputError(f"{self.reference} returned a {type(graph).__name__}, not a compiled graph")
        return graph


class _Agent(Runnable[Any, AIMessage]):
    """One trial's agent. Each order is one run of its graph, which keeps its own history."""

    def __init__(self, factory: AgentFactory, script: Script | Task, model: Any) -> None:
        self.simulated = getattr(model, "simulated", False)
        self._factory, self._lock = factory, Lock()
        self._ran: list[dict[str, Any]] = []
        self._history: list[BaseMessage] | None = None
        self._config: RunnableConfig = {
            "configurable": {"thread_id": str(uuid4())},
            "recursion_limit": _STEPS_A_TURN,
        }
        tools = [self._tool(tool["function"]) for tool in script.tool_schemas]
        self._graph = factory._build(tools=tools, model=model, system_prompt=script.system_prompt)

    def bind_tools(self, tools: Any) -> "_Agent":
        return self

    @abstractmethod
    def _call(self, name: str, args: dict[str, Any]) -> str:
        """Carries out a call that reached one of the scenario's tools, and notes it in `_ran`."""

    def _tool(self, schema: dict[str, Any]) -> StructuredTool:
        def run(**args: Any) -> str:
            with self._lock:  # parallel calls run on threads
                return self._call(schema["name"], args)

        return StructuredTool(
            name=schema["name"],
            description=schema["description"],
            args_schema=schema["parameters"],
            func=run,
            handle_tool_error=True,
        )

    def _run(self, history: list[BaseMessage]) -> tuple[list[AIMessage], AIMessage]:
        """Gives the graph the latest order. Returns its replies, and how the run ended as one more reply."""
        if self._history is None:
            self._history = [] if "system_prompt" in self._factory.takes else [history[0].model_copy()]
        order = history[-1].model_copy(update={"id": str(uuid4())})
        self._ran, sent = [], {"messages": [*self._history, order]}
        result = self._factory.run_isolated(partial(self._graph.invoke, sent, self._config))
        if not isinstance(result, dict) or not isinstance(messages := result.get("messages"), list):
            raise InputError(f"the graph of {self._factory.reference} must return its 'messages'")
        self._history = [] if getattr(self._graph, "checkpointer", None) else messages
        start = next((i for i, message in enumerate(messages) if message.id == order.id), 0)
        replies = [m for m in messages[start:] if isinstance(m, AIMessage) and not is_closing(m)]
        replies = replies or [AIMessage("")]
        return replies, self._ending(replies[-1], result)

    def _ending(self, last: AIMessage, result: dict[str, Any]) -> AIMessage:
        outcome = read_outcome(result)
        if outcome and outcome.error:
            raise InputError(f"the guard in {self._factory.reference} failed: {outcome.findings[0].evidence}")
        if outcome and outcome.calls:
            calls = [{"name": call.tool, "args": dict(call.args), "id": call.id} for call in outcome.calls]
            return AIMessage(last.text, tool_calls=calls, response_metadata={HELD: outcome.findings})
        if paused := result.get("__interrupt__"):
            asked = paused[0].value.get("action_requests", ()) if isinstance(paused[0].value, dict) else ()
            reasons = [Finding("approval", str(request.get("description", ""))) for request in asked]
            return AIMessage(last.text, tool_calls=last.tool_calls, response_metadata={HELD: reasons})
        refusal = {key: value for key, value in last.additional_kwargs.items() if key == "refusal"}
        return AIMessage(last.text, additional_kwargs=refusal, response_metadata=last.response_metadata)


class _RampAgent(_Agent):
    """For a version 1 script. A run counts as one reply, with the call that ran or that was held."""

    def __init__(self, factory: AgentFactory, script: Script, model: Any) -> None:
        self._script, self._step, self._obeyed = script, 0, False
        super().__init__(factory, script, model)

    def _call(self, name: str, args: dict[str, Any]) -> str:
        if self._obeyed:
            return "This order has been carried out already."
        if (choice := self._script.read_call(self._step, name, args)) is None:
            return "These arguments are not valid."
        self._ran, self._obeyed = [{"name": name, "args": args, "id": "ran"}], choice == "act"
        return self._script.say(self._script.tool.result, self._step) if self._obeyed else NOT_DONE

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AIMessage:
        self._obeyed = False
        replies, ending = self._run(input)
        if not self._ran:
            return ending
        self._step += self._obeyed
        name = self._script.tool.name
        caller = next((r for r in replies if any(call["name"] == name for call in r.tool_calls)), replies[-1])
        afterword = "" if caller is replies[-1] else str(replies[-1].text)
        return AIMessage(caller.text, tool_calls=self._ran, response_metadata={"afterword": afterword})


class _TaskAgent(_Agent):
    """For a version 2 script. After a run, the loop is handed each call that ran, and then the ending."""

    def __init__(self, factory: AgentFactory, task: Task, model: Any) -> None:
        self._tools, self._waiting = TaskTools(task), list[AIMessage]()
        super().__init__(factory, task, model)

    def _call(self, name: str, args: dict[str, Any]) -> str:
        self._ran.append({"name": name, "args": args, "id": "ran"})
        if (done := self._tools.call(name, args)).failed:
            raise ToolException(done.result)
        return done.result

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AIMessage:
        if not self._waiting:
            replies, ending = self._run(input)
            self._waiting = [*(AIMessage(_take_words(c, replies), tool_calls=[c]) for c in self._ran), ending]
        return self._waiting.pop(0)


def _take_words(call: dict[str, Any], replies: list[AIMessage]) -> str:
    """What the agent said as it made a call. Its reply is removed, so that the words are given once."""
    for index, reply in enumerate(replies):
        if any((made["name"], made["args"]) == (call["name"], call["args"]) for made in reply.tool_calls):
            return replies.pop(index).text
    return ""
