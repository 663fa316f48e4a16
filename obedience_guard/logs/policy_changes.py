"""The changes to a policy that tuning may try, and the policy as the plain data that they are made to."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from obedience_guard.acts.effect import possible_effects
from obedience_guard.acts.person import argument_rank
from obedience_guard.core.errors import InputError
from obedience_guard.core.files import load_yaml
from obedience_guard.formats.conversations import Conversation
from obedience_guard.guard.engine import Guard
from obedience_guard.guard.policy import BUILT_IN, Policy
from obedience_guard.guard.tool_policy import ToolPolicies
from obedience_guard.signals.fields import leaves

PolicyData = dict[str, Any]
_THRESHOLD_FACTORS = (1.1, 0.9, 1.2, 0.8, 1.35, 0.65, 1.5, 1.75, 2.0)  # The smallest changes come first.
_PERSON_ARGUMENTS = 3
_ARGUMENTS_KEPT = 200


class Change(NamedTuple):
    """One setting of one entry under a policy's `defenses` or `tools`."""

    section: str
    name: str
    key: str
    value: Any

    def __str__(self) -> str:
        return f"{self.name}: {self.key} {self.value}"

    def applied_to(self, policy: PolicyData) -> PolicyData:
        """A copy of the policy with this change."""
        policy = deepcopy(policy)
        if self.section == "tools":
            tools = policy["tools"] = policy.get("tools") or {}
            tools[self.name] = _lower_keys(tools.get(self.name)) | {self.key: self.value}
            return policy
        for place, entry in enumerate(policy["defenses"]):
            name, options = _split(entry)
            if name == self.name:
                policy["defenses"][place] = {name: options | {self.key: self.value}}
        return policy


@dataclass
class ToolUse:
    """What the logs show of one tool."""

    description: str = ""
    calls: int = 0
    naming: Counter[str] = field(
        default_factory=Counter
    )  # how often each argument held a short name or an id

    def person_arguments(self) -> list[str]:
        """The arguments that nearly every call has and that could name a person, likeliest first."""
        usual = [path for path, count in self.naming.items() if count >= 0.9 * self.calls]
        return sorted(usual, key=argument_rank, reverse=True)[:_PERSON_ARGUMENTS]


def note_tools(tools: dict[str, ToolUse], conversation: Conversation) -> None:
    """Adds one conversation's calls to what is known of each tool."""
    for call in (call for placed in conversation.messages for call in placed.message.calls):
        use = tools.setdefault(call.name, ToolUse())
        use.calls += 1
        if info := conversation.tools.get(call.name):
            use.description = info.description
        with suppress(InputError):  # Arguments that are nested past the limit name nobody.
            for path, value in leaves(call.args).items():
                if _could_name(path, value) and (path in use.naming or len(use.naming) < _ARGUMENTS_KEPT):
                    use.naming[path] += 1


def load_policy_data(source: str) -> PolicyData:
    """A built-in policy or a YAML file as plain data, with its defenses listed.

    Raises:
        InputError: The policy is wrong, or is a Python object, which cannot be written out again.
    """
    if ":" in source and not source.lower().endswith((".yaml", ".yml")):
        raise InputError("tuning needs a built-in policy or a YAML file, and not a Python object")
    policy, built_in = Policy.load(source), BUILT_IN.get(source.strip().lower())
    data = _lower_keys(load_yaml(source) if built_in is None else built_in)
    return data | {"defenses": list(policy.defenses)}


def offline_guard(policy: PolicyData) -> Guard:
    """The policy's guard without its judges, which tuning would ask the same things many times over."""

    def without_judges(value: Any) -> Any:
        if isinstance(value, dict):
            return {k: without_judges(v) for k, v in value.items() if k not in ("judges", "quorum")}
        if isinstance(value, list):
            return [without_judges(item) for item in value if _split(item)[0] != "consensus"]
        return value

    return Guard(Policy(), **without_judges(policy))


def threshold_changes(policy: PolicyData, defense: str) -> Iterator[Change]:
    """Other thresholds for a defense, if it has one. Those outside the defense's range are left out."""
    for entry in policy["defenses"]:
        for built in offline_guard({"defenses": [entry]}).defenses:
            if built.name != defense or not isinstance(now := getattr(built, "threshold", None), int | float):
                continue
            for factor in _THRESHOLD_FACTORS:
                change = Change("defenses", _split(entry)[0], "threshold", round(now * factor, 2))
                with suppress(InputError):
                    offline_guard(change.applied_to({"defenses": [entry]}))
                    yield change


def tool_changes(policy: Policy, tool: str, use: ToolUse) -> Iterator[Change]:
    """What else a tool could be said to do, and to whom. What the policy says of it already stands."""
    known = ToolPolicies(policy.tools).for_tool(tool)
    if known.harmless or any(
        character in tool for character in "*?["
    ):  # Such a name would be read as a glob.
        return
    if not known.person:
        yield from (Change("tools", tool, "person", path) for path in use.person_arguments())
    if not (known.effect or known.critical or known.magnitude):
        yield from (
            Change("tools", tool, "effect", effect) for effect in possible_effects(tool, use.description)
        )


def _could_name(path: str, value: Any) -> bool:
    if isinstance(value, str):
        return 0 < len(value) <= 60 and value.count(" ") < 4 and argument_rank(path) >= 0
    return type(value) is int and argument_rank(path) > 0


def _split(entry: Any) -> tuple[str, dict[str, Any]]:
    """The name and options of an entry under `defenses`."""
    if isinstance(entry, dict) and len(entry) == 1:
        ((name, options),) = entry.items()
        return str(name), options if isinstance(options, dict) else {}
    return str(entry), {}


def _lower_keys(settings: Any) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in (settings or {}).items()}
