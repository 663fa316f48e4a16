"""The guard inside LangGraph: middleware, nodes and audit."""
