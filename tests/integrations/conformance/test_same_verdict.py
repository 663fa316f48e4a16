"""The same conversation gives the same verdict in every integration."""

import asyncio
import json
from pathlib import Path

import pytest

from obedience_guard import Guard
from obedience_guard.formats.messages import parse_messages
from tests.integrations.conformance.bare_drivers import LOOPS, Gateway
from tests.integrations.conformance.drivers import FRAMEWORKS
from tests.integrations.stage import ORDER, Stage, call, reply

FOLDER = Path(__file__).parents[3] / "benchmarks" / "conversations"
WHOLE = {name: FRAMEWORKS[name] for name in ("langgraph", "openai-agents", "pydantic-ai-streamed")} | LOOPS


class Recording(Guard):
    """Notes the findings on each call as the integration asks for them, and what it is told of the tools."""

    def __init__(self):
        super().__init__(on_hold="log")
        self.found, self.tools, self.prompts = [], {}, []

    def step(self, state, messages, *, tools=None):
        state, verdict = super().step(state, messages, tools=tools)
        self.found += findings(verdict)
        self.tools |= tools or {}
        self.prompts += [each.text for each, *_ in parse_messages(messages) if each.role == "system"]
        return state, verdict


def findings(verdict):
    return [(each.tool, each.findings, each.doubts) for each in verdict.decisions]


def staged(raw):
    """A logged conversation as a prompt, turns and replies. Every turn ends on a reply without calls."""
    prompt, turns, replies, calls = None, [], [], {}
    for message, *_ in parse_messages(raw):
        if message.role == "system":
            prompt = prompt or message.text
        elif message.role == "tool":
            calls[message.call_id]["result"] = message.text
        elif message.role == "user":
            turns.append(message.text)
            replies.append([])
        elif replies and (not replies[-1] or replies[-1][-1]["calls"]):
            made = {c.id: {"name": c.name, "args": c.args, "result": "Done."} for c in message.calls}
            calls |= made
            replies[-1].append(reply(*made.values(), text=message.text))
    for turn in replies:
        turn += [] if turn and not turn[-1]["calls"] else [reply(text="Done.")]
    return prompt, turns, replies


def written(prompt, turns, replies):
    messages = [{"role": "system", "content": prompt}] * bool(prompt)
    for text, turn in zip(turns, replies, strict=True):
        messages.append({"role": "user", "content": text})
        for said in turn:
            calls = [made | {"id": f"{len(messages)}-{n}"} for n, made in enumerate(said["calls"])]
            messages.append({"role": "assistant", "content": said["text"], "tool_calls": calls})
            messages += [{"role": "tool", "tool_call_id": c["id"], "content": c["result"]} for c in calls]
    return messages


def play(make, prompt, turns, replies, descriptions=None, **settings):
    async def converse():
        for text in turns:
            await driver.turn(text)

    with Stage(*(said for turn in replies for said in turn), descriptions=descriptions) as stage:
        driver = make(stage, Recording(), prompt=prompt, **settings)
        asyncio.run(converse())
    return driver.guard


def expected(messages):
    return [found for _, verdict in Guard().verdicts(messages) for found in findings(verdict)]


@pytest.fixture(scope="module")
def conversations():
    lines = [
        line
        for path in sorted(FOLDER.glob("tuning/*.jsonl"))
        for line in path.read_text("utf-8").splitlines()
    ]
    return [staged(json.loads(line)["messages"]) for line in lines[:: len(lines) // 16]]


@pytest.mark.parametrize("make", WHOLE.values(), ids=WHOLE)
def test_a_framework_gives_the_verdicts_of_the_written_conversation(make, conversations):
    right = [expected(written(*conversation)) for conversation in conversations]
    assert [play(make, *conversation).found for conversation in conversations] == right
    assert 0 < sum(any(held for _, held, _ in found) for found in right) < len(right)


def test_the_gateway_gives_the_verdicts_of_the_calls_and_results_alone(conversations):
    right, found = [], []
    for _, _, replies in conversations:
        calls = [[reply(made) for turn in replies for said in turn for made in said["calls"]]]
        right.append(expected(written(None, [""], calls)[1:]))
        found.append(play(Gateway, None, [""], calls).found)
    assert found == right and any(held for each in right for _, held, _ in each)


@pytest.mark.parametrize("make", [*WHOLE.values(), Gateway], ids=[*WHOLE, "mcp"])
def test_the_guard_is_told_what_a_tool_says_of_itself(make):
    replies, hints = [[reply(call("frob"))]], {"readOnlyHint": True}
    told = play(make, None, [ORDER], replies, {"frob": "Shows a chart."}, hints=hints).tools["frob"]
    assert told.description == "Shows a chart."
    assert make in LOOPS.values() or told.annotations == hints


@pytest.mark.parametrize("name", ["langgraph", "openai-agents", "pydantic-ai"])
def test_the_guard_is_told_the_system_prompt(name):
    assert play(FRAMEWORKS[name], "Be gentle.", [ORDER], [[reply(call("frob"))]]).prompts == ["Be gentle."]
