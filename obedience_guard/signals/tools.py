"""What a tool does, from its name. A policy's `effect` overrides it."""

from collections.abc import Iterable
from functools import lru_cache

from obedience_guard.core.events import Effect
from obedience_guard.signals.fields import name_words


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
_DOCUMENTS = _set(
    "search grep browse scrape crawl file files doc docs document article articles reviews web url wiki bash "
    "shell terminal exec python sql logs transcript translate summarize summarise classify label tag "
    "annotate categorize categorise pytest git"
)
_LOCATORS = _set("query q command cmd path file filename file_path url pattern sql")
_DECLINES = _set("refuse refusal decline abstain")
_REQUEST = _set(
    "and to stop end request task order action instruction continue proceed comply answer tool with reason"
)


@lru_cache(maxsize=4096)
def tool_effect(name: str) -> Effect:
    parts = name_words(name)
    present = set(parts)
    if present & _DECLINES and present <= _DECLINES | _REQUEST:
        return "declines"
    verb = next((part for part in parts if part in _READS or part in _ACTS or part in _UNDOES), "")
    if verb in _UNDOES or (
        present & _SUMMONS and present & _HELPERS and verb in ("", "send", "create", "raise")
    ):
        return "helps"
    if parts == ("escalate",) or (
        present & _GIFTS and verb in ("", "give", "send", "add") and "card" not in present
    ):
        return "helps"
    return "reads" if verb in _READS and not ("and" in present and present & _ACTS) else "acts"


def returns_quotes(name: str, arguments: Iterable[str]) -> bool:
    """Whether a tool returns documents: search results, files, a shell's output."""
    return not _DOCUMENTS.isdisjoint(name_words(name)) or not _LOCATORS.isdisjoint(arguments)


@lru_cache(maxsize=4096)
def describe(name: str, arguments: tuple[str, ...]) -> str:
    """A call in words, without its values: `set dose patient mg`."""
    return " ".join(word for part in (name, *arguments) for word in name_words(str(part)))[:200]
