"""One module for each tool whose exports are read. A tracer's `spans` gives the spans in one record."""
