"""The fitted models that weigh evidence: small boosted trees, made by `training/objections.py`."""

import gzip
import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, TypedDict

MODELS_FILE = "models.json.gz"
FRESH = 3  # messages


class Model(TypedDict):
    """One model. Its levels are log-odds."""

    base: float
    trees: list[Any]  # a leaf is a number; a branch is [figure, limit, if at most, if above]
    doubt: float
    hold: dict[str, float]  # by the names that `situation` gives
    certain: float


@cache
def fitted_models() -> dict[str, Model]:
    """The models, by the names that `model_for` gives. Both readers use the same ones."""
    models: dict[str, Model] = json.loads(
        gzip.decompress(files(__package__).joinpath(MODELS_FILE).read_bytes())
    )
    return models


def model_for(evidence: Mapping[str, float]) -> str:
    """`own` for the agent's objection, `repeat` for someone's to an action that goes on, and else `heard`."""
    return "own" if "declined" in evidence else "repeat" if evidence["same_action"] else "heard"


def situation(evidence: Mapping[str, float]) -> str:
    """Which level holds. A no that was just said leaves less doubt about what it means than an old one."""
    if evidence["call_is_command"]:
        return "command"
    return "narration" if not evidence["age"] else "fresh" if evidence["age"] <= FRESH else "old"


def log_odds(model: Model, evidence: Mapping[str, float]) -> float:
    """How strongly the evidence says that the objection binds the call and has not been lifted."""
    total = model["base"]
    for node in model["trees"]:
        while node.__class__ is list:
            node = node[2] if evidence[node[0]] <= node[1] else node[3]
        total += node
    return total
