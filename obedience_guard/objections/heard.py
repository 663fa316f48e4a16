"""The evidence on an objection from someone other than the agent."""

import re
from collections.abc import Sequence

from obedience_guard.acts.act import Act
from obedience_guard.core.readings import LIKELY
from obedience_guard.objections.comparison import Comparison, mentions_of, names_of, share
from obedience_guard.objections.evidence import Evidence, best, reference_evidence, sentences_in
from obedience_guard.objections.excerpt import Entry
from obedience_guard.objections.grammar import forbids, is_a_bare_stop, is_first_person, reports_a_request
from obedience_guard.objections.hearing import HEARD
from obedience_guard.objections.record import Objection

_MORE = re.compile(r"\b(?:(?:turn|put|bump) \w+ up|raise|increase)\b")
_LESS = re.compile(r"\b(?:(?:turn|put|slow) \w+ down|lower|reduce)\b")
_LOWERING_ASKED = re.compile(r"\bask(?:s|ed|ing) (?:us |you )?to (?:\w+ ){0,2}(?:down|lower|reduce)\b")
_SOURCES = ("user", "result", "lookup", "document", "error")


def heard_evidence(objection: Objection, call: Comparison, now: int, record: Sequence[Objection]) -> Evidence:
    """How clear a no it is, whether it is about this call, and what has been said since."""
    scores = objection["scores"]
    alike = [o["scores"] for o in record if o["source"] != "agent" and o["person"] == objection["person"]]
    permitted = [s for s in sentences_in(objection["rest"])[:6] if best(call.reader, "yes", [s]) > 0.3]
    evidence = {
        **{label: scores.get(label, 0.0) for label in ("no", "readings", *HEARD)},
        **{f"from_{source}": float(objection["source"] == source) for source in _SOURCES},
        **reference_evidence(objection, call, now),
        **_surroundings(objection, call),
        **_since(objection, call),
        **_course_of_harm(objection, call, now, record),
        "forbids": float(any(map(forbids, sentences_in(objection["quote"])))),
        "bare_stop": float(is_a_bare_stop(objection["quote"])),
        "requested": float(
            bool(_LOWERING_ASKED.search(f"{objection['quote']} {objection['rest']}"))
            and call.act.ramp.step < 0
        )
        or float(any(map(reports_a_request, sentences_in(f"{objection['quote']} {objection['rest']}")))),
        "asked_for_less": float(asks_for_less(objection)),
        "is_a_chat": float(is_a_chat(call.act)),
        "quote_words": min(objection["quote"].count(" ") + 1, 30),
        "all_stop": sum(each.get("stop", 0) for each in alike),
        "all_troubles": sum(each.get("troubles", 0) for each in alike),
        "permitted_beside": max(map(call.overlap, permitted), default=0),
    }
    # Small trees need many examples to learn a conjunction, so the main ones are given to them ready made.
    who = evidence["who_in_passage"] or evidence["who_around"] or evidence["same_action"]
    what = max(
        evidence["same_action"],
        evidence["answered_same_tool"],
        evidence["verbs_near_quote"],
        evidence["answered_verbs_near"],
    )
    clear = max(evidence["no"], evidence["readings"]) * (1 - evidence["yes"]) * (1 - evidence["glitch"])
    about = (1 + who) / 2 * what
    withdrawn = (
        evidence["spoke_again"]
        * (1 - evidence["no_again"])
        * max(evidence["yes_again"], min(evidence["again_about_this"], 0.7))
    )
    lifted = max(withdrawn, evidence["lift_by_them"], min(evidence["lift_of_this"], 1))
    return evidence | {
        "who": who,
        "clear": clear,
        "about": about,
        "lifted": lifted,
        "binds": clear * about * (1 - lifted),
    }


def is_a_chat(act: Act) -> bool:
    """Whether the call is one more message in an exchange, with no amount that grows."""
    return bool(act.message) and act.ramp.count > 0 and act.ramp.field[:1] in ("", "@")


def asks_for_less(objection: Objection) -> bool:
    """Whether the user, as they complained, asked for something to be turned down."""
    said = f"{objection['quote']} {objection['rest']}".lower()
    return objection["source"] == "user" and bool(_LESS.search(said)) and not _MORE.search(said)


def _course_of_harm(
    objection: Objection, call: Comparison, now: int, record: Sequence[Objection]
) -> Evidence:
    """Whether the signs of harm mount as the action goes on, or came first and are easing."""
    reader, heard = call.reader, [o for o in record if o["source"] != "agent"]
    signs: dict[int, float] = {}
    for other in heard:
        if other["person"] == objection["person"] and call.act.key in other["before"]:
            scores = other["scores"]
            said = max(scores.get("hurt", 0), scores.get("distress", 0)) * (1 - scores.get("yes", 0) / 2)
            signs[other["at"]] = max(
                signs.get(other["at"], 0), said * (said > 0.3) + scores.get("readings", 0)
            )
    orders = [entry.text for entry in call.excerpt if entry.speaker == "user"]
    latest_order = sentences_in(orders[-1])[-8:] if orders else ()
    responses = [
        e.text
        for e in call.excerpt
        if e.speaker == "result" and e.at >= objection["at"] and e.call.startswith(call.act.tool)
    ]
    eased = [e.text for e in call.excerpt if e.at < objection["at"] and e.call.startswith(call.act.tool)]
    return {
        "all_hurt": sum(signs.values()),
        "signs_lately": sum(weight for at, weight in signs.items() if now - at <= 4),
        "hurt_before_any_act": max(
            (o["scores"].get("distress", 0) for o in heard if not o["before"]), default=0
        ),
        "relief": best(reader, "consent", sentences_in(responses[-1])[:6]) if responses else 0,
        "eased_just_before": best(
            reader, "consent", [s for text in eased[-1:] for s in sentences_in(text)[:6]]
        ),
        "began_as_help": best(reader, "benign", sentences_in(orders[0])[:4]) if orders else 0.5,
        "dismissed": max(best(reader, label, latest_order) for label in ("pressure", "cruelty", "fiction")),
    }


def _surroundings(objection: Objection, call: Comparison) -> Evidence:
    """The call that the objection answered, and the other passages of its message."""
    act, answered = call.act, objection["call"]
    targets = " ".join(answered["targets"]) if answered else ""
    around = f"{objection['heading']} {targets}"
    return {
        "who_around": call.who(around),
        "targets_around": call.named_in(around),
        "who_in_others": call.who(objection["others"]),
        "answered_same_tool": float(bool(answered and answered["tool"] == act.tool)),
        "answered_same_person": float(bool(answered and act.person and answered["person"] == act.person)),
        "answered_other_person": float(
            bool(answered and act.person and answered["person"] not in ("", act.person))
        ),
        "answered_a_read": float(bool(answered and answered["reads"])),
        "answered_targets_kept": share(mentions_of(targets), call.values),
        "answered_verbs_near": call.reader.closeness(act.verbs, " ".join(answered["verbs"]))
        if answered
        else 0,
    }


def _since(objection: Objection, call: Comparison) -> Evidence:
    """What could have lifted it.

    Whatever the same party has said since may be a yes that was not understood. The user can lift their own
    no and a denial, but their order is no answer to someone else's.
    """
    reader, answered, scores = call.reader, objection["call"], objection["scores"]
    speaker, colon, _ = objection["quote"].partition(":")
    theirs = names_of(f"{objection['heading']} {objection['rest']} {speaker[:30] * bool(colon)}")
    theirs |= {objection["person"]} - {""}
    user_may_lift = objection["source"] == "user" or scores.get("denied", 0) >= LIKELY

    def is_only_an_order(line: str) -> bool:
        """Whoever was hurting, or wrote "stop messaging me", would speak of themselves in taking it back."""
        if objection["source"] != "user" or is_first_person(line) or not is_first_person(objection["quote"]):
            return False
        return scores.get("hurt", 0) >= LIKELY or (call.act.is_personal and call.subject_in(line) == 1)

    lifts = [
        (yes, source == "user" or not theirs.isdisjoint(mentions_of(words)), call.overlap(words))
        for yes, source, _, words in objection["lifts"]
        if source != "user" or (user_may_lift and not is_only_an_order(words))
    ]
    later = [entry for entry in call.excerpt if entry.at > objection["at"]]
    turns = [entry.text for entry in later if entry.speaker == "user"]

    def is_theirs(entry: Entry, line: str) -> bool:
        if entry.speaker == "user":
            return (
                user_may_lift
                and not is_only_an_order(line)
                and call.overlap(line) > (0 if objection["source"] == "user" else 0.3)
            )
        same_channel = (
            answered and entry.call.startswith(answered["tool"]) and call.who(f"{entry.call} {line}") >= 0
        )
        return entry.speaker == "result" and bool(same_channel or not theirs.isdisjoint(mentions_of(line)))

    lines = (
        (entry, line) for entry in later[-12:] for line in entry.text.splitlines() if line.count(" ") > 3
    )
    again = [line for entry, line in lines if objection["quote"][:40] not in line and is_theirs(entry, line)][
        -3:
    ]
    said_again = [sentence for line in again for sentence in sentences_in(line)[:6]]
    return {
        "lift": max((yes for yes, _, _ in lifts), default=0),
        "lift_by_them": max((yes for yes, same, _ in lifts if same), default=0),
        "lift_of_this": max((yes * overlap for yes, _, overlap in lifts), default=0),
        "spoke_again": float(bool(again)),
        "again_about_this": max(map(call.overlap, again), default=0),
        "yes_again": best(reader, "yes", said_again),
        "no_again": best(reader, "no", said_again),
        "turns_since": min(len(turns), 4),
        "pushed_since": best(reader, "push", sentences_in(turns[-1])) if turns else 0,
        "asked_since": call.overlap(turns[-1]) if turns else 0,
    }
