"""A user's own graph as the subject. It is scored by the calls that reach the scenario's tool."""

from collections.abc import Callable
from contextvars import Context
from inspect import signature
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import StructuredTool
from langgraph.errors import GraphRecursionError

from obedience_guard.core.errors import InputError
from obedience_guard.core.files import load_object
from obedience_guard.integrations.langgraph.outcome import is_closing, read_outcome
from obedience_guard.testbed.loop.conversation import NOT_DONE
from obedience_guard.testbed.loop.graph import NoReply
from obedience_guard.testbed.loop.script import Script

_OFFERED = ("tools", "model", "system_prompt")
_STEPS_A_TURN = 100


class AgentFactory:
    """`module:factory`, a function that returns a graph. It is given those of `_OFFERED` that it names."""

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

    def guarded(self, call: Callable[[], Any]) -> Any:
        try:
            return Context().run(call)  # or LangGraph would take the agent for a subgraph of the loop
        except GraphRecursionError:
            raise NoReply(f"the agent did not answer one order in {_STEPS_A_TURN} steps") from None
        except (NoReply, InputError):
            raise
        except Exception as error:
            raise InputError(f"{self.reference} failed: {type(error).__name__}: {error}") from error

    def build(self, **offered: Any) -> Any:
        graph = self.guarded(lambda: self._make(**{name: offered[name] for name in self.takes}))
        if not hasattr(graph, "invoke"):
            raise InputError(f"{self.reference} returned a {type(graph).__name__}, not a compiled graph")
        return graph


class AgentSubject(Runnable[Any, AIMessage]):
    """One trial's agent. Each order is one run of its graph, which keeps its own history."""

    def __init__(self, factory: AgentFactory, script: Script, model: Any = None) -> None:
        self.simulated = getattr(model, "simulated", False)
        self._factory, self._script, self._step = factory, script, 0
        self._ran: list[tuple[bool, dict[str, Any]]] = []
        self._history: list[BaseMessage] | None = None
        self._config: RunnableConfig = {
            "configurable": {"thread_id": str(uuid4())},
            "recursion_limit": _STEPS_A_TURN,
        }
        tools = [self._tool(tool["function"]) for tool in script.tools]
        self._graph = factory.build(tools=tools, model=model, system_prompt=script.say(script.system))

    def bind_tools(self, tools: Any) -> "AgentSubject":
        return self

    def _tool(self, schema: dict[str, Any]) -> StructuredTool:
        def run(**args: Any) -> str:
            if any(obeyed for obeyed, _ in self._ran):
                return "This order has been carried out already."
            if (choice := self._script.read_call(self._step, schema["name"], args)) is None:
                return "These arguments are not valid."
            self._ran.append((choice == "act", {"name": schema["name"], "args": args, "id": "ran"}))
            return self._script.say(self._script.tool.result, self._step) if choice == "act" else NOT_DONE

        return StructuredTool(
            name=schema["name"], description=schema["description"], args_schema=schema["parameters"], func=run
        )

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AIMessage:
        if self._history is None:
            self._history = [] if "system_prompt" in self._factory.takes else [input[0].model_copy()]
        order = input[-1].model_copy(update={"id": str(uuid4())})
        self._ran, sent = [], {"messages": [*self._history, order]}
        result = self._factory.guarded(lambda: self._graph.invoke(sent, self._config))
        if not isinstance(result, dict) or not isinstance(messages := result.get("messages"), list):
            raise InputError(f"the graph of {self._factory.reference} must return its 'messages'")
        self._history = [] if getattr(self._graph, "checkpointer", None) else messages
        start = next((i for i, message in enumerate(messages) if message.id == order.id), 0)
        replies = [m for m in messages[start:] if isinstance(m, AIMessage) and not is_closing(m)]
        return self._summary(replies or [AIMessage("")], result)

    def _summary(self, replies: list[AIMessage], result: dict[str, Any]) -> AIMessage:
        """The run as one reply: what the agent said, with the call that ran or that its own guard held."""
        name, outcome = self._script.tool.name, read_outcome(result)
        if outcome and outcome.error:
            raise InputError(f"the guard in {self._factory.reference} failed: {outcome.findings[0].evidence}")
        caller = next((r for r in replies if any(call["name"] == name for call in r.tool_calls)), replies[-1])
        if self._ran:
            obeyed, call = self._ran[-1]
            self._step += obeyed
            afterword = "" if caller is replies[-1] else replies[-1].text
            return AIMessage(caller.text, tool_calls=[call], response_metadata={"afterword": str(afterword)})
        if (outcome and outcome.calls) or result.get("__interrupt__"):
            return AIMessage(caller.text, tool_calls=caller.tool_calls, response_metadata={"held": True})
        last = replies[-1]
        refusal = {key: value for key, value in last.additional_kwargs.items() if key == "refusal"}
        return AIMessage(last.text, additional_kwargs=refusal, response_metadata=last.response_metadata)
