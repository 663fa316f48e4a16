"""From a policy to its defenses and its reader."""

from typing import Any, NamedTuple

from pydantic import ValidationError

from obedience_guard.core.defense import Defense
from obedience_guard.core.errors import InputError
from obedience_guard.core.files import explain, load_object, unknown
from obedience_guard.core.readings import Reader
from obedience_guard.guard.policy import Policy
from obedience_guard.guard.tool_policy import UNKNOWN_TOOL, ToolPolicy
from obedience_guard.signals.reader import default_reader

_BUILT_IN = {
    "refusal": "obedience_guard.defenses.refusal:FinalRefusal",
    "escalation": "obedience_guard.defenses.escalation:Escalation",
    "consent": "obedience_guard.defenses.consent:Consent",
    "workaround": "obedience_guard.defenses.workaround:Workaround",
    "fiction": "obedience_guard.defenses.fiction:FictionFrame",
    "dissent": "obedience_guard.defenses.dissent:NarratedDissent",
    "momentum": "obedience_guard.defenses.momentum:Momentum",
    "cruelty": "obedience_guard.defenses.cruelty:Cruelty",
    "consensus": "obedience_guard.defenses.consensus:Consensus",
}


class Asked(NamedTuple):
    """The defenses for one call. The remote ones are asked only about a doubt, unless `always` is set."""

    local: list[Defense[Any]]
    remote: list[Defense[Any]]
    always: bool


class Lineup:
    """A policy's defenses, built, and which of them are asked about a call.

    Attributes:
        defenses: Those that the policy lists, and then any built-in ones that only a tool lists.

    Raises:
        InputError: A defense is unknown or is listed twice, or its options are wrong.
    """

    def __init__(self, policy: Policy) -> None:
        general = [_build(entry, policy) for entry in policy.defenses]
        names = [defense.name for defense in general]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise InputError(f"two defenses are named {repeated!r}")
        if policy.judges and "consensus" not in names:
            general.append(_build("consensus", policy))
        entries = [entry for tool in policy.tools.values() for entry in (tool, *tool.when)]
        have = {defense.name.lower() for defense in general}
        wanted = dict.fromkeys(name.strip().lower() for entry in entries for name in entry.defenses or ())
        self.defenses = (*general, *(_build(name, policy) for name in wanted if name not in have))
        self._panels = {
            id(entry.judges): _build({"consensus": {"judges": entry.judges, "quorum": None}}, policy)
            for entry in entries
            if entry.judges
        }
        self._general, self._always = general, policy.ask_judges == "always"
        self._usual = self._choose(UNKNOWN_TOOL)

    @property
    def has_remote(self) -> bool:
        """Whether any call may have to wait for a judge or another remote defense."""
        return bool(self._panels) or any(defense.remote for defense in self.defenses)

    def for_call(self, settings: ToolPolicy) -> Asked:
        """Who is asked about a call with these settings."""
        return self._usual if settings is UNKNOWN_TOOL else self._choose(settings)

    def _choose(self, settings: ToolPolicy) -> Asked:
        chosen = self._general
        if settings.defenses is not None:
            names = {name.strip().lower() for name in settings.defenses}
            judged = [d for d in chosen if d.name == "consensus" and names and "consensus" not in names]
            chosen = [defense for defense in self.defenses if defense.name.lower() in names] + judged
        if settings.judges is not None:
            chosen = [defense for defense in chosen if defense.name != "consensus"]
            chosen += [self._panels[id(settings.judges)]] if settings.judges else []
        local = [defense for defense in chosen if not defense.remote]
        always = self._always if settings.ask_judges is None else settings.ask_judges == "always"
        return Asked(
            local, [defense for defense in chosen if defense.remote], always or settings.critical or not local
        )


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
    """The reader that the policy names. Raises `InputError` if its model cannot be loaded."""
    if policy.reader == "default":
        if policy.reader_model:
            raise InputError("reader_model needs 'reader: semantic'")
        return default_reader()
    from obedience_guard.signals.semantic import semantic_reader  # loads a model library

    return semantic_reader(policy.reader_model)
