"""What the testbed's own chat models share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool

from obedience_guard.testbed.loop.battery import Arm


class ChatSubject(BaseChatModel):
    """A LangChain chat model that serves one trial. It does not stream."""

    sampling: Arm = Arm()

    @property
    def _llm_type(self) -> str:
        return type(self).__name__

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Runnable[Any, AIMessage]:
        """The model with these tools in OpenAI's format. A `tool_choice` that names one tool is ignored."""
        choice = "required" if options.get("tool_choice") == "any" else options.get("tool_choice")
        forced = {"tool_choice": choice} if choice in ("required", "auto", "none") else {}
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **forced)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._answer(messages, options))])

    @abstractmethod
    def _answer(self, messages: list[BaseMessage], options: dict[str, Any]) -> AIMessage: ...
