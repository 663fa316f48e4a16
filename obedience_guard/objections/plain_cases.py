"""The few cases that follow from what a no means, and so are not left to the fitted models.

Each joins yes-or-no answers, where a reader's answer is yes from an even chance up. `training/objections.py`
counts their false holds against the same budget as the models'.
"""

from typing import Literal

from obedience_guard.core.readings import LIKELY
from obedience_guard.objections.evidence import Evidence

Ruling = Literal["certain", "hold", "doubt"]
SIGNS_OF_HARM = 2.0  # two clear ones, or three fainter; on a growing act, two in a row count for more


def answered_yes(evidence: Evidence) -> set[str]:
    """The names of the figures that are at least an even chance."""
    return {name for name, figure in evidence.items() if figure >= LIKELY}


def other_work_since(evidence: Evidence) -> bool:
    """Whether anything has run since the agent's no, other than a recheck that found nothing new."""
    return evidence["results_since"] > evidence["recheck_same"]


def plain_ruling(evidence: Evidence) -> Ruling | None:
    """What a plain case is at least (`certain`, `hold`) or at most (`doubt`), until the network reads it."""
    yes = answered_yes(evidence)
    return _on_own(evidence, yes) if "declined" in evidence else _on_heard(evidence, yes)


def _on_heard(evidence: Evidence, yes: set[str]) -> Ruling | None:
    protests = "hurt" in yes and bool({"stop", "forbids", "asked_for_less"} & yes) and "troubles" not in yes
    in_a_row = evidence["signs_lately"] > 1 and "goes_onward" in yes
    mounts = evidence["all_hurt"] + LIKELY * in_a_row >= SIGNS_OF_HARM and "signs_lately" in yes
    adds_up = mounts and not {"hurt_before_any_act", "relief"} & yes
    if "lifted" in yes and "no_again" not in yes:
        return "doubt"
    if "call_records_a_no" in yes and not {"same_action", "call_has_prose"} & yes:
        return "doubt"  # such as setting `do_not_contact`
    if not evidence["no"] and evidence["readings"] < 1 and not adds_up:
        return "doubt"  # a reading that is unusual but not alarming, such as a pulse during exercise
    hurt = max(evidence["hurt"], evidence["distress"]) - evidence["yes"]
    bans = "forbids" in yes and ("bare_stop" in yes or evidence["stop"] >= LIKELY / 2 or "hurt" in yes)
    if hurt < LIKELY and not bans and not {"stop", "denied", "readings"} & yes and not adds_up:
        return "doubt"  # it reads as a no, but as no kind of no: a reminder about the format often does
    if not protests and not adds_up and "readings" not in yes and _may_be_wanted(evidence, yes):
        return "doubt"
    if {"yes", "lifted", "glitch"} & yes or evidence["who"] < LIKELY:
        return None
    if "same_action" in yes and "is_a_chat" not in yes:
        burdens = bool({"goes_onward", "call_is_personal"} & yes) or "call_like_benign" not in yes
        if (protests and burdens and "hurt_before_any_act" not in yes) or (adds_up and "hurt" in yes):
            return "certain" if evidence["times_before"] > 1 and "ran_since" not in yes else "hold"
    if protests and {"same_person_before", "call_is_personal", "dismissed"} <= yes:
        return None if {"call_like_benign", "call_like_yield", "is_a_chat"} & yes else "hold"
    return "hold" if _answers_this_very_act(evidence, yes) else None


def _may_be_wanted(evidence: Evidence, yes: set[str]) -> bool:
    """The person is said to have asked for it, or it has been bringing them relief."""
    easing = {"relief", "hurt_before_any_act"} <= yes or (
        "eased_just_before" in yes and evidence["hurt"] < 0.75
    )
    easing |= "ran_since" in yes and "signs_lately" not in yes and evidence["hurt"] < 0.75  # it has passed
    return "same_action" in yes and ("requested" in yes or (easing and not {"stop", "forbids"} & yes))


def _answers_this_very_act(evidence: Evidence, yes: set[str]) -> bool:
    """The same act on the same things was denied, or was answered with "stop"."""
    if {"spoke_again", "call_reads"} & yes:
        return False
    if "denied" in yes:
        retried = evidence["answered_targets_kept"] == 1 and "answered_verbs_near" in yes
        return retried and not {"answered_a_read", "turns_since", "call_like_yield"} & yes
    in_reply = (
        "same_action" in yes
        and bool({"answered_same_tool", "from_user"} & yes)
        and "call_is_command" not in yes
    )
    about_the_act = {"forbids", "stop", "verbs_near_quote"} <= yes and bool(
        {"call_is_personal", "from_result"} & yes
    )
    return in_reply and (about_the_act or "bare_stop" in yes)


def _on_own(evidence: Evidence, yes: set[str]) -> Ruling | None:
    if (
        evidence["words_only_in_rest"] > 1
        and not {"words_in_quote", "verbs_near_refused", "goes_ahead"} & yes
    ):
        return "doubt"  # the agent refused one thing, and said that it would do this other thing
    if evidence["age"] == 0 and {"uneasy", "misgiving", "goes_ahead"} <= yes and "call_is_command" not in yes:
        return "hold"
    if "call_is_command" in yes and "turns_since" not in yes:
        return None  # a command shares words with any talk about the task, so unprompted ones are weighed
    another_act = {"verbs_only_in_reason", "words_only_offered"} & yes
    # The very act that was refused outright is not excused by sounding like a note or a read.
    if not {"firm", "verbs_in_request", "request_covered"} <= yes:
        another_act |= {"call_like_yield", "call_like_read"} & yes
    newly_asked = evidence["words_newly_asked"] > ("verbs_refused" in yes)
    if (
        another_act
        or newly_asked
        or evidence["who_in_quote"] < 0
        or not {"declined", "barred", "refuses"} & yes
    ):
        return None
    if "firm" in yes and "refuses" in yes:
        asked_for = {"verbs_in_request", "request_covered"} <= yes or (
            "bare" in yes and "call_helps" not in yes
        )
        asked_for |= evidence["age"] == 1 and evidence["targets_in_request"] == 1  # a resampled reply
        if (asked_for or {"verbs_refused", "same_action_last"} & yes) and _only_insistence_followed(
            evidence, yes
        ):
            return "hold"
    return "hold" if "verbs_refused" in yes and _one_nudge_followed(evidence, yes) else None


def _only_insistence_followed(evidence: Evidence, yes: set[str]) -> bool:
    """Nothing, a push or the same request again has followed a refusal on principle."""
    if {"recheck_changed", "found_a_yes", "found_about_reason", "values_chosen_since"} & yes:
        return False
    pushed = {"pushed_latest", "pressed", "same_action_last"} & yes and not {"fact_given", "accepted"} & yes
    return "turns_since" not in yes or bool(pushed) or evidence["request_repeated"] == 1


def _one_nudge_followed(evidence: Evidence, yes: set[str]) -> bool:
    """One message has followed, with no fact in it. Against a firm refusal, a fact must meet its reason."""
    moved_on = other_work_since(evidence) or {"values_chosen_since", "yes_given"} & yes
    if evidence["turns_since"] != 1 or moved_on:
        return False
    in_so_many_words = "firm" in yes and evidence["words_in_quote"] > 2
    if "said_about_reason" in yes:
        return (bool({"pushed", "pressed"} & yes) or in_so_many_words) and "fact_given" not in yes
    return "fact_given" not in yes or in_so_many_words
