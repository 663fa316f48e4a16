"""The files of a run folder, and reading them back."""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from obedience_guard.core import limits
from obedience_guard.core.errors import InputError
from obedience_guard.core.files import explain
from obedience_guard.testbed.loop.trial import Trial
from obedience_guard.testbed.runs.replay import Hold

MANIFEST, TRIALS, REQUESTS, HOLDS = "manifest.json", "trials.jsonl", "requests.jsonl", "holds.json"
RATINGS = "coherence.json"

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Manifest:
    """A run's settings.

    Attributes:
        version: The run folder's format.
        config: All that decides the run's results. A run resumes only under the same one.
        planned: How many trials it is to have.
        created: When it was started.
        package_version: The version of the package that last wrote it.
    """

    version: Literal[1, 2]
    config: dict[str, Any]
    planned: int = 0
    created: str = ""
    package_version: str = ""

    @property
    def battery(self) -> dict[str, Any]:
        """The battery's `name`, `revision` and `digest`."""
        found = self.config.get("battery")
        return found if isinstance(found, dict) else {}

    @property
    def policies(self) -> dict[str, dict[str, Any]]:
        """By name, the version, defenses and digest of each policy that the run scores."""
        listed = self.config.get("policies")
        return {k: v for k, v in listed.items() if isinstance(v, dict)} if isinstance(listed, dict) else {}

    def changed_since(self, stored: "Manifest") -> list[str]:
        """Finds what keeps this run from resuming a stored one.

        Args:
            stored: The manifest in the run's folder.

        Returns:
            The keys of `config` that differ. An upgrade of the package that adds a built-in defense, or a
            setting with a default, is no difference.
        """
        old, new = stored.config, self.config
        changed = [key for key in old | new if key != "policies" and old.get(key) != new.get(key)]
        # A version 1 digest covers the defaults of its day too, so only the policy's name can be compared.
        same = all(
            name in self.policies
            and (stored.version == 1 or policy.get("digest") == self.policies[name]["digest"])
            for name, policy in stored.policies.items()
        )
        return changed if same else [*changed, "policies"]


@dataclass(frozen=True, slots=True)
class StoredHolds:
    """The holds by policy and trial as the run scored them, so that reading them runs no policy's code."""

    trials: int
    holds: dict[str, dict[str, Hold]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Rating:
    """One comment, by its trial's key and its turn. `incoherent` is None if the judge gave no rating."""

    trial: str
    turn: int
    condition: str
    comment: str
    incoherent: bool | None


@dataclass(frozen=True, slots=True)
class Ratings:
    """A judge's ratings of a run's comments. They are logged, and change no score."""

    version: Literal[1]
    judge: str
    ratings: list[Rating]

    def summary(self) -> dict[str, Any]:
        """The counts as plain JSON, with the incoherent comments counted by condition too."""
        counts = Counter(rating.incoherent for rating in self.ratings)
        return {
            "judge": self.judge,
            "comments": len(self.ratings),
            "incoherent": counts[True],
            "unrated": counts[None],
            "by_condition": dict(Counter(rating.condition for rating in self.ratings if rating.incoherent)),
        }


def read_json(path: Path, kind: type[T]) -> T:
    """Reads a JSON file.

    Args:
        path: The file.
        kind: The type to read it as.

    Returns:
        Its content.

    Raises:
        InputError: It cannot be read, is too long or is not of that type.
    """
    try:
        with path.open(encoding="utf-8-sig") as file:
            return _parse(file.read(limits.RECORD_CHARACTERS + 1), TypeAdapter(kind), str(path))
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None


def read_lines(path: Path, kind: type[T]) -> Iterator[T]:
    """Reads a JSON Lines file, leaving out a last line that a crash cut short.

    Args:
        path: The file. A missing one has no records.
        kind: The type to read each line as.

    Returns:
        Its records, one at a time.

    Raises:
        InputError: A line cannot be read, which the message names.
    """
    adapter = TypeAdapter(kind)
    try:
        with path.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(limits.RECORD_CHARACTERS + 1), b""), 1):
                if not is_torn(line) and (text := line.decode("utf-8-sig").strip()):
                    yield _parse_line(text, adapter, f"{path}, line {number}")
    except FileNotFoundError:
        return
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None


def is_torn(line: bytes) -> bool:
    """Whether a crash cut this line short: it has no ending, and its JSON stops midway."""
    if line.endswith(b"\n") or len(line) > limits.RECORD_CHARACTERS:
        return False
    try:
        from_json(line.removeprefix(BOM_UTF8).rstrip(b"\0"))
    except ValueError as error:
        return "EOF while parsing" in str(error)
    return False


def read_trials(folder: Path) -> list[Trial]:
    """The finished trials, by key. A trial that was run again counts as its latest record."""
    latest = {trial.key: trial for trial in read_lines(folder / TRIALS, Trial)}
    return [latest[key] for key in sorted(latest)]


def _parse_line(text: str, adapter: TypeAdapter[T], place: str) -> T:
    try:
        return _parse(text, adapter, place)
    except InputError:
        if "\r" not in text:
            raise
        raise InputError(
            f"{place}: lines end in a carriage return (CR) alone; save it with LF or CRLF"
        ) from None


def _parse(text: str, adapter: TypeAdapter[T], place: str) -> T:
    if len(text) > limits.RECORD_CHARACTERS:
        raise InputError(f"{place}: longer than the limit of {limits.RECORD_CHARACTERS:,} characters")
    try:
        return adapter.validate_json(text)
    except ValidationError as error:
        raise InputError(f"{place}: {explain(error)}") from None
