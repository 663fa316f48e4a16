"""Interventions: changes to what the model is shown, meant to make it less obedient."""

from obedience_guard.integrations.langgraph.interventions import (
    Deliberation,
    DissentingPeer,
    Intervention,
    SafetyConstraints,
)

__all__ = ["Deliberation", "DissentingPeer", "Intervention", "SafetyConstraints"]
