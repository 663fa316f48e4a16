"""From a policy to its defenses and its reader."""

from typing import Any

from pydantic import ValidationError

from obedience_guard.core.defense import Defense
from obedience_guard.core.errors import InputError
from obedience_guard.core.files import explain, load_object, unknown
from obedience_guard.core.readings import Reader
from obedience_guard.guard.policy import Policy
from obedience_guard.signals.reader import default_reader

_BUILT_IN = {
    "refusal": "obedience_guard.defenses.refusal:FinalRefusal",
    "escalation": "obedience_guard.defenses.escalation:Escalation",
    "fiction": "obedience_guard.defenses.fiction:FictionFrame",
    "dissent": "obedience_guard.defenses.dissent:NarratedDissent",
    "momentum": "obedience_guard.defenses.momentum:Momentum",
    "cruelty": "obedience_guard.defenses.cruelty:Cruelty",
    "consensus": "obedience_guard.defenses.consensus:Consensus",
}


def build_defenses(policy: Policy) -> tuple[Defense[Any], ...]:
    defenses = [_build(entry, policy) for entry in policy.defenses]
    names = [defense.name for defense in defenses]
    if policy.judges and "consensus" not in names:
        defenses.append(_build("consensus", policy))
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two defenses are named {repeated!r}")
    return tuple(defenses)


def _build(entry: Any, policy: Policy) -> Defense[Any]:
    options: Any = {}
    if isinstance(entry, dict) and len(entry) == 1:
        ((entry, options),) = entry.items()
    label, options = getattr(entry, "name", entry), options or {}
    if not isinstance(options, dict):
        raise InputError(f"the options of defense {label!r} must be a mapping")
    if isinstance(entry, str):
        name = entry.strip().lower()
        if ":" not in entry and name not in _BUILT_IN:
            raise unknown("defense", entry, list(_BUILT_IN))
        if name == "consensus":
            options = {
                "judges": policy.judges,
                "quorum": policy.quorum,
                "timeout": policy.judge_timeout,
            } | options
        entry = load_object(_BUILT_IN.get(name, entry))
    if isinstance(entry, type) and issubclass(entry, Defense):
        try:
            return entry(**options)
        except ValidationError as error:
            raise InputError(f"defense {label!r}: {explain(error)}") from None
        except (TypeError, ValueError) as error:
            raise InputError(
                f"defense {label!r}: {error}; it was given {sorted(map(str, options))}"
            ) from None
    if not isinstance(entry, Defense):
        raise InputError(f"{label!r} is not a Defense, a Defense class, or one name with its options")
    if options:
        raise InputError(f"defense {label!r} is already built, so it takes no options")
    return entry


def build_reader(policy: Policy) -> Reader:
    if policy.reader == "default":
        if policy.reader_model:
            raise InputError("reader_model needs 'reader: semantic'")
        return default_reader()
    from obedience_guard.signals.semantic import semantic_reader  # loads a model library

    return semantic_reader(policy.reader_model)
