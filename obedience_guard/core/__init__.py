"""Events, findings, verdicts and the Defense interface."""
