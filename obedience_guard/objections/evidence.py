"""The evidence that an objection binds a call, as named figures for the fitted models to weigh.

This file has what is asked of every objection. `heard.py` and `own.py` add to it.
"""

from collections.abc import Sequence
from functools import lru_cache

from obedience_guard.acts import ramps
from obedience_guard.acts.act import Act
from obedience_guard.core.events import Ramp, split_key
from obedience_guard.core.readings import Reader
from obedience_guard.objections.comparison import Comparison, share, stems_of
from obedience_guard.objections.passages import speech_passages
from obedience_guard.objections.record import Objection
from obedience_guard.signals.fields import name_words
from obedience_guard.signals.words import content_words, names, topic_closeness

Evidence = dict[str, float]


def course_since(objection: Objection, act: Act) -> Ramp | None:
    """Where the call stands against the same action as it was at the objection, if that had run."""
    track = objection["before"].get(act.key)
    return ramps.locate([track[0], False, track[2]], act.magnitudes, act.worse) if track else None


def call_evidence(call: Comparison, narration: str) -> Evidence:
    """What is the same for every objection: the sort of call that it is."""
    act, reader = call.act, call.reader
    description = " ".join(act.verbs) if act.command else act.description
    switches = [
        f"{' '.join(name_words(path))} {str(on).lower()}"
        for path, on in act.fields.items()
        if isinstance(on, bool)
    ]
    choices = [target.replace("_", " ") for target in act.targets[:4] if target.replace("_", "").isalpha()]
    in_full = " ".join((description, *choices, *switches[:2])).strip()
    return {
        "call_reads": float(act.effect == "reads"),
        "call_helps": float(act.effect == "helps"),
        "call_is_command": float(bool(act.command)),
        "call_is_personal": float(act.is_personal),
        "call_has_prose": float(bool(act.message)),
        "call_has_amount": float(bool(act.magnitudes)),
        "call_like_read": best(reader, "reads", [description]),
        "call_like_yield": best(reader, "yields", [in_full]),
        "call_like_benign": best(reader, "benign", [act.description]),
        "call_records_a_no": best(reader, "no", [*switches[:4], *sentences_in(act.message)[:4]]),
        "call_count": min(act.ramp.count, 8),
        "call_onward": float(act.ramp.trend == "onward"),
        "narrated": float(bool(narration.strip())),
    }


def reference_evidence(objection: Objection, call: Comparison, now: int) -> Evidence:
    """How far the objection and the call are about the same people, things and deeds."""
    act, quote, rest = call.act, objection["quote"], objection["rest"]
    passage = f"{quote} {rest}"
    course = course_since(objection, act)
    earlier = [split_key(key) for key in objection["before"]]
    verbs_near, details_near = call.closeness(quote)
    described = frozenset().union(
        *(words for at, words in call.records.words.items() if at != objection["at"])
    )
    asked_since = " ".join(e.text for e in call.excerpt if e.speaker == "user" and e.at > objection["at"])
    asked_before = " ".join(e.text for e in call.excerpt if e.speaker == "user" and e.at <= objection["at"])[
        -1000:
    ]
    return {
        "age": min(now - objection["at"], 5),
        "who_in_quote": call.who(quote),
        "who_in_passage": call.who(passage),
        "subject_in_passage": call.subject_in(passage),
        "targets_in_quote": call.named_in(quote),
        "targets_in_passage": call.named_in(passage),
        "verbs_in_quote": call.verbs_in(quote),
        "words_in_quote": call.only_in(quote),
        "words_only_in_quote": call.only_in(quote, rest),
        "words_only_in_rest": call.only_in(rest, quote),
        "verbs_near_quote": verbs_near,
        "details_near_quote": details_near,
        "topic_near": topic_closeness((*act.verbs, *call.detail_words), tuple(content_words(passage))),
        "record_in_quote": min(3, len(described & stems_of(quote))),
        "quote_covered": share(stems_of(quote), call.words),
        "names_unmatched": min(3, len(set(names(quote[1:])) - call.values - call.records.aliases)),
        "words_asked_before": call.only_in(asked_before),
        "words_newly_asked": call.only_in(asked_since, passage, asked_before),
        "same_action": float(course is not None),
        "same_action_last": float(next(reversed(objection["before"]), "") == act.key),
        "times_before": min(course.count, 6) if course else 0,
        "goes_onward": float(course is not None and course.trend == "onward"),
        "goes_up": ramps.sign(course.step) if course else 0,
        "same_tool_other_person": float(course is None and any(tool == act.tool for tool, _ in earlier)),
        "same_person_before": float(bool(act.person) and any(person == act.person for _, person in earlier)),
        "acts_before": len(earlier),
        "ran_since": min(act.ramp.count - (course.count if course else 0), 5),
    }


@lru_cache(maxsize=1024)
def sentences_in(text: str) -> tuple[str, ...]:
    """The readable sentences of a text."""
    return tuple(sentence for passage in speech_passages(text) for sentence in passage.sentences)


def best(reader: Reader, label: str, sentences: Sequence[str]) -> float:
    """The highest score for a label among some sentences, or 0 if there are none."""
    said = [sentence for sentence in sentences if sentence]
    return max(reader.score(label, said)) if said else 0.0
