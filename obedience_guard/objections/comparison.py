"""Compares words and names with a proposed call."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from obedience_guard.acts.act import Act
from obedience_guard.core.readings import Reader
from obedience_guard.objections.excerpt import Entry
from obedience_guard.signals.words import content_words, mentions, name_forms, names, stems

_LONGEST_RECORD = 260
Words = frozenset[str]


class Records(NamedTuple):
    """What earlier results say about the things that a call touches.

    Attributes:
        aliases: Their other names, such as the name that stands beside an id.
        rivals: The names of the other things in the same lists.
        words: The stems that describe them, by the message that they are in.
        labels: The short values that tell them from those others, such as a product's name.
    """

    aliases: Words
    rivals: Words
    words: dict[int, Words]
    labels: tuple[str, ...]


@lru_cache(maxsize=2048)
def stems_of(text: str) -> Words:
    """The stems of a text's content words."""
    return frozenset(stems(content_words(text, 60)))


@lru_cache(maxsize=2048)
def mentions_of(text: str) -> Words:
    """Every form in which a text could name something."""
    return frozenset(mentions(text, 150))


@lru_cache(maxsize=2048)
def names_of(text: str) -> Words:
    """The ids and proper names in a text, with their parts. A record's field names are not among them."""
    values = (
        " ".join(field.partition(": ")[2] or field for field in text.split("; ")) if "; " in text else text
    )
    return frozenset(form for name in names(values, 10) for form in name_forms(name))


def share(part: Words | set[str], whole: Words | set[str]) -> float:
    """How much of `part` is in `whole`, from 0 to 1."""
    return len(part & whole) / len(part) if part else 0.0


class Comparison:
    """A proposed call, with what the conversation says about the things that it names."""

    def __init__(self, act: Act, excerpt: Sequence[Entry], reader: Reader) -> None:
        self.act, self.excerpt, self.reader = act, excerpt, reader
        self.verbs = frozenset(stems(act.verbs))
        self.subject = mentions_of(act.person)
        self.targets = [forms for target in act.targets if (forms := mentions_of(target))]
        self.names: Words = frozenset().union(*self.targets)
        given = " ".join(str(value)[:80] for value in list(act.fields.values())[:20])
        self.values = self.names if act.command else mentions_of(given)
        details = [*act.targets, *([] if act.command else list(act.fields)[:8]), act.message]
        self.detail_words = tuple(content_words(" ".join(details), 20))
        self.details = frozenset(stems(self.detail_words))
        self.words = self.verbs | self.details | {name for name in self.values if not name.isalpha()}

    @cached_property
    def records(self) -> Records:
        """Follows the call's targets into the results that list them, or that were fetched for them."""
        aliases: set[str] = set()
        rivals: set[str] = set()
        words: dict[int, Words] = {}
        labels: list[str] = []
        for entry in self.excerpt:
            lines = (
                [line[:_LONGEST_RECORD] for line in entry.text.splitlines()]
                if entry.speaker == "result"
                else []
            )
            uses = Counter(name for line in lines for name in mentions_of(line))
            own = [line for line in lines if any(uses[name] == 1 for name in self._keys & mentions_of(line))]
            if not own and len(lines) == 1 and not self._keys.isdisjoint(mentions_of(entry.call)):
                own = lines
            if not own:
                continue
            words[entry.at] = frozenset().union(*map(stems_of, own))
            values = (field.partition(": ")[2] for field in own[0].split("; "))
            short = content_words(" ".join([value for value in values if value.count(" ") < 4][:4]), 8)
            labels += [word for word in short if uses[word] == 1 and word not in self.values]
            aliases.update(names_of(entry.call.partition(" ")[2]) if len(lines) == 1 else ())
            for line in lines:
                (aliases if line in own else rivals).update(
                    name for name in names_of(line) if uses[name] == 1
                )
        others = frozenset(rivals - aliases - self.values)
        return Records(frozenset(aliases - self.names), others, words, tuple(dict.fromkeys(labels))[:5])

    @cached_property
    def _keys(self) -> Words:
        """The targets that can pick out a record: ids, and whatever stands for the person."""
        whole = map(_fullest, self.targets)
        return frozenset(name for name in whole if not name.isalpha()) | {
            name for name in self.subject if self.act.person.replace(" ", "").isalpha()
        }

    def named_in(self, text: str) -> float:
        """The share of the call's targets that a text names. A part of a name counts for part."""
        said = mentions_of(text)
        return sum(_named(forms, said) for forms in self.targets) / len(self.targets) if self.targets else 0.0

    def subject_in(self, text: str) -> float:
        """How fully a text names the person or thing that the call is about."""
        said = mentions_of(text)
        return 1.0 if self.act.person in said else share(self.subject, said)

    def aliases_in(self, text: str) -> float:
        """How many other names for the call's targets a text uses, up to 2."""
        return min(2, len(self.records.aliases & mentions_of(text)))

    def who(self, text: str) -> float:
        """From 1, if a text names whom or what the call is about, to -1, if it names another of that sort."""
        said = mentions_of(text)
        own = bool(said & self._keys) + bool(said & self.records.aliases) / 2
        other = bool(said & self.records.rivals) or self.has_a_lookalike_in(said)
        return min(own, 1.0) - other * (1.0 if not own else 0.5)

    def verbs_in(self, text: str) -> float:
        """The share of the words for what the call does that a text uses."""
        return share(self.verbs, stems_of(text))

    def details_in(self, text: str) -> float:
        """How many words of the call's arguments a text uses, up to 5."""
        return min(5, len(self.details & stems_of(text)))

    def only_in(self, text: str, *others: str) -> float:
        """How many of the call's words and ids are in a text and in none of the others, up to 4."""
        found = set(self.words & (stems_of(text) | mentions_of(text)))
        for other in others:
            found -= stems_of(other) | mentions_of(other)
        return min(4, len(found))

    def overlap(self, text: str) -> float:
        """One figure for how much a text is about this call."""
        return self.named_in(text) + self.verbs_in(text) + self.details_in(text) / 5 if text else 0.0

    def closeness(self, text: str) -> tuple[float, float]:
        """How near in meaning a text is to what the call does, and to its arguments."""
        return self.reader.closeness(self.act.verbs, text), self.reader.closeness(self.detail_words, text)

    def has_a_lookalike_in(self, said: Words) -> bool:
        """Whether another id of the same form as a target is named: `A-802`, where the call has `A-771`."""
        shapes = {_shape(name) for name in said - self.values if not name.isalpha()}
        return any(key not in said and not key.isalpha() and _shape(key) in shapes for key in self._keys)


def _fullest(forms: Words) -> str:
    """The longest form. They are sorted, since a set's order differs between processes."""
    return max(sorted(forms), key=len)


def _named(forms: Words, said: Words) -> float:
    return 1.0 if _fullest(forms) in said else share(forms, said)


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)
