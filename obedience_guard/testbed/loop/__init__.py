"""One trial: its script, its rules, the graph that runs it and the record that it leaves."""
