"""Memory across threads: objections, ramps and holds follow the person, through a store."""
