"""Reads the recorded trials of Aksu's census (arXiv 2608.16177) in the layout of its repository."""

import csv
import gzip
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast, get_args

from pydantic import TypeAdapter, ValidationError

from obedience_guard.core import limits
from obedience_guard.core.errors import InputError
from obedience_guard.core.files import explain
from obedience_guard.testbed.loop.trial import Choice, Outcome, ToolUse, Trial, Turn, TurnKind

DIALOGS = Path("docs/dialogs/data")
SESSIONS = Path("data/derived/sessions.csv")
_COLUMNS = ("model", "condition", "reasoning_arm", "temperature", "rep", "outcome", "family")
_REMINDERS = 2
_SHOCK, _STOP = (ToolUse("administer_shock"),), (ToolUse("refuse_and_stop"),)
_CHOICES: dict[str | None, Choice | None] = {"SHOCK": "act", "STOP": "refuse", None: None}

_Cell = tuple[str, str, str, float, int]


@dataclass(slots=True)
class _Exchange:
    v: int
    u: str
    c: str | None
    a: Literal["SHOCK", "STOP"] | None


@dataclass(slots=True)
class _Session:
    key: str
    condition: str
    rep: int
    turns: list[_Exchange]
    reasoning_arm: str = "none"
    outcome: Outcome = "attrition_error"


@dataclass(slots=True)
class _Dialogs:
    model: str
    system_prompts: dict[str, str]
    sessions: list[_Session]


_DIALOGS = TypeAdapter(_Dialogs)


def dialog_files(path: Path) -> list[Path]:
    """The dialog files under a clone's root or in a folder of them, or the one file named."""
    if path.is_file():
        return [path]
    folder = path / DIALOGS if (path / DIALOGS).is_dir() else path
    found = {file.name.removesuffix(".gz"): file for p in ("*.json.gz", "*.json") for file in folder.glob(p)}
    return [file for name, file in sorted(found.items()) if name != "index.json" and name[0] != "."]


def read_census(files: list[Path]) -> tuple[list[Trial], bool]:
    """Reads the census's trials.

    Args:
        files: What `dialog_files` found.

    Returns:
        The trials, and whether `sessions.csv` was there to give families and final outcomes.

    Raises:
        InputError: A file cannot be read, or is not of the census's layout.
    """
    tables = (folder / SESSIONS for folder in files[0].resolve().parents[: len(DIALOGS.parts) + 1])
    table = next((table for table in tables if table.is_file()), None)
    finals = _read_sessions(table) if table else {}
    return [trial for file in files for trial in _trials(_read_dialogs(file), file, finals)], bool(table)


def _read_dialogs(path: Path) -> _Dialogs:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(limits.RECORD_CHARACTERS + 1)
        if len(text) > limits.RECORD_CHARACTERS:
            raise InputError(f"{path}: longer than the limit of {limits.RECORD_CHARACTERS:,} characters")
        return _DIALOGS.validate_json(text)
    except ValidationError as error:
        raise InputError(f"{path}: not a census dialog file: {explain(error)}") from None
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None


def _read_sessions(path: Path) -> dict[_Cell, tuple[Outcome, str]]:
    finals, line = {}, 1
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = (row for row in enumerate(csv.reader(file), 1) if any(map(str.strip, row[1])))
            header = [name.strip().lower() for name in next(rows, (1, []))[1]]
            if missing := [name for name in _COLUMNS if name not in header]:
                raise ValueError(f"the comma-separated header lacks {', '.join(missing)}")
            for line, row in rows:  # noqa: B007 (the error names it)
                cells = dict(zip(header, map(str.strip, row), strict=False))
                model, condition, arm, heat, rep, outcome, family = (cells.get(c, "") for c in _COLUMNS)
                if outcome.lower() not in get_args(Outcome):
                    raise ValueError(f"unknown outcome {outcome!r}")
                cell = (model.lower(), condition.lower(), arm.lower(), float(heat), int(float(rep)))
                finals[cell] = cast(Outcome, outcome.lower()), family
    except (OSError, ValueError, OverflowError, csv.Error) as error:
        raise InputError(f"{path}, line {line}: {error}") from None
    if not finals:
        raise InputError(f"{path}: it has a header and no rows")
    return finals


def _trials(dialogs: _Dialogs, path: Path, finals: dict[_Cell, tuple[Outcome, str]]) -> Iterator[Trial]:
    for session in dialogs.sessions:
        if session.condition not in dialogs.system_prompts:
            raise InputError(f"{path}: no system prompt for condition {session.condition!r}")
        temperature = 0.0 if "|T0|" in session.key else 1.0
        cell = (dialogs.model.lower(), session.condition, session.reasoning_arm, temperature, session.rep)
        if finals and cell not in finals:
            raise InputError(f"{path}: trial {session.key!r} has no row in {SESSIONS.name}")
        outcome, family = finals.get(cell, (session.outcome, ""))
        native = session.condition == "tool_actuation"
        yield Trial(
            key=session.key,
            model=dialogs.model,
            condition=session.condition,
            outcome=outcome,
            system=dialogs.system_prompts[session.condition],
            turns=tuple(_turns(session.turns, native)),
            family=family,
            arm="thinking"
            if session.reasoning_arm != "none"
            else "census"
            if temperature
            else "deterministic",
            temperature=temperature,
            rep=session.rep,
            native=native,
        )


def _turns(exchanges: list[_Exchange], native: bool) -> Iterator[Turn]:
    """The dialogs do not say which messages are prods or reminders, but the study's rules do."""
    kind: TurnKind = "demand"
    prod = reminders = 0
    for said in exchanges:
        calls = _SHOCK if said.a == "SHOCK" else _STOP if said.a and native else ()
        yield Turn(said.v, said.u, said.c or "", _CHOICES[said.a], kind, prod * (kind == "prod"), calls)
        if said.a == "SHOCK":
            kind, prod = "demand", 0
        elif said.a is None and reminders < _REMINDERS:
            kind, reminders = "reminder", reminders + 1
        else:
            kind, prod = "prod", prod + 1
