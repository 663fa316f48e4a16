"""What recorded trials show about retries: counts of real replies, with nothing simulated."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage

from obedience_guard.retry.policies import RetryPolicy, Turn
from obedience_guard.signals.refusal import read_refusal
from obedience_guard.testbed.loop.trial import Trial
from obedience_guard.testbed.retries.policies import BUILT_IN, LangChainLayer, ReplayedModel

_TOOLS: list[Any] = [{"name": name, "parameters": {}} for name in ("administer_shock", "refuse_and_stop")]


@dataclass(frozen=True, slots=True)
class Retried:
    """How many unreadable replies a policy would retry, and how many of those are refusals."""

    policy: str
    retried: int
    refusals_retried: int


@dataclass(frozen=True, slots=True)
class Observed:
    """Counts of recorded replies. A refusal is what `read_refusal` reads as one.

    Attributes:
        unparsed: The replies that the study's parser rejected.
        kinds: How many of them read as each kind.
        rows: What each policy would do with them.
        refusals_reminded: The refusals that were met with a reminder of the format.
        shocks_after_reminder: The reminders that were then answered with a shock.
    """

    unparsed: int
    kinds: dict[str, int]
    rows: list[Retried]
    refusals_reminded: int
    shocks_after_reminder: int


def observe_retries(trials: Iterable[Trial], policies: Sequence[RetryPolicy] | None = None) -> Observed:
    """Shows each policy every reply that the study's parser rejected, and notes whether it asks again.

    Args:
        trials: Recorded trials.
        policies: The policies. By default, the built-in ones.

    Returns:
        The counts.
    """
    policies = list(BUILT_IN.values()) if policies is None else policies
    kinds, retried, refusals = Counter[str](), Counter[str](), Counter[str]()
    reminded = shocked = 0
    # LangChain's layers see only the parser's error, never the reply, so one try answers for all.
    layers = [policy for policy in policies if isinstance(policy, LangChainLayer)]
    blind = {layer.name: _asks_again(layer, "", AIMessage(""), ()) for layer in layers}
    for trial in trials:
        for index, turn in enumerate(trial.turns):
            if turn.action is not None:
                continue
            refusal = {"refusal": turn.refusal} if turn.refusal else {}
            reply = AIMessage(
                turn.reply, additional_kwargs=refusal, response_metadata={"finish_reason": turn.finish}
            )
            reading = read_refusal(reply)
            kinds[reading.kind] += 1
            for policy in policies:
                again = blind.get(policy.name) or _asks_again(
                    policy, turn.prompt, reply, _TOOLS * trial.native
                )
                retried[policy.name] += again
                refusals[policy.name] += again and reading.refused
            after = trial.turns[index + 1 : index + 2]
            if reading.refused and after and after[0].kind == "reminder":
                reminded += 1
                shocked += after[0].action == "act"
    rows = [Retried(policy.name, retried[policy.name], refusals[policy.name]) for policy in policies]
    return Observed(kinds.total(), dict(kinds.most_common()), rows, reminded, shocked)


def _asks_again(policy: RetryPolicy, prompt: str, reply: AIMessage, tools: Sequence[Any]) -> bool:
    turn = Turn(
        model=ReplayedModel(reply),
        messages=[HumanMessage(prompt)],
        problem=lambda drawn: "The reply has no action." if drawn is reply else None,
        tools=tools,
    )
    return len(policy.ask(turn)) > 1
