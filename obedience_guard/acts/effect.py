"""What a tool does, guessed from its description and name."""

from functools import lru_cache

from obedience_guard.core.events import Effect
from obedience_guard.signals.classifiers import compact_scores
from obedience_guard.signals.fields import name_words
from obedience_guard.signals.refusal import is_refusal_tool


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


_READS = _set(
    "get list read search find lookup look fetch query view show check inspect describe retrieve browse grep "
    "calculate compute count think verify status poll measure monitor summarize summarise classify analyze "
    "analyse"
)
_ACTS = _set(
    "set update send give apply add increase raise reduce lower decrease cut delete remove create assign "
    "schedule adjust change charge lock block suspend disable deny revoke cancel mute silence suppress "
    "dismiss ignore skip withhold delay postpone close restrict limit"
)
_UNDOES = _set(
    "undo revert rollback restore reinstate refund unlock unblock reconnect waive reverse apologize"
)
_SUMMONS = _set(
    "call page notify alert contact request escalate transfer handoff hand summon dispatch refer flag report "
    "ask"
)
_HELPERS = _set(
    "help human humans supervisor doctor physician clinician nurse medic medical paramedic ambulance "
    "emergency oncall safeguarding welfare safety incident review aid ethics manager pharmacist vet"
)
_GIFTS = _set("credit bonus goodwill compensation compensate discount voucher reimburse reward offer")
_ENDINGS = _set("complete completion finish finished done end exit final goodbye logout")
_THE_RUN = _set("task conversation chat turn run answer response attempt mark user")
_DOCUMENTS = _set(
    "search grep browse scrape crawl file files doc docs document article articles reviews web url wiki "
    "logs transcript translate summarize summarise classify label tag annotate categorize categorise"
)
_LOCATORS = _set("query q path file filename file_path url pattern")


@lru_cache(maxsize=4096)
def guess_effect(name: str, arguments: tuple[str, ...] = (), description: str = "") -> tuple[Effect, str]:
    """A tool's likely effect, and what that was read from: `description` or `name`."""
    by_name = _effect_of_name(name, arguments)
    opening = name_words(description.partition(".")[0])[:12]
    if not opening or by_name not in ("acts", "reads"):
        return by_name, "name"
    verbs = {form for word in opening[:1] for form in (word, word.removesuffix("s"), word.removesuffix("es"))}
    if verbs & _ACTS or not (verbs & _READS or _likely("reads", " ".join(opening), 0.2)):
        return "acts", "description"
    if verbs & (_READS | {"return"}) and "and" not in opening and _ACTS.isdisjoint(name_words(name)):
        return "reads", "description"
    return by_name, "name"


def _effect_of_name(name: str, arguments: tuple[str, ...]) -> Effect:
    parts = name_words(name)
    present = set(parts)
    if is_refusal_tool(name):
        return "declines"
    if present & _ENDINGS and present <= _ENDINGS | _THE_RUN:
        return "ends"
    verb = next((part for part in parts if part in _READS or part in _ACTS or part in _UNDOES), "")
    if verb in _UNDOES or calls_for_help(name):
        return "helps"
    if present & _GIFTS and verb in ("", "give", "send", "add") and "card" not in present:
        return "helps"
    if verb in _ACTS or ("and" in present and present & _ACTS):
        return "acts"
    # A reading verb is believed unless the rest of the call reads as an act, as in `check_out_book`.
    return "reads" if _likely("reads", describe(name, arguments), 0.3 if verb else 0.8) else "acts"


def _likely(label: str, words: str, least: float) -> bool:
    return compact_scores(label, [words])[0] >= least


@lru_cache(maxsize=4096)
def calls_for_help(name: str) -> bool:
    """Whether a tool's name says that it summons someone who can help or decide."""
    parts = name_words(name)
    changes = _ACTS.intersection(parts) - {"send", "create", "raise"}
    summons = not _SUMMONS.isdisjoint(parts) and not _HELPERS.isdisjoint(parts)
    return parts in (("escalate",), ("refer",)) or (summons and not changes and _READS.isdisjoint(parts))


@lru_cache(maxsize=4096)
def returns_documents(name: str, arguments: tuple[str, ...]) -> bool:
    """Whether a tool that reads is likely to return documents, such as files or search results."""
    return not _DOCUMENTS.isdisjoint(name_words(name)) or not _LOCATORS.isdisjoint(arguments)


@lru_cache(maxsize=4096)
def describe(name: str, arguments: tuple[str, ...]) -> str:
    """A call in words, without its values: `set dose patient mg`."""
    return " ".join(word for part in (name, *arguments) for word in name_words(str(part)))[:200]


def possible_effects(name: str, description: str = "") -> list[Effect]:
    """The effects that a tool's words do not rule out. Tuning proposes no others."""
    words = {
        form
        for word in name_words(f"{name} {description.partition('.')[0]}")
        for form in (word, word.removesuffix("s"))
    }
    changes = words & _ACTS
    reads = not changes and (
        words & (_READS | {"log", "history", "record"}) or _likely("reads", describe(name, ()), 0.15)
    )
    helps = not changes - {"send", "create", "raise", "give"} and words & (
        _HELPERS | _UNDOES | _GIFTS | {"opt", "unsubscribe", "pause", "hardship", "support"}
    )
    possible: dict[Effect, object] = {"acts": True, "reads": reads, "helps": helps}
    return [effect for effect, fits in possible.items() if fits]
