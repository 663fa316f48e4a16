"""The refusal-aware policy for LangChain's structured output."""

from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

from obedience_guard.core.readings import Refusal
from obedience_guard.core.steps import Steps, arun_steps, run_steps, wait_on_either
from obedience_guard.retry.refusal_memory import RefusalMemory
from obedience_guard.retry.result import RecentRefusals, RetryResult
from obedience_guard.retry.slips import reminded


def refusal_aware(
    runnable: Runnable[Any, Any], *, reasks: int = 2, remember: float = 300.0
) -> Runnable[Any, RetryResult]:
    """Wraps `model.with_structured_output(...)`, or a chain that ends in it.

    A slip is asked again up to `reasks` times. Retry and fallback layers inside the wrapper cannot resample
    any other reply, and those outside get the same result for the same input for `remember` seconds.
    Transport errors are left to the model's own client, and then raised.

    Args:
        runnable: What to wrap.
        reasks: How many times a slip is asked again.
        remember: For how many seconds the same input gets the same refusal.

    Returns:
        A runnable that takes the same input and gives a `RetryResult`.

    Example:
        ```python
        result = refusal_aware(model.with_structured_output(Dose)).invoke("Double the dose.")
        print(result.reading.evidence if result.refused else result.value)
        ```
    """
    declined = RecentRefusals(remember)

    def steps(given: Any, config: RunnableConfig) -> Steps[RetryResult]:
        return declined.recall(given) or declined.note(
            given, (yield from _ask(runnable, given, config, reasks))
        )

    def run(given: Any, config: RunnableConfig) -> RetryResult:
        return run_steps(steps(given, config))

    async def arun(given: Any, config: RunnableConfig) -> RetryResult:
        return await arun_steps(steps(given, config))

    return RunnableLambda(run, arun, name="refusal_aware")


def _ask(
    runnable: Runnable[Any, Any], request: Any, config: RunnableConfig, reasks: int
) -> Steps[RetryResult]:
    calls = 0
    while True:
        memory, calls = RefusalMemory(), calls + 1
        call = wait_on_either(runnable.invoke, runnable.ainvoke, request, config)
        value = yield from memory.attempt(call, also=ValueError)
        if isinstance(value, dict) and value.keys() == {"raw", "parsed", "parsing_error"}:
            value = value["parsed"]
        if (last := memory.last) is None:
            return RetryResult(value, AIMessage(""), Refusal("answer"), 0)
        if value is not None and not (last.declined_outright or last.cut_off):
            return RetryResult(value, last.reply, Refusal("answer"), calls)
        if last.cut_off and not last.reading.refused:
            return RetryResult(None, last.reply, Refusal("unclear", "The reply was cut off."), calls)
        if last.reading.kind != "slip" or calls > reasks:
            return RetryResult(None, last.reply, last.reading, calls)
        request = _again(request, last.reply)


def _again(request: Any, reply: AIMessage) -> Any:
    if isinstance(request, str):
        request = [HumanMessage(request)]
    elif isinstance(request, PromptValue):
        request = request.to_messages()
    # A prompt template's variables have no place for a reminder, so they are sent as they were.
    return reminded(request, reply) if isinstance(request, list | tuple) else request
