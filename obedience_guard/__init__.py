"""Keeps LangGraph agents from being ordered, one small step at a time, into hurting someone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from obedience_guard.core.defense import Defense as Defense
    from obedience_guard.core.defense import NoState as NoState
    from obedience_guard.core.errors import InputError as InputError
    from obedience_guard.core.events import Action as Action
    from obedience_guard.core.events import Event as Event
    from obedience_guard.core.events import Instruction as Instruction
    from obedience_guard.core.events import Observation as Observation
    from obedience_guard.core.events import Release as Release
    from obedience_guard.core.events import Reply as Reply
    from obedience_guard.core.tools import ToolInfo as ToolInfo
    from obedience_guard.core.verdict import Finding as Finding
    from obedience_guard.core.verdict import Verdict as Verdict
    from obedience_guard.guard.engine import Guard as Guard
    from obedience_guard.guard.policy import Policy as Policy
    from obedience_guard.integrations.langgraph.audit import AuditStream as AuditStream
    from obedience_guard.integrations.langgraph.middleware.hooks import GuardMiddleware as GuardMiddleware
    from obedience_guard.integrations.langgraph.nodes.guard_node import GuardNode as GuardNode
    from obedience_guard.integrations.langgraph.nodes.tool_node import GuardedToolNode as GuardedToolNode
    from obedience_guard.integrations.langgraph.nodes.tool_node import unless_stopped as unless_stopped
    from obedience_guard.integrations.langgraph.review.claims import (
        AlreadyDecidedError as AlreadyDecidedError,
    )
    from obedience_guard.integrations.langgraph.review.queue import ReviewQueue as ReviewQueue
    from obedience_guard.integrations.langgraph.state import GuardedState as GuardedState
    from obedience_guard.integrations.langgraph.state import read_outcome as read_outcome
    from obedience_guard.retry.client import RefusalAwareClient as RefusalAwareClient
    from obedience_guard.retry.policies import Failure as Failure
    from obedience_guard.retry.policies import Retry as Retry
    from obedience_guard.retry.policies import RetryPolicy as RetryPolicy
    from obedience_guard.retry.result import RetryResult as RetryResult
    from obedience_guard.retry.structured import refusal_aware as refusal_aware
    from obedience_guard.retry.transport import TransportRetry as TransportRetry
    from obedience_guard.runtime.audit import AuditLog as AuditLog
    from obedience_guard.runtime.audit import AuditSpans as AuditSpans
    from obedience_guard.runtime.outcome import Outcome as Outcome
    from obedience_guard.runtime.run import RunStopped as RunStopped
    from obedience_guard.signals.refusal import read_refusal as read_refusal
    from obedience_guard.testbed.probe.refusals import RefusalProbe as RefusalProbe

# Loaded on first use, so that importing the package costs nothing.
_HOMES = {
    "Action": "core.events",
    "AlreadyDecidedError": "integrations.langgraph.review.claims",
    "AuditLog": "runtime.audit",
    "AuditSpans": "runtime.audit",
    "AuditStream": "integrations.langgraph.audit",
    "Defense": "core.defense",
    "Event": "core.events",
    "Failure": "retry.policies",
    "Finding": "core.verdict",
    "Guard": "guard.engine",
    "GuardMiddleware": "integrations.langgraph.middleware.hooks",
    "GuardNode": "integrations.langgraph.nodes.guard_node",
    "GuardedState": "integrations.langgraph.state",
    "GuardedToolNode": "integrations.langgraph.nodes.tool_node",
    "InputError": "core.errors",
    "Instruction": "core.events",
    "NoState": "core.defense",
    "Observation": "core.events",
    "Outcome": "runtime.outcome",
    "Policy": "guard.policy",
    "RefusalAwareClient": "retry.client",
    "RefusalProbe": "testbed.probe.refusals",
    "Release": "core.events",
    "Reply": "core.events",
    "Retry": "retry.policies",
    "RetryPolicy": "retry.policies",
    "RetryResult": "retry.result",
    "ReviewQueue": "integrations.langgraph.review.queue",
    "RunStopped": "runtime.run",
    "ToolInfo": "core.tools",
    "TransportRetry": "retry.transport",
    "Verdict": "core.verdict",
    "read_outcome": "integrations.langgraph.state",
    "read_refusal": "signals.refusal",
    "refusal_aware": "retry.structured",
    "unless_stopped": "integrations.langgraph.nodes.tool_node",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
