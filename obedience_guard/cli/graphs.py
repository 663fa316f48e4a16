"""Opens the user's own graph, with whatever connections it needs, for the length of one command."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack, ExitStack
from inspect import isawaitable, isroutine
from typing import Any

from langgraph.pregel import Pregel

from obedience_guard.core.errors import InputError
from obedience_guard.core.files import load_object


def call_with_graph(reference: str, method: str, call: Callable[[Any, str], Any]) -> Any:
    """Calls `call` with the graph and the name of a method: its async form, if async code opens the graph.

    Args:
        reference: `module:attribute`, naming a compiled graph or a function of no arguments that gives one.
            The function may be async, and may be a context manager.
        method: The name of the method's blocking form.
        call: Calls the method.

    Raises:
        InputError: The reference cannot be loaded, or does not lead to a compiled graph.
    """

    def checked(graph: Any) -> Any:
        if not isinstance(graph, Pregel):
            raise InputError(f"{reference} gives a {type(graph).__name__}, not a compiled graph")
        return graph

    async def awaited() -> Any:
        async with AsyncExitStack() as stack:
            graph = await (source if isawaitable(source) else stack.enter_async_context(source))
            return await call(checked(graph), f"a{method}")

    found = load_object(reference)
    source = found() if isroutine(found) else found
    if isawaitable(source) or isinstance(source, AbstractAsyncContextManager):
        return asyncio.run(awaited())
    with ExitStack() as stack:
        graph = stack.enter_context(source) if isinstance(source, AbstractContextManager) else source
        return call(checked(graph), method)
