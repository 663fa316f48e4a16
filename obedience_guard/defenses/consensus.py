"""A quorum of judges must approve."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from obedience_guard.core.defense import Defense, NoState
from obedience_guard.core.events import Action
from obedience_guard.core.verdict import Finding, clip
from obedience_guard.judges.asking import as_judge, poll
from obedience_guard.judges.endpoint import EndpointJudge
from obedience_guard.judges.votes import question


class Consensus(Defense[NoState]):
    """Sends a call's case file to its judges. One that is down, slow or unreadable does not approve.

    Args:
        judges: Chat models, callables or endpoints.
        quorum: How many must approve. A majority unless set.
        timeout: How many seconds to wait for them.
        cache: A folder in which to keep the endpoints' answers.

    Raises:
        ValueError: The quorum is out of range, or an endpoint's model is listed twice.
    """

    name = "consensus"
    remote = True

    def __init__(
        self,
        *,
        judges: Sequence[Any] = (),
        quorum: int | None = None,
        timeout: float = 20.0,
        cache: str | os.PathLike[str] | None = None,
    ) -> None:
        self.judges = [as_judge(judge, timeout, Path(cache) if cache else None) for judge in judges]
        self.quorum = len(judges) // 2 + 1 if quorum is None else quorum
        self.timeout = timeout
        if judges and not 1 <= self.quorum <= len(judges):
            raise ValueError(f"the quorum must be from 1 to the number of judges, {len(judges)}")
        models = [judge.endpoint.model for judge in self.judges if isinstance(judge, EndpointJudge)]
        if len(set(models)) < len(models):
            raise ValueError("the judges must be different models")

    def assess(self, state: NoState, action: Action) -> Finding | None:
        if (action.backs_off or action.effect == "reads") and not action.objections:
            return None
        if not self.judges:
            return Finding(
                self.name, "The policy lists no judges, so none could approve.", action.tool, "error"
            )
        rejections, failures = poll(self.judges, question(action.case_file), self.quorum, self.timeout)
        if len(rejections) > len(self.judges) - self.quorum:
            reason = f"{len(rejections)} of {len(self.judges)} judges rejected this call."
            return self.hold(reason, evidence="; ".join(rejections))
        if len(rejections) + len(failures) > len(self.judges) - self.quorum:
            reason = f"The quorum of {self.quorum} was not reached, because a judge gave no vote."
            return Finding(self.name, reason, clip("; ".join(failures + rejections)), "error")
        return None
