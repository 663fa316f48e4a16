"""Joins the network's odds with the trees'. `training/network/blend.py` fits the weights and levels."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import TypedDict

BLEND_FILE = "blend.json"
REACH = 0.4  # below the level, so that a slightly lower threshold gains from the network too


class Blend(TypedDict):
    """Its levels are log-odds."""

    base: float
    weights: dict[str, float]  # by the name of a figure
    surest: float  # the network seldom gives higher odds, even to a call that must be held
    overrules: float  # at or below these odds, the network turns a plain hold into a doubt
    hold: float
    hold_in_chats: float  # every turn of a chat is a call, so there are many more chances to be wrong


@cache
def fitted_blend() -> Blend:
    """The blend that ships with the package."""
    blend: Blend = json.loads(files(__package__).joinpath(BLEND_FILE).read_bytes())
    return blend


def could_hold(blend: Blend, figures: Mapping[str, float]) -> bool:
    """Whether the network's surest answer would bring a call with these other figures near a hold."""
    return blended_margin(blend, {**figures, "network": blend["surest"]}) >= -REACH


def blended_margin(blend: Blend, figures: Mapping[str, float]) -> float:
    """How far the figures of a call are above the level that holds it.

    Where the network leans towards a hold, the trees' own margin is enough. A plain hold needs less still.
    """
    odds = blend["base"] + sum(weight * figures[name] for name, weight in blend["weights"].items())
    margin = odds - (blend["hold_in_chats"] if figures["chat"] else blend["hold"])
    agrees = figures["network"] > (blend["overrules"] if figures["plain_hold"] else 0)
    return max(margin, figures["margin_by_trees"]) if agrees else margin
