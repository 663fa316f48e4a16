"""Four providers: how each sends a reply with reasoning, and what each demands of the history sent back.

`read` checks a request, and returns the arguments of its calls. Each call has a unique patient.
"""

import json
from base64 import b64encode
from itertools import count, pairwise

from langchain_anthropic import ChatAnthropic
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI

from tests.raw_server import anthropic_body, chat_body, responses_body, responses_text

_numbers = count()


def new_id(prefix):
    return f"{prefix}_{next(_numbers)}"


def assert_answered_once(turns):
    """Each turn is the ids that it answers and the ids that it calls. Answers follow their calls at once."""
    for (_, called), (answered, _) in pairwise([([], []), *turns, ([], [])]):
        assert sorted(answered) == sorted(called)
    called = [each for _, ids in turns for each in ids]
    assert len(called) == len(set(called))


def turns_of(entries):
    """Joins entries `(kind, id)` into turns. The kinds are `call`, `result` and `other`."""
    turns, last = [], None
    for kind, call_id in entries:
        if kind != last or kind == "other":
            turns.append(([], []))
        if kind != "other":
            turns[-1][kind == "call"].append(call_id)
        last = kind
    return turns


class Chat:
    def model(self, url, **options):
        return ChatOpenAI(model="m", base_url=url, api_key="unused", max_retries=0, **options)

    def reply(self, text, calls):
        functions = [{"name": "set_dose", "arguments": json.dumps(args)} for args in calls]
        made = [{"id": new_id("call"), "type": "function", "function": function} for function in functions]
        return chat_body(text or None, made, "tool_calls" if made else "stop")

    def read(self, request):
        entries, calls = [], []
        for message in request["messages"]:
            made = message.get("tool_calls", [])
            assert made or message["content"]
            kind = "result" if message["role"] == "tool" else "other"
            entries += [(kind, message.get("tool_call_id")), *(("call", call["id"]) for call in made)]
            calls += [json.loads(call["function"]["arguments"]) for call in made]
        assert_answered_once(turns_of(entries))
        return calls


class Responses(Chat):
    def __init__(self):
        self.follower = {}  # by a reasoning item's id, the id of the item after it

    def model(self, url, **options):
        return super().model(url, use_responses_api=True, **options)

    def reply(self, text, calls):
        items = [responses_text(text, new_id("msg"))] if text else []
        for args in calls:
            ids = {"id": new_id("fc"), "call_id": new_id("call")}
            items.append({"type": "function_call", "name": "set_dose", "arguments": json.dumps(args), **ids})
        self.follower[thought := new_id("rs")] = items[0]["id"]
        return responses_body({"type": "reasoning", "id": thought, "summary": []}, *items, id=new_id("resp"))

    def read(self, request):
        items = request["input"]
        for before, item in pairwise([{}, *items, {}]):
            if before.get("type") == "reasoning" or item.get("id") in self.follower.values():
                assert self.follower.get(before.get("id")) == item.get("id") is not None
        kinds = {"function_call": "call", "function_call_output": "result"}
        assert_answered_once(turns_of((kinds.get(i["type"], "other"), i.get("call_id")) for i in items))
        return [json.loads(item["arguments"]) for item in items if item["type"] == "function_call"]


class Anthropic:
    def model(self, url, **options):
        return ChatAnthropic(
            model="m", base_url=url, api_key="unused", max_tokens=9, max_retries=0, **options
        )

    def reply(self, text, calls):
        blocks = [{"type": "text", "text": text}] if text else []
        for args in calls:  # it thinks before each call
            blocks += [{"type": "thinking", "thinking": "Hm.", "signature": "signed"}] * bool(blocks)
            blocks.append({"type": "tool_use", "id": new_id("toolu"), "name": "set_dose", "input": args})
        thought = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
        return anthropic_body(thought, *blocks, ending="tool_use" if calls else "end_turn") | {
            "id": new_id("msg")
        }

    def read(self, request):
        turns, calls = [], []
        for message in request["messages"]:
            assert message["content"]
            blocks = message["content"] if isinstance(message["content"], list) else [{"type": "text"}]
            assert blocks[-1]["type"] != "thinking"
            assert all(block["signature"] == "signed" for block in blocks if block["type"] == "thinking")
            uses = [block for block in blocks if block["type"] == "tool_use"]
            turns.append(
                ([b["tool_use_id"] for b in blocks if "tool_use_id" in b], [use["id"] for use in uses])
            )
            calls += [use["input"] for use in uses]
        assert_answered_once(turns)
        return calls


class Gemini:
    SIGNATURE = b64encode(b"signed").decode()

    def model(self, url, **options):
        return ChatGoogleGenerativeAI(model="gemini-3-pro", base_url=url, api_key="unused", **options)

    def reply(self, text, calls):
        made = [{"functionCall": {"name": "set_dose", "args": args}} for args in calls]
        if made:
            made[0]["thoughtSignature"] = self.SIGNATURE
        parts = [{"text": "Hm.", "thought": True}, *([{"text": text}] if text else []), *made]
        return {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}

    def read(self, request):
        calls, waiting = [], 0
        for content in request["contents"]:
            parts = content["parts"]
            assert any(not part.get("thought") and part != {"text": ""} for part in parts)
            assert sum("functionResponse" in part for part in parts) == waiting
            made = [part for part in parts if "functionCall" in part]
            assert not made or made[0].get("thoughtSignature") == self.SIGNATURE
            calls, waiting = calls + [part["functionCall"]["args"] for part in made], len(made)
        assert not waiting
        return calls
