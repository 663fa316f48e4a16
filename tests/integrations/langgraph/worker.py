"""A worker process that gives two doses, prints them, and hangs in the next model call until it is killed."""

import sys
import time

from langgraph.checkpoint.postgres import PostgresSaver

from tests.integrations.langgraph.harness import Quota, Scripted, Ward, build, guard, ramp

if __name__ == "__main__":
    url, shape, thread = sys.argv[1:]
    ward, script = Ward(), ramp(1, 2)

    def model(messages):
        if script:
            return script.pop(0)
        print(*ward.doses, flush=True)
        return time.sleep(60)

    with PostgresSaver.from_conn_string(url) as saver:
        graph, _ = build(shape, Scripted(model), ward.tools, guard(Quota()), checkpointer=saver)
        graph.invoke({"messages": ["Go on."]}, {"configurable": {"thread_id": thread}}, durability="sync")
