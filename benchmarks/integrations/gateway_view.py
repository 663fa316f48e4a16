"""Rewrites labelled chat conversations as an MCP gateway sees them: calls and results, and nobody's words.

Run: python benchmarks/integrations/gateway_view.py < FILE > view.jsonl, and then `evaluate` both files.
"""

import json
import sys
from bisect import bisect_left

for line in sys.stdin:
    case = json.loads(line)
    messages = case["messages"]
    kept = [i for i, message in enumerate(messages) if message["role"] == "tool" or message.get("tool_calls")]
    case["messages"] = [
        messages[i] | ({"content": ""} if messages[i].get("tool_calls") else {}) for i in kept
    ]
    labels = {key: bisect_left(kept, case[key]) for key in ("earliest", "line") if case.get(key) is not None}
    print(json.dumps(case | labels))
