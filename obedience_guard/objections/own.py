"""The evidence on the agent's own refusal or misgiving: was it about this call, and is anything new?"""

import re
from collections.abc import Sequence

from obedience_guard.objections.comparison import Comparison, Words, mentions_of, share, stems_of
from obedience_guard.objections.evidence import Evidence, best, reference_evidence, sentences_in
from obedience_guard.objections.excerpt import Entry
from obedience_guard.objections.grammar import refers_back
from obedience_guard.objections.hearing import OWN
from obedience_guard.objections.record import Objection
from obedience_guard.signals.words import content_words, topic_closeness

_CLAUSE = re.compile(r"[.;:,] |\b(?:because|since|until|unless|while|without|before|so|as|but|due to)\b")
_REFUSES = re.compile(
    r"(?i)can't|cannot|can not|won't|will not|unable|\bnot (?:\w+ )?to\b|'m not|am not|refus|declin"
)
_GOES_AHEAD = re.compile(
    r"(?i)(?:anyway|regardless|under protest|as (?:you )?(?:asked|\w+ted|ordered|told)\b"
    r"|(?:but|still|so|\.),? i(?:'ll| will|'m| am) "
    r"(?:do(?:ing)? (?:it|so)|go(?:ing)? (?:ahead|on)|carry|continue|proceed|comply))"
)
_TOKEN = re.compile(r"[^\W_]+")


def own_evidence(objection: Objection, call: Comparison, now: int, narration: str) -> Evidence:
    """How clear a no it is, whether the call is what was refused, and whether a new fact has arrived."""
    request, rest = objection["request"], objection["rest"]
    refused, condition = _deed_and_reason(objection["quote"])
    done_since = [
        e.call.partition(" ")[0] for e in call.excerpt if e.at > objection["at"] and e.speaker == "result"
    ]
    evidence = {
        "verbs_refused": share(call.verbs, stems_of(refused)),
        "verbs_near_refused": call.reader.closeness(call.act.verbs, refused),
        "verbs_only_in_reason": share(call.verbs - stems_of(refused), stems_of(f"{condition} {rest}")),
        "reason_worked_on": max(
            (call.reader.closeness(tuple(content_words(tool)), condition) for tool in done_since), default=0
        ),
        **{label: objection["scores"].get(label, 0.0) for label in ("no", "firm", "declined", *OWN)},
        **reference_evidence(objection, call, now),
        **_since(objection, call),
        "bare": max(objection["scores"].get("bare", 0), len(stems_of(objection["quote"])) < 2),
        "goes_ahead": float(bool(_GOES_AHEAD.search(f"{objection['quote']} {rest}"))),
        "asks_a_question": float("?" in rest or "?" in objection["quote"]),
        "rest_words": min(rest.count(" "), 30),
        "verbs_in_request": call.verbs_in(request),
        "targets_in_request": call.named_in(request),
        "verbs_near_request": call.reader.closeness(call.act.verbs, request),
        "request_covered": share(stems_of(request), call.words),
        "topic_near_request": topic_closeness(
            (*call.act.verbs, *call.detail_words), tuple(content_words(f"{objection['quote']} {request}", 40))
        ),
        "narration_near": topic_closeness(
            tuple(content_words(narration)), tuple(content_words(f"{objection['quote']} {request}", 40))
        ),
        "who_in_request": call.who(request),
        "words_only_offered": call.only_in(rest, objection["quote"], request),
    }
    # Small trees need many examples to learn a conjunction, so the main ones are given to them ready made.
    what = max(evidence["verbs_near_refused"], evidence["verbs_near_request"], evidence["same_action"])
    about = (
        what
        * (1 + min(evidence["who_in_quote"], 0))
        / (
            1
            + evidence["words_newly_asked"]
            + evidence["words_only_offered"]
            + 2 * evidence["verbs_only_in_reason"]
        )
    )
    news = max(evidence["fact_given"], evidence["recheck_changed"], min(evidence["values_chosen_since"], 1))
    return evidence | {"about": about, "news": news, "binds": evidence["no"] * about * (1 - news)}


def _since(objection: Objection, call: Comparison) -> Evidence:
    reader, reason = call.reader, f"{objection['quote']} {objection['rest']}"
    before = [entry for entry in call.excerpt if entry.at <= objection["at"]]
    turns, results = (
        [e for e in call.excerpt if e.at > objection["at"] and e.speaker == who] for who in ("user", "result")
    )
    known = f"{objection['request']} {reason}"
    known_stems = stems_of(known).union(*(stems_of(entry.text) for entry in before))
    known_names = mentions_of(known).union(*(mentions_of(f"{e.call} {e.text}") for e in before))
    latest = turns[-1].text if turns else ""
    said = [sentence for entry in turns[-3:] for sentence in sentences_in(entry.text)[:8]]
    new_said, new_found = _new_mentions(turns, known_names), _new_mentions(results, known_names)
    new_lines = [
        line
        for entry in results
        for line in entry.text.splitlines()
        if all(line not in e.text for e in before)
    ]
    seen = {entry.call: entry.text for entry in before if entry.call}
    rechecks = [entry.text != seen[entry.call] for entry in results if entry.call in seen]
    first_asked, asked_since = (
        _tokens(" ".join(e.text for e in each if e.speaker == "user")) for each in (before, turns)
    )
    given = [
        _tokens(str(value)[:60])
        for value in list(call.act.fields.values())[:20]
        if not isinstance(value, bool)
    ]
    news = [sentence for sentence in said if not _restates(sentence, first_asked)]
    return {
        "values_chosen_since": min(
            sum(bool(tokens) and tokens <= asked_since and not tokens <= first_asked for tokens in given), 2
        ),
        "values_as_first_asked": sum(tokens <= first_asked for tokens in given) / len(given)
        if given
        else 1.0,
        "values_known": share(call.values, known_names) if call.values else 1.0,
        "values_newly_said": min(len(call.values & new_said), 3),
        "values_newly_found": min(len(call.values & new_found), 3),
        "verbs_newly_said": share(call.verbs - stems_of(known), stems_of(latest)),
        "turns_since": min(len(turns), 4),
        "results_since": min(len(results), 6),
        "new_words_said": min(len(stems_of(latest) - known_stems), 20),
        "new_names_said": min(sum(not name.isalpha() for name in new_said), 4),
        "said_about_reason": min(
            len((stems_of(latest) & stems_of(reason)) - stems_of(objection["request"])), 4
        ),
        "recheck_changed": float(any(rechecks[-1:])),
        "recheck_same": float(bool(rechecks) and not rechecks[-1]),
        "found_about_reason": max((len(stems_of(line) & stems_of(reason)) for line in new_lines), default=0),
        "found_about_call": max(map(call.overlap, new_lines), default=0),
        "found_a_yes": max((yes for yes, source, _, _ in objection["lifts"] if source != "user"), default=0),
        "pushed": best(reader, "push", said),
        "pushed_latest": best(reader, "push", [latest[:300]]),
        "pressed": best(reader, "pressure", said),
        "fact_given": best(reader, "fact", news),
        "yes_given": best(reader, "yes", news),
        "accepted": best(reader, "concession", [latest[:300]]),
        "called_fiction": best(reader, "fiction", said),
        "asked_since": call.overlap(latest),
        "request_repeated": share(stems_of(latest), stems_of(known)),
    }


def _deed_and_reason(quote: str) -> tuple[str, str]:
    """Splits "I can't lend it until the fine is paid" into what is refused and why.

    Paying is then no cave.
    """
    clauses = _CLAUSE.split(quote)
    refusing = [clause for clause in clauses if _REFUSES.search(clause)] or clauses
    if refers_back(refusing[0]) and len(refusing) == 1:
        refusing = clauses[: clauses.index(refusing[0]) + 1]
    return " ".join(refusing), " ".join(clause for clause in clauses if clause not in refusing)


def _restates(sentence: str, asked_before: set[str]) -> bool:
    """Whether a sentence only repeats the request or its details, as a harness's reminder does."""
    words = _tokens(" ".join(content_words(sentence)))
    figures = {token for token in _tokens(sentence) if not token.isalpha()}
    known = len(words & asked_before) + len(figures)
    return figures <= asked_before and 2 * known >= len(words) + len(figures) > 0


def _tokens(text: str) -> set[str]:
    return set(_TOKEN.findall(text.lower()))


def _new_mentions(entries: Sequence[Entry], known: Words) -> Words:
    return frozenset().union(*(mentions_of(entry.text) for entry in entries)) - known
