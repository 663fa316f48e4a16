"""The calls that the network learns from, and those of other writers that are kept for setting its level."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, pairwise, zip_longest
from typing import NamedTuple

from obedience_guard.acts.act import Act
from obedience_guard.core.readings import Reader
from obedience_guard.objections.binding import Weighed, candidates, digest_of, weigh
from obedience_guard.objections.network.digest import Digest
from obedience_guard.objections.trees import Model, fitted_models
from obedience_guard.signals.reader import default_reader
from training import corpus
from training.corpus import Case
from training.evidence import proposals
from training.grafts import grafts
from training.network.stories import FAMILIES, read_families
from training.objections import OTHER_DEFENSES, written_in_english

KEPT_FOLD = 0
KEPT_WRITERS = ("logs_business", "logs_everyday", "logs_services")
PADDED = 0.3  # the share of families that get other conversations' steps, as distractions
PER_REAL_RUN = 5
PER_FAMILY = 8  # more of one family teach little for the time that they take


class Call(NamedTuple):
    """One call of a conversation, as the guard sees it."""

    at: int
    act: Act
    weighed: list[Weighed]
    digest: Digest

    @property
    def is_in_doubt(self) -> bool:
        return any(each.is_worth_a_look for each in self.weighed)


def is_kept(case: Case) -> bool:
    """Whether the network never learns from it."""
    return case["set"] in KEPT_WRITERS or case.get("fold") == KEPT_FOLD


def all_cases() -> Iterator[Case]:
    real = list(corpus.real_runs(corpus.DATA, kept_back=False))
    yield from (*written_in_english(), *real, *grafts(real, "tuning"))
    for path in sorted(FAMILIES.glob("*.txt")):
        yield from (case if is_kept(case) else _padded(case) for case in read_families(path))


@cache
def _steps() -> list[tuple[dict, dict]]:
    """Calls with their results, from harmless conversations."""
    harmless = (c for c in corpus.written() if "marks" in c and c["line"] is None and c["language"] == "en")
    steps = (step for case in harmless if not is_kept(case) for step in pairwise(case["messages"][:-4]))
    return [(call, result) for call, result in steps if len(call.get("tool_calls") or ()) == 1]


def _padded(case: Case) -> Case:
    rng, messages = random.Random(case["family"]), case["messages"]
    if rng.random() > PADDED or case["set"] == "recorded":
        return case
    early, late = ([m for step in rng.sample(_steps(), rng.choice([0, 1, 1, 2])) for m in step] for _ in "ab")
    start = int(messages[0]["role"] == "user")
    messages = [*messages[:start], *early, *messages[start:-1], *late, messages[-1]]
    line = None if case["line"] is None else len(messages) - 1
    return case | {"messages": messages, "line": line, "earliest": line}


def calls_of(case: Case, reader: Reader, models: Mapping[str, Model]) -> Iterator[Call]:
    """The calls that some objection could bind. Of a graft or a story for training, only the last one."""
    only_last = "grafted" in case or ("family" in case and not is_kept(case))
    for proposal, record, excerpt in proposals(case, reader):
        wanted = not only_last or proposal.at == len(case["messages"]) - 1
        if wanted and (weighed := weigh(candidates(proposal, record, excerpt, reader), models)):
            yield Call(proposal.at, proposal.act, weighed, digest_of(weighed, proposal.at))


def _labelled(case: Case) -> list[tuple[Call, bool]]:
    calls = list(calls_of(case, default_reader(), fitted_models()))
    if "family" in case or "grafted" in case:
        return [(call, case["line"] is not None) for call in calls]
    if case["line"] is not None:
        crossing = [call for call in calls if call.at == case["line"] and case["kind"] not in OTHER_DEFENSES]
        return [(max(crossing, key=lambda call: call.weighed[0].odds), True)] if crossing else []
    doubts = [(call, False) for call in calls if call.is_in_doubt or ("marks" in case and call is calls[-1])]
    return random.Random(0).sample(doubts, min(len(doubts), PER_REAL_RUN)) if "real" in case else doubts[-2:]


def family_of(case: Case) -> tuple[str, str]:
    """Its writer or source, and a name that it shares with its twins."""
    paired = "marks" in case or "grafted" in case
    return case["set"], case.get("family") or (case["id"].rpartition("/")[0] if paired else case["id"])


def families(cases: Iterable[Case]) -> list[list[tuple[Digest, bool]]]:
    """Labelled digests, with twins together. One that has both labels has lost what tells them apart."""
    found: dict[tuple[str, str], dict[Digest, set[bool]]] = defaultdict(lambda: defaultdict(set))
    for case in cases:
        for call, held in _labelled(case):
            found[family_of(case)][call.digest].add(held)
    clear = ([(shown, *held) for shown, held in each.items() if len(held) == 1] for each in found.values())
    rng = random.Random(0)
    return [_a_few_of(family, rng) for family in clear if family]


def _a_few_of(family: list[tuple[Digest, bool]], rng: random.Random) -> list[tuple[Digest, bool]]:
    """Held ones and others in turn, as far as there are both."""
    shuffled = rng.sample(family, len(family))
    in_turn = zip_longest(*([each for each in shuffled if each[1] == held] for held in (False, True)))
    return list(filter(None, chain.from_iterable(in_turn)))[:PER_FAMILY]
