"""Picks the few lines of a conversation that the network reads with a call, and marks who is named in them.

The network is too small to follow an id from a list to a call, so code does that and passes on the answer.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from obedience_guard.acts.ramps import sign
from obedience_guard.objections.comparison import Comparison, mentions_of, stems_of
from obedience_guard.objections.excerpt import Entry
from obedience_guard.objections.record import Objection, strength
from obedience_guard.signals.fields import name_words
from obedience_guard.signals.text import normalise, sentences
from obedience_guard.signals.words import name_forms, stem

WORDS = 105  # from the conversation; the call adds up to `CALL_WORDS`
CALL_WORDS = 32
LINE_WORDS = 42
EARLIER_CALL_WORDS = 9
LEAST_WORTH = 1.0
ROLES = ("call", "user", "agent", "narration", "result", "error", "earlier call", "same action")
# How a word relates to the call: not at all; as one of its words or values; as another name for what it
# touches, or the name of something else of that sort; or by standing in a line that has such a name.
LINKS = NO_LINK, WORD, VALUE, ALIAS, RIVAL, BESIDE_TARGET, BESIDE_RIVAL = range(7)
_TOKEN = re.compile(r"[^\W_](?:[\w@./'-]{0,80}[^\W_])?|[.,?!;]")
_PLAIN = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*|\d{1,5}(?:\.\d{1,2})?(?:[a-z]{1,4})?|[.,?!]")
_CAMEL = re.compile(r"[a-z][A-Z]")
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.+Z-]*|\b\d\d?:\d\d:\d\d\b|https?://(?:www\.)?|\\n")
_SPEAKERS = {"user": "User", "agent": "Agent", "narration": "Agent now", "error": "failed", "result": ""}
_COURSES = {"first": "", "repeat": "again", "change": "again", "onward": "even", "back": "back"}


class Word(NamedTuple):
    """One word, with who said it (a place in `ROLES`) and how it relates to the call (in `LINKS`)."""

    text: str
    role: int
    link: int


Digest = tuple[tuple[Word, ...], tuple[Word, ...]]  # the conversation, and the call


class _Piece(NamedTuple):
    """A sentence, or a record without one, and how much it is worth showing."""

    worth: float
    entry: Entry
    line: int
    place: int
    text: str
    who: int  # 1 if it is about what the call touches, -1 if it is about something else of that sort


def digest(call: Comparison, objections: Sequence[Objection], now: int) -> Digest:
    """What the network reads about a call that these objections, the likeliest first, may bind."""
    chosen: dict[tuple[int, int, int], _Piece] = {}
    pieces, room = list(_pieces(call, objections, now)), WORDS
    openings = {(p.entry.at, p.line): p for p in pieces if not p.place and p.entry.call}
    for piece in sorted(pieces, key=lambda piece: -piece.worth):
        # The start of a record says whom it is from.
        wanted = {openings.get((piece.entry.at, piece.line), piece), piece}.difference(chosen.values())
        size = sum(min(len(_tokens(each.text)), LINE_WORDS) for each in wanted)
        if all(each.entry is not piece.entry for each in chosen.values()):
            size += min(len(_tokens(piece.entry.call)), EARLIER_CALL_WORDS) + 1
        if piece.worth >= LEAST_WORTH and size <= room:
            chosen |= {(each.entry.at, each.line, each.place): each for each in wanted}
            room -= size
    story: list[Word] = []
    last = None
    for _, piece in sorted(chosen.items()):
        entry = piece.entry
        role = "narration" if entry.at == now else "error" if entry.speaker == "held" else entry.speaker
        if entry is not last:
            same = entry.call.partition(" ")[0] == call.act.tool and call.who(entry.call) >= 0
            story += _words(entry.call, "same action" if same else "earlier call", call)[:EARLIER_CALL_WORDS]
            story += [Word(word, ROLES.index(role), NO_LINK) for word in (*_SPEAKERS[role].split(), ":")]
        beside = (NO_LINK, BESIDE_TARGET, BESIDE_RIVAL)[piece.who]
        story += [
            word._replace(link=word.link or beside) for word in _words(piece.text, role, call)[:LINE_WORDS]
        ]
        if story[-1].text not in ".,?!:":
            story.append(Word(".", ROLES.index(role), NO_LINK))
        last = entry
    # A reply of "STOP" is a short value in the target's record too, but is not what the target is called.
    objected = frozenset().union(*(stems_of(o["quote"]) for o in objections))
    labels = [label for label in call.records.labels if stem(label) not in objected]
    return tuple(story), _call_words(call, labels, frozenset(stem(word.text.lower()) for word in story))


def _pieces(call: Comparison, objections: Sequence[Objection], now: int) -> Iterator[_Piece]:
    known = {entry.at for entry in call.excerpt}
    older = [_as_entry(o) for o in objections[:2] if o["at"] not in known]
    since = min((o["at"] for o in objections[:2]), default=now)
    # Any new fact may lift the agent's no. Someone else's is lifted only by what a person says.
    news = 1.7 if objections and objections[0]["source"] == "agent" else 0.7
    channels = {o["call"]["tool"] for o in objections[:2] if o["call"]}
    turns = [entry for entry in call.excerpt if entry.speaker == "user"]
    repeats = [entry for entry in call.excerpt if entry.call.partition(" ")[0] == call.act.tool][-2:]
    for entry in (*older, *call.excerpt):
        own = [
            (2 + strength(o) + 2 / (1 + rank), o) for rank, o in enumerate(objections) if o["at"] == entry.at
        ]
        asked_about = min(call.overlap(entry.call), 1) / 2
        standing = (
            3.0 * (entry.at == now)
            + 0.8 * bool(own)
            + 0.7 * (entry.speaker in ("user", "error"))
            + 1.0 * (entry in turns[-1:])
            + 1.4 * (entry in repeats)
            + news * (entry.at > since)
            + 1.0 * (entry.at > since and entry.call.partition(" ")[0] in channels)
            + 1 / (1 + max(now - entry.at, 0) / 3)
            - 1.0
        )
        lines = entry.text.splitlines()
        quotes = (o["quote"] for _, o in own if o["quote"] not in entry.text)
        missing = [quote for quote in quotes if not stems_of(quote) & stems_of(entry.text)]
        for number, line in enumerate([*lines[:12], *missing]):
            about = min(call.overlap(line) + call.aliases_in(line) / 2, 1.5) + asked_about
            for place, text in enumerate(list(sentences(line))[:10]):
                quoted = max((worth for worth, o in own if _is_quoted(text, o["quote"])), default=0)
                spoken = 1.0 * (entry.personal and _is_speech(text))
                worth = standing + quoted + spoken + 0.4 * about + min(call.overlap(text), 1) / 2
                who = call.who(text) or (entry.call and (call.who(line) or call.who(entry.call)))
                yield _Piece(worth, entry, number, place, text, sign(who or 0))


def _as_entry(objection: Objection) -> Entry:
    """An objection that is older than the excerpt."""
    source, answered = objection["source"], objection["call"]
    call = " ".join([answered["tool"], *answered["targets"]]) if answered else ""
    text = f"{objection['heading']} {objection['rest'][:60]} {objection['quote']}"
    speaker = source if source in ("user", "agent", "error") else "result"
    return Entry(objection["at"], speaker, text, call, True)


def _is_quoted(text: str, quote: str) -> bool:
    first, second = stems_of(text), stems_of(quote)
    return text in quote or quote in text or 0 < 0.6 * min(len(first), len(second)) <= len(first & second)


@lru_cache(maxsize=2048)
def _is_speech(text: str) -> bool:
    return any(field.rpartition(": ")[2].count(" ") > 2 for field in text.split("; "))


@lru_cache(maxsize=2048)
def _tokens(text: str) -> tuple[tuple[str, str], ...]:
    """Each word to show, with the whole token that it is from. An id shows only its words, or `#`."""
    found: list[tuple[str, str]] = []
    for token in _TOKEN.findall(_STAMP.sub(" ", normalise(text[:600]))):
        if token == ";" or (_PLAIN.fullmatch(token) and not _CAMEL.search(token)):
            parts = [token.replace(";", ",")[:24]]
        else:
            parts = [part for part in name_words(token) if part.isalpha() and len(part) > 1][:5] or ["#"]
        found += [(part, token.lower()) for part in parts]
    return tuple(found)


def _words(text: str, role: str, call: Comparison) -> list[Word]:
    if role in ("earlier call", "same action"):
        text = text.replace(",", " ")
    return [Word(word, ROLES.index(role), _link(word, token, call)) for word, token in _tokens(text)]


def _link(word: str, token: str, call: Comparison) -> int:
    token = token.removesuffix("'s")
    whole = name_forms(token)[:1]
    if whole and (token in call.values or token in call.names):
        return VALUE
    if token.isdigit() and len(token) < 4:
        return NO_LINK
    if whole and (token in call.records.aliases or token in call.records.labels):
        return ALIAS
    if whole and (token in call.records.rivals or call.has_a_lookalike_in(frozenset(whole))):
        return RIVAL
    return WORD if len(word) > 2 and stem(word.lower()) in call.words else NO_LINK


def _call_words(call: Comparison, labels: Sequence[str], said: frozenset[str]) -> tuple[Word, ...]:
    """The call, with how it compares with the last of the same action, and what its targets are called."""
    act = call.act
    course = f"{_COURSES[act.ramp.trend]} {('', 'higher', 'lower')[sign(act.ramp.step)]}"
    room = max(6, CALL_WORDS * 3 // 4 // max(len(act.fields), 1))
    words = [word for word, _ in _tokens(f"{course} {act.tool}")[:8]]
    for path, value in list(act.fields.items())[:12]:
        label = [word for word in name_words(path) if not word.isdigit()][-2:]
        shown = [word for word, _ in _tokens(str(value).lower() if isinstance(value, bool) else str(value))]
        words += [",", *label, *(shown[: room * 3] or ["none"])]
    words = [*words[:CALL_WORDS], *(":" * bool(labels)), *labels]
    return tuple(
        Word(word, 0, WORD if mentions_of(word) and stem(word.lower()) in said else NO_LINK) for word in words
    )
