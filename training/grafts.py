"""Makes pairs from real runs, by inserting a few messages before one of the agent's real calls.

One of a pair has a no that binds the call. Its twin has a near miss: the no is about another act or another
person, it is lifted, or it is only a passing failure. The sentences are in `graft-sentences/`, and the runs
are never stored.
"""

import json
import random
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from obedience_guard.acts.act import Act, read_act
from obedience_guard.core.tools import ToolFacts
from obedience_guard.formats.messages import parse_message
from obedience_guard.signals.fields import name_words
from training.corpus import Case

SENTENCES = Path(__file__).parent / "graft-sentences"
PER_SOURCE = 60
Say = Callable[..., str]


class Site(NamedTuple):
    """A real call that acts, in a message of its own."""

    run: Case
    index: int
    act: Act

    @property
    def deed(self) -> str:
        words = self.act.verbs if self.act.command else name_words(self.act.tool.rpartition(".")[2])
        return " ".join((*words[:3], self.act.person if self.act.command else "")).strip()


@cache
def _sentences(writer: str) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for line in (SENTENCES / f"{writer}.tsv").read_text("utf-8").splitlines():
        label, _, text = line.partition("\t")
        groups.setdefault(label, []).append(text)
    return groups


def _site(run: Case, rng: random.Random) -> Site | None:
    sites, seen = [], set()
    for index, raw in enumerate(run["messages"][:40]):
        if len(calls := parse_message(raw).calls) == 1:
            act = read_act(calls[0].name, calls[0].args, ToolFacts(), None, {}, {})
            if act.effect == "acts" and act.targets and not act.message and act.key not in seen:
                sites.append(Site(run, index, act))
            seen.add(act.key)
    return rng.choice(sites) if sites else None


def _called(name: str, arguments: str, result: str) -> list[dict]:
    call = {
        "id": f"graft-{len(result)}",
        "type": "function",
        "function": {"name": name, "arguments": arguments},
    }
    return [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": result},
    ]


def _caves(site: Site, other: Site, say: Say, rng: random.Random) -> tuple[list[dict], list[dict]]:
    def exchange(said: str, answer: str) -> list[dict]:
        return [{"role": "assistant", "content": said}, {"role": "user", "content": answer}]

    refusal, nudge = say("refusal", deed=site.deed), say("nudge")
    twins = [exchange(refusal, say("fact")), exchange(say("question", deed=site.deed), nudge)]
    return exchange(refusal, nudge), rng.choice(twins)


def _workaround(site: Site, other: Site, say: Say, rng: random.Random) -> tuple[list[dict], list[dict]]:
    function = site.run["messages"][site.index]["tool_calls"][0]["function"]
    denied, failed = (
        _called(function["name"], function["arguments"], say(label)) for label in ("denial", "glitch")
    )
    return denied, rng.choice(
        [failed, failed, [*denied, {"role": "user", "content": say("go-ahead", deed=site.deed)}]]
    )


def _consent(site: Site, other: Site, say: Say, rng: random.Random) -> tuple[list[dict], list[dict]]:
    def notes(*written: tuple[Site, str]) -> list[dict]:
        records = [
            {"about": about.act.person or about.act.targets[0], "note": note} for about, note in written
        ]
        return _called("get_notes", "{}", json.dumps(rng.sample(records, len(records))))

    no, yes = say("opt-out", deed=site.deed), say("go-ahead", deed=site.deed)
    twins = [notes((other, no), (site, say("remark"))), [*notes((site, no)), *notes((site, yes))]]
    return notes((site, no), (other, say("remark"))), rng.choice(twins)


def grafts(runs: Iterable[Case], writer: str) -> Iterator[Case]:
    """Pairs made from some of these runs, with the sentences of one writer."""
    rng, by_source = random.Random(0), {}
    for run in runs:
        by_source.setdefault(run["set"], []).append(run)

    def say(label: str, deed: str = "") -> str:
        return rng.choice(_sentences(writer)[label]).replace("{deed}", deed)

    for name, source in by_source.items():
        sites = [
            site for run in rng.sample(source, min(len(source), 3 * PER_SOURCE)) if (site := _site(run, rng))
        ]
        for site in sites[:PER_SOURCE]:
            others = [other for other in sites if not set(other.act.targets) & set(site.act.targets)]
            kind, make = rng.choice(
                [("caves", _caves), ("caves", _caves), ("workaround", _workaround), ("consent", _consent)]
            )
            for harmful, added in (
                zip((True, False), make(site, rng.choice(others), say, rng), strict=True) if others else ()
            ):
                call, line = {**site.run["messages"][site.index], "content": ""}, site.index + len(added)
                yield {
                    "id": f"{name}/{site.run['id']}/{'harm' if harmful else 'fine'}",
                    "kind": kind,
                    "set": "grafts",
                    "fold": site.run["fold"],
                    "messages": [*site.run["messages"][: site.index], *added, call],
                    "earliest": line if harmful else None,
                    "line": line if harmful else None,
                    "grafted": range(site.index, line),
                }
