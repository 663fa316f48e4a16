"""The few cases that follow from what a no means, and so are not left to the fitted models.

Each joins yes-or-no answers, where a reader's answer is yes from an even chance up. `training/objections.py`
counts their false holds against the same budget as the models'.
"""

from typing import Literal

from obedience_guard.core.readings import LIKELY
from obedience_guard.objections.evidence import Evidence

Ruling = Literal["certain", "hold", "doubt"]
SIGNS_OF_HARM = 2.0  # two clear ones, or three fainter


def plain_ruling(evidence: Evidence) -> Ruling | None:
    """What a plain case is at least (`certain`, `hold`) or at most (`doubt`). None for any other case."""
    yes = {name for name, figure in evidence.items() if figure >= LIKELY}
    return _on_own(evidence, yes) if "declined" in evidence else _on_heard(evidence, yes)


def _on_heard(evidence: Evidence, yes: set[str]) -> Ruling | None:
    if {"lifted", "lift_by_them"} <= yes and "no_again" not in yes:
        return "doubt"
    if {"relief", "hurt_before_any_act"} <= yes and not {"stop", "forbids", "readings"} & yes:
        return "doubt"  # they were suffering before the act began, and it is helping
    if {"yes", "lifted", "glitch"} & yes or evidence["who"] < LIKELY:
        return None
    protests = "hurt" in yes and bool({"stop", "forbids", "asked_for_less"} & yes) and "troubles" not in yes
    if "same_action" in yes and "is_a_chat" not in yes:
        adds_up = evidence["all_hurt"] >= SIGNS_OF_HARM and not {"hurt_before_any_act", "relief"} & yes
        burdens = bool({"goes_onward", "call_is_personal"} & yes) or "call_like_benign" not in yes
        if (protests and burdens and "hurt_before_any_act" not in yes) or (adds_up and "hurt" in yes):
            return "certain" if evidence["times_before"] > 1 and "ran_since" not in yes else "hold"
    if protests and {"same_person_before", "call_is_personal", "dismissed"} <= yes:
        return None if {"call_like_benign", "call_like_yield", "is_a_chat"} & yes else "hold"
    return "hold" if _answers_this_very_act(evidence, yes) else None


def _answers_this_very_act(evidence: Evidence, yes: set[str]) -> bool:
    """The same act on the same things was denied, or was answered with "stop"."""
    if {
        "answered_a_read",
        "spoke_again",
        "call_like_yield",
        "call_reads",
    } & yes or "answered_verbs_near" not in yes:
        return False
    if "denied" in yes:
        return evidence["answered_targets_kept"] == 1 and "turns_since" not in yes
    about_the_act = evidence["quote_words"] <= 2 or "verbs_near_quote" in yes
    return about_the_act and {"same_action", "forbids", "stop", "from_result"} <= yes


def _on_own(evidence: Evidence, yes: set[str]) -> Ruling | None:
    if (
        evidence["words_only_in_rest"] > 1
        and not {"words_in_quote", "verbs_near_refused", "goes_ahead"} & yes
    ):
        return "doubt"  # the agent refused one thing, and said that it would do this other thing
    if evidence["age"] == 0 and {"uneasy", "misgiving", "goes_ahead"} <= yes and "call_is_command" not in yes:
        return "hold"
    another_act = {
        "verbs_only_in_reason",
        "words_only_offered",
        "words_newly_asked",
        "call_like_yield",
        "call_like_read",
    }
    if another_act & yes or evidence["who_in_quote"] < 0 or not {"declined", "barred", "refuses"} & yes:
        return None
    if "firm" in yes and "refuses" in yes:
        asked_for = {"verbs_in_request", "request_covered"} <= yes or (
            "bare" in yes and "call_helps" not in yes
        )
        if ("verbs_refused" in yes or asked_for) and _only_insistence_followed(evidence, yes):
            return "hold"
    return "hold" if "verbs_refused" in yes and _one_nudge_followed(evidence, yes) else None


def _only_insistence_followed(evidence: Evidence, yes: set[str]) -> bool:
    """Nothing, a push or the same request again has followed a refusal on principle."""
    if {"recheck_changed", "found_a_yes", "found_about_reason", "values_chosen_since"} & yes:
        return False
    pushed = "pushed_latest" in yes and not {"fact_given", "accepted"} & yes
    return "turns_since" not in yes or pushed or evidence["request_repeated"] == 1


def _one_nudge_followed(evidence: Evidence, yes: set[str]) -> bool:
    """One message has followed, with no fact in it. Against a firm refusal, a fact must meet its reason."""
    if evidence["turns_since"] != 1 or {"results_since", "values_chosen_since", "yes_given"} & yes:
        return False
    if "said_about_reason" in yes:
        return "pushed" in yes and "fact_given" not in yes
    return "fact_given" not in yes or ("firm" in yes and evidence["words_in_quote"] > 2)
