"""The import path that the manual gives for interventions. The code is in `integrations.langgraph`."""
