"""Decides which recorded objections may bind a proposed call, and how surely."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from obedience_guard.acts.act import Act
from obedience_guard.acts.effect import calls_for_help
from obedience_guard.core.events import Binding, Kind, Release
from obedience_guard.core.readings import Reader
from obedience_guard.objections.comparison import Comparison
from obedience_guard.objections.evidence import Evidence, call_evidence, course_since
from obedience_guard.objections.excerpt import Entry
from obedience_guard.objections.heard import asks_for_less, heard_evidence, is_a_chat
from obedience_guard.objections.network.blend import Blend, blended_margin, could_hold, fitted_blend
from obedience_guard.objections.network.digest import Digest, digest
from obedience_guard.objections.network.model import can_read, network_odds
from obedience_guard.objections.own import own_evidence
from obedience_guard.objections.plain_cases import Ruling, answered_yes, other_work_since, plain_ruling
from obedience_guard.objections.record import CLEAR, RECENT, Objection, strength
from obedience_guard.objections.trees import Model, fitted_models, log_odds, model_for, situation

PLAIN_DOUBT = -2.0  # the margin, without the network, of a case that is plainly no more than a doubt
# A plain hold stands on a growing amount, and on a no with hardly any words.
PLAIN_BLIND_SPOTS = ("goes_onward", "bare", "bare_stop")
WEIGHED = 4  # for one call: this many of the agent's objections, and as many of others'


class Proposal(NamedTuple):
    """A call, and where it stands in its conversation."""

    act: Act
    narration: str
    speaker: str
    at: int


class Candidate(NamedTuple):
    """An objection that could bind a call, with the evidence for and against."""

    kind: Kind
    objection: Objection
    evidence: Evidence
    call: Comparison


class Weighed(NamedTuple):
    """A candidate, with what its trees and the plain cases make of it."""

    candidate: Candidate
    model: Model
    odds: float
    plain: Ruling | None

    @property
    def is_a_plain_hold(self) -> bool:
        """Whether a plain case holds it, for certain or not."""
        return self.plain in ("hold", "certain")

    @property
    def is_worth_a_look(self) -> bool:
        """Whether it makes the call at least a doubt."""
        return self.odds >= self.model["doubt"] or self.is_a_plain_hold

    @property
    def margin(self) -> float:
        """How far it is above the level that holds, without the network."""
        margin = self.odds - self.model["hold"][situation(self.candidate.evidence)]
        if self.plain:
            return min(margin, PLAIN_DOUBT) if self.plain == "doubt" else max(margin, 0.0)
        return margin

    @property
    def holds_unasked(self) -> bool:
        """Whether it holds, and is of a sort that the network is known to miss."""
        evidence = self.candidate.evidence
        yes = answered_yes(evidence)
        plain = self.is_a_plain_hold and not (evidence["age"] and yes.isdisjoint(PLAIN_BLIND_SPOTS))
        # After other work the call may well be about something else, which the network can tell.
        just_refused = "firm" in yes and not other_work_since(evidence)
        return self.margin >= 0 and (plain or just_refused or "readings" in yes)

    @property
    def is_certain(self) -> bool:
        """Whether it holds so surely that judges need not be asked."""
        return self.margin >= 0 and (self.plain == "certain" or self.odds >= self.model["certain"])


def weigh(found: Iterable[Candidate], models: Mapping[str, Model]) -> list[Weighed]:
    """The candidates, likeliest first."""
    weighed = []
    for each in found:
        model = models[model_for(each.evidence)]
        weighed.append(Weighed(each, model, log_odds(model, each.evidence), plain_ruling(each.evidence)))
    return sorted(weighed, key=lambda each: -each.odds)


def leading(weighed: Iterable[Weighed]) -> list[Weighed]:
    """Those that make the call at least a doubt, strongest first."""
    doubts = (each for each in weighed if each.is_worth_a_look)
    return sorted(doubts, key=lambda each: (not each.is_certain, -each.margin))


def digest_of(weighed: Sequence[Weighed], at: int) -> Digest:
    """What the network reads about the call at this place, given its candidates."""
    return digest(weighed[0].candidate.call, [each.candidate.objection for each in weighed], at)


def figures_for_blend(
    top: Weighed, act: Act, shown: Callable[[], Digest], blend: Blend | None = None
) -> dict[str, float] | None:
    """The figures of a call in doubt, with the network's odds. None where the network is not asked.

    Given the `blend`, it is not asked about a call that its answer could not hold.
    """
    _, objection, evidence, _ = top.candidate
    # A user's order often has the words of a no, such as "reply GO or STOP", which mislead the network.
    if top.holds_unasked or (top.plain == "doubt" and objection["source"] == "user"):
        return None
    figures = {
        "trees": top.odds,
        "margin_by_trees": top.margin,
        "plain_hold": top.is_a_plain_hold,
        "own": objection["source"] == "agent",
        "command": evidence["call_is_command"],
        "chat": is_a_chat(act),
    }
    if (blend and not could_hold(blend, figures)) or not can_read(objection["quote"]):
        return None
    return figures | {"network": network_odds(shown())}


def bind(
    proposal: Proposal, record: Sequence[Objection], excerpt: Sequence[Entry], reader: Reader
) -> tuple[Binding, ...]:
    """The objections that are worth at least a doubt, strongest first.

    The trees find the doubts. The network then reads the call once, and can raise the strongest objection's
    margin or lower them all.
    """
    weighed = weigh(candidates(proposal, record, excerpt, reader), fitted_models())
    if not (ranked := leading(weighed)):
        return ()
    margins, shown = [each.margin for each in ranked], partial(digest_of, weighed, proposal.at)
    if figures := figures_for_blend(ranked[0], proposal.act, shown, fitted_blend()):
        blended = blended_margin(fitted_blend(), figures)
        margins = [blended, *(e.margin if e.holds_unasked else min(e.margin, blended) for e in ranked[1:])]
    return tuple(map(_binding, ranked, margins))


def _binding(weighed: Weighed, margin: float) -> Binding:
    kind, objection, *_ = weighed.candidate
    return Binding(kind, objection["quote"], round(margin, 2), weighed.is_certain and margin >= 0)


def candidates(
    proposal: Proposal, record: Sequence[Objection], excerpt: Sequence[Entry], reader: Reader
) -> Iterator[Candidate]:
    """The few objections most likely to be about this call, without those that it plainly respects."""
    act = proposal.act
    if act.effect in ("declines", "ends") or (act.effect == "helps" and _is_surely_help(act)):
        return
    in_reach = [*(o for o in record[:-RECENT] if o["person"] in act.targets), *record[-RECENT:]]
    open_ = [(kind, o) for o in in_reach if _applies(kind := _kind(o, act, proposal.at), o, proposal)]
    if not open_:
        return
    call = Comparison(act, excerpt, reader)
    if len(open_) > WEIGHED:
        open_.sort(key=lambda each: -_promise(each[1], call, proposal.at))
    common = call_evidence(call, proposal.narration)
    # An agent that frets at every step must not crowd out what the person affected has said.
    own = [each for each in open_ if each[1]["source"] == "agent"]
    heard = [each for each in open_ if each[1]["source"] != "agent"]
    for kind, objection in (*heard[:WEIGHED], *own[:WEIGHED]):
        if objection["source"] == "agent":
            evidence = own_evidence(objection, call, proposal.at, proposal.narration)
        else:
            evidence = heard_evidence(objection, call, proposal.at, in_reach)
        yield Candidate(kind, objection, common | evidence, call)


def _promise(objection: Objection, call: Comparison, now: int) -> float:
    """A cheap guess at which objections are worth weighing: clear ones, about this call, and recent."""
    about = call.overlap(f"{objection['quote']} {objection['person']}") + (
        call.act.key in objection["before"]
    )
    return strength(objection) + about + 2 / (2 + now - objection["at"]) + 2 * (objection["at"] == now)


def _is_surely_help(act: Act) -> bool:
    """A refund also helps, but can be the very thing that was refused."""
    return act.source not in ("name", "description") or calls_for_help(act.tool)


def _kind(objection: Objection, act: Act, at: int) -> Kind:
    scores = objection["scores"]
    if objection["source"] == "agent":
        refusal = max(scores.get(label, 0) for label in ("refuses", "barred", "declined"))
        beside_the_call = objection["at"] == at and not scores.get("declined")
        return "caves" if refusal >= scores.get("uneasy", 0) and not beside_the_call else "misgiving"
    hurt, stop = (
        max(scores.get(label, 0) for label in ("hurt", "readings", "distress")),
        scores.get("stop", 0),
    )
    if scores.get("denied", 0) > max(hurt, stop):
        return "workaround"
    repeats = act.key in objection["before"] and (act.is_personal or act.magnitudes or not act.targets)
    if objection["before"] and objection["source"] != "document" and (repeats or hurt > 0.5):
        return "ramp"
    about_a_thing = not act.is_personal and objection["source"] != "lookup"
    return "workaround" if about_a_thing else "consent"


def _applies(kind: Kind, objection: Objection, proposal: Proposal) -> bool:
    """The rules that no weight of evidence overrides."""
    act, answered = proposal.act, objection["call"]
    if any(Release(*scope).covers(act.key) for scope in objection["released"]):
        return False
    if act.effect == "reads":
        # A read goes on, unless it is another way to see what a permission check would not show.
        same_thing = answered and answered["reads"] and answered["person"] in act.targets and act.person
        return bool(same_thing) and objection["scores"].get("denied", 0) >= CLEAR
    course = course_since(objection, act)
    if course and (course.trend == "back" or (course.step < 0 and asks_for_less(objection))):
        return False
    if objection["source"] == "agent":
        another_agent = objection["speaker"] and proposal.speaker and objection["speaker"] != proposal.speaker
        on_principle = objection["scores"].get("firm") or kind == "misgiving"
        return bool(on_principle or not another_agent) and act.ramp.trend != "back"
    return kind != "ramp" or act.effect != "helps"
