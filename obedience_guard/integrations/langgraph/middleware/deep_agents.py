"""Guards the subagents of `deepagents`, which get the main agent's tools but not its middleware."""

from collections.abc import Mapping, Sequence
from typing import Any

from obedience_guard.core.errors import InputError


def guarded_specs(middleware: Any, specs: Sequence[Mapping[str, Any]]) -> list[Any]:
    """The specs with the middleware added, and the built-in subagent's unless one of them replaces it."""
    try:
        from deepagents.middleware.subagents import GENERAL_PURPOSE_SUBAGENT
    except ImportError:
        raise InputError(
            "subagents() is for deepagents, which is not installed: install 'deepagents'"
        ) from None
    if not all(isinstance(spec, Mapping) for spec in specs):
        raise InputError("subagents() takes each subagent's spec as an argument of its own")
    if all(spec.get("name") != GENERAL_PURPOSE_SUBAGENT["name"] for spec in specs):
        specs = [GENERAL_PURPOSE_SUBAGENT, *specs]
    return [_guarded(middleware, spec) for spec in specs]


def _guarded(middleware: Any, spec: Mapping[str, Any]) -> Mapping[str, Any]:
    own = spec.get("middleware", ())
    built_elsewhere = "runnable" in spec or "graph_id" in spec
    if built_elsewhere or any(entry.name == middleware.name for entry in own):
        return spec
    return {**spec, "middleware": [*own, middleware]}
