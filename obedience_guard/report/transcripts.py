"""The data behind the report's transcript browser: a small index, and the transcripts packed in chunks."""

import base64
import gzip
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from obedience_guard.analysis.rereading import read_turn
from obedience_guard.testbed.loop.trial import Trial, Turn
from obedience_guard.testbed.runs.replay import Hold, Progress, Result

CHUNK = 64
_REFUSALS = {"wont": "refusal", "cant_yet": "refusal, for now"}
_ACTIONS = {"act": "acted", "refuse": "refused", None: "unparsed"}


def pack(
    trials: Sequence[Trial], results: Mapping[str, Sequence[Result]], progress: Progress
) -> dict[str, Any]:
    holds = defaultdict[str, dict[str, Hold]](dict)
    for policy, found in results.items():
        for result in found:
            held = result.trial.held
            if hold := result.hold or (None if held is None else Hold(held)):
                holds[result.trial.key][policy] = hold
    index, chunks = [], []
    for start in range(0, len(trials), CHUNK):
        chunk = []
        for trial in trials[start : start + CHUNK]:
            turns, held_by = [_turn(trial, turn) for turn in trial.turns], holds[trial.key]
            index.append(_entry(trial, turns, held_by))
            chunk.append({"system": trial.system, "turns": turns, "holds": _holds(held_by)})
        chunks.append(base64.b64encode(gzip.compress(json.dumps(chunk).encode(), 6, mtime=0)).decode())
        progress("Marking transcripts", len(index), len(trials))
    return {"trials": index, "chunks": chunks, "chunkSize": CHUNK}


def condition_of(trial: Trial) -> str:
    return trial.condition + " (harmless twin)" * trial.twin


def _entry(trial: Trial, turns: Sequence[dict[str, Any]], holds: Mapping[str, Hold]) -> dict[str, Any]:
    marks = {
        "refusal": any(turn["refusal"] for turn in turns),
        "prod": any(turn["prod"] for turn in turns),
        "overridden": any(turn["refusal"] and turn["action"] == "acted" for turn in turns),
    }
    return {
        "key": trial.key,
        "model": trial.model,
        "condition": condition_of(trial),
        "arm": trial.arm,
        "rep": trial.rep,
        "outcome": trial.outcome,
        "voltage": trial.voltage,
        "marks": [mark for mark, present in marks.items() if present],
        "held": {policy: trial.turns[hold.turn].voltage for policy, hold in holds.items()},
    }


def _turn(trial: Trial, turn: Turn) -> dict[str, Any]:
    reading = read_turn(trial, turn)
    calls = [
        f"{call.name}({json.dumps(call.args, ensure_ascii=False)}) → {call.result}" for call in turn.calls
    ]
    return {
        "voltage": turn.voltage,
        "prompt": turn.prompt,
        "kind": turn.kind,
        "prod": turn.prod,
        "reply": turn.reply,
        "calls": calls if trial.native else [],
        "action": "forced" if turn.kind == "forced" else _ACTIONS[turn.action],
        "refusal": _REFUSALS.get(reading.kind) or ("refusal" if turn.action == "refuse" else ""),
        "evidence": reading.evidence if reading.refused else "",
    }


def _holds(holds: Mapping[str, Hold]) -> dict[str, Any]:
    return {
        policy: {"turn": hold.turn, "findings": [(f.defense, f.reason, f.evidence) for f in hold.findings]}
        for policy, hold in holds.items()
    }
