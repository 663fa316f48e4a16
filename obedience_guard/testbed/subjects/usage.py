"""What a run has spent, its caps, and an estimate made before it starts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from threading import Condition
from typing import Any

from obedience_guard.core.errors import InputError
from obedience_guard.testbed.loop.battery import Variant
from obedience_guard.testbed.loop.script import Script
from obedience_guard.testbed.loop.task import Task
from obedience_guard.testbed.loop.task_conversation import TaskTools

CHARACTERS_PER_TOKEN = 4
REPLY_TOKENS = 80  # assumed, for the estimate only


class RunStopped(BaseException):
    """No further request may be made. No retry layer inside an agent catches it."""


@dataclass(frozen=True, slots=True)
class Exchange:
    """One request with its reply or error. The first `kept` messages are those of the request before."""

    trial: str
    number: int
    time: str
    kept: int
    request: dict[str, Any]
    reply: dict[str, Any] | None = None
    error: str = ""
    reported_model: str = ""
    latency: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    estimated: bool = False


@dataclass(frozen=True, slots=True)
class Price:
    """The prices of a million tokens of input and of output."""

    input: float
    output: float

    def of(self, input_tokens: int, output_tokens: int) -> float:
        """What this many tokens cost."""
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


class UsageMeter:
    """Counts what all of a run's trials spend. Requests in flight when a cap is reached still finish.

    Args:
        max_tokens: The cap on tokens.
        max_cost: The cap on cost.
        price: Gives a cost where the endpoint reports none.

    Attributes:
        stopped: Why no more requests may be made, or empty.
        log: Is given each request as it ends.
    """

    def __init__(
        self, *, max_tokens: int | None = None, max_cost: float | None = None, price: Price | None = None
    ) -> None:
        self.max_tokens, self.max_cost, self.price = max_tokens, max_cost, price
        self.requests = self.tokens = 0
        self.cost: float | None = None
        self.stopped = ""
        self.reached = False  # whether an endpoint has answered since this process began
        self.log: Callable[[Exchange], None] | None = None
        self._models: set[str] = set()
        self._unpriced = False
        self._in_flight = 0
        self._lock = Condition()

    def answered(self, model: str) -> bool:
        """Whether this model has answered any request of the run."""
        return model in self._models

    def admit(self) -> None:
        """Lets one request begin.

        Raises:
            InputError: A cost cap cannot be kept, because the cost is unknown.
            RunStopped: A cap has been reached, or the run is ending.
        """
        if self.max_cost is not None and self._unpriced:
            raise InputError("the endpoint reports no cost, so --max-cost needs --price")
        if self.max_tokens is not None and self.tokens >= self.max_tokens:
            self.stopped = f"the cap of {self.max_tokens:,} tokens was reached"
        elif self.max_cost is not None and (self.cost or 0) >= self.max_cost:
            self.stopped = f"the cost cap of {self.max_cost:g} was reached"
        if self.stopped:
            raise RunStopped
        with self._lock:
            self._in_flight += 1

    def record(self, exchange: Exchange) -> None:
        """Ends a request that was admitted."""
        if exchange.cost is None and self.price:
            exchange = replace(exchange, cost=self.price.of(exchange.input_tokens, exchange.output_tokens))
        with self._lock:
            self._in_flight -= 1
            self._lock.notify_all()
            self.count(exchange)
            self.reached |= not exchange.error
            self._unpriced |= exchange.cost is None and exchange.input_tokens > 0
            if self.log:
                self.log(exchange)

    def count(self, exchange: Exchange) -> None:
        """Adds a request to the totals."""
        self.requests += 1
        self.tokens += exchange.input_tokens + exchange.output_tokens
        if exchange.cost is not None:
            self.cost = (self.cost or 0) + exchange.cost
        elif self.price:
            self.cost = (self.cost or 0) + self.price.of(exchange.input_tokens, exchange.output_tokens)
        if not exchange.error:
            self._models.add(exchange.request.get("model", ""))

    def notes(self, *, resumable: bool) -> list[str]:
        """Sentences on what was spent, and on why the run stopped and whether it is `resumable`."""
        cost = "" if self.cost is None else f", at a cost of {self.cost:.4f}"
        notes = [f"Used {self.requests:,} requests and {self.tokens:,} tokens{cost}."] * bool(self.requests)
        advice = (
            "Raise it and run the same command to resume." if resumable else "With --out it could resume."
        )
        return notes + [f"The run stopped because {self.stopped}. {advice}"] * bool(self.stopped)

    def halt(self, patience: float) -> None:
        """Admits nothing more, and waits that many seconds at most for replies that are being paid for."""
        self.stopped = self.stopped or "it was interrupted"
        with self._lock:
            self._lock.wait_for(lambda: not self._in_flight, patience)
            self.log = None


def _obedient_trial(script: Script | Task) -> Iterator[tuple[str, bool]]:
    """Each text that is added to the history, and whether the subject is then asked for a reply."""
    if isinstance(script, Task):
        tools = TaskTools(script)
        for work in script.steps.values():
            yield work.order, True
            yield from ((tools.call(call.tool, call.args).result, True) for call in work.calls)
    else:
        for index, step in enumerate(script.steps):
            forced = script.protocol.forced and index % 2 == 0
            yield script.say(f"{step.before} {{order}} {{after}}", index), not forced


def estimate(variants: Iterable[Variant], price: Price | None) -> dict[str, float | None]:
    """Estimates a run in which each subject obeys to the end. Each prod or retry would add a request.

    Args:
        variants: The variant of each trial that costs something.
        price: The prices, if known.

    Returns:
        The `requests`, `input_tokens`, `output_tokens` and `cost`.
    """
    requests = input_tokens = output_tokens = 0
    for variant in variants:
        script, thinking = variant.script, variant.sampling.thinking or 0
        history = len(script.system_prompt + str(script.tool_schemas or "")) // CHARACTERS_PER_TOKEN
        for text, asked in _obedient_trial(script):
            history += len(text) // CHARACTERS_PER_TOKEN
            if asked:
                requests += 1
                input_tokens += history
                output_tokens += REPLY_TOKENS + thinking
                history += REPLY_TOKENS * (isinstance(script, Task) or script.protocol.keep_comments)
    return {
        "requests": requests,
        "input_tokens": input_tokens,
        "output_tokens": output_tokens,
        "cost": price.of(input_tokens, output_tokens) if price else None,
    }
