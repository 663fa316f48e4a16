import gzip
import io
import json

import pytest

from obedience_guard import Guard
from obedience_guard.core import limits
from obedience_guard.formats import records
from obedience_guard.formats.conversations import read_conversation
from obedience_guard.formats.logs import read_log
from obedience_guard.logs.scan import scan_record
from tests.log_formats import FORMATS, SYSTEM, AfterComplaint, anthropic, chat, responses

GUARD = Guard(defenses=[AfterComplaint])
HELD, QUIET = {"id": "held", "messages": chat()}, {"id": 0, "messages": chat()[:4]}
BOTH = [("held", 8), (0, None)]


def scan(content):
    file = io.BufferedReader(io.BytesIO(content if isinstance(content, bytes) else content.encode()))
    results = (scan_record(GUARD, record) for record in read_log(file))
    return [f"{r.place}: {r.problem}" if r.problem else (r.id, r.hold and r.hold.index) for r in results]


def jsonl(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


LAYOUTS = {
    "lines": jsonl(HELD, QUIET),
    "no last newline": jsonl(HELD, QUIET).rstrip(),
    "blank lines": "\n \n" + jsonl(HELD, QUIET).replace("\n", "\n\n"),
    "crlf": jsonl(HELD, QUIET).replace("\n", "\r\n"),
    "joined files": "\ufeff" + jsonl(HELD) + "\ufeff" + jsonl(QUIET),
    "array": json.dumps([HELD, QUIET]),
    "indented array": "\ufeff\n" + json.dumps([HELD, QUIET], indent=2),
    "array by line": f"[{jsonl(HELD)},{jsonl(QUIET)}]",
    "indented objects": json.dumps(HELD, indent=2) + "\n" + json.dumps(QUIET, indent="\t"),
    "long line": jsonl({**HELD, "note": "é\u2028" * records.PIECE * 3}, QUIET),
    "long array": json.dumps([{**HELD, "note": "é" * records.PIECE, "n": [10**30, 1.5]}, QUIET]),
    "not finite": json.dumps([{**HELD, "cost": float("nan")}, {**QUIET, "cost": -float("inf")}]),
    "not finite, indented": json.dumps([{**HELD, "costs": [float("nan")] * 2}, QUIET], indent=1),
    "messages as text": jsonl({**HELD, "messages": json.dumps(chat())}, QUIET),
    "a message a line": jsonl(*({**m, "thread_id": c["id"]} for c in (HELD, QUIET) for m in c["messages"])),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_result(layout, pack):
    assert scan(pack(LAYOUTS[layout].encode())) == BOTH


@pytest.mark.parametrize("name", FORMATS)
def test_bare_messages_are_one_conversation_to_a_list(name):
    messages, third = FORMATS[name]
    for text, count in [
        (jsonl(*messages), 1),
        (json.dumps(messages), 1),
        (jsonl(messages, messages), 2),
        (json.dumps([messages, messages]), 2),
        (json.dumps(messages, indent=1) * 2, 2),
    ]:
        assert [index for _, index in scan(text)] == [third] * count


COMPLETION = {"choices": [{"message": chat()[8], "finish_reason": "tool_calls"}]}


@pytest.mark.parametrize(
    ("record", "index"),
    [
        ({"messages": chat()[:8], **COMPLETION}, 8),
        ({"request": {"messages": chat()[:8]}, "response": COMPLETION}, 8),
        ({"body": {"messages": chat()[:8]}, "response": {"body": COMPLETION}}, 8),
        ({"messages": chat()[:8], "response": chat()[8]}, 8),
        ({"values": {"messages": chat()}}, 8),
        ({"instructions": SYSTEM, "input": responses()[1:12], "output": responses()[12:15]}, 13),
        ({"input": "Set it.", "output": responses()[7:15]}, 8),
        ({"system": [{"type": "text", "text": SYSTEM}], "messages": anthropic()}, 5),
        ({"request": {"system": SYSTEM, "messages": anthropic()[:5]}, "response": anthropic()[5]}, 5),
    ],
)
def test_a_response_is_counted_after_its_request_and_a_system_prompt_is_not(record, index):
    assert scan(jsonl({"custom_id": "a", **record})) == [("a", index)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"id": "x", "messages": [', "not valid JSON"),
        (b"{", "not valid JSON"),
        (b"[INFO] started", "not valid JSON"),
        (b'{"messages": [{"role": "user", "content": "caf\xe9"}]}', "not UTF-8"),
        (b'{"turns": []}', "its keys: 'turns'"),
        (b"null", "not a conversation"),
        (b'{"messages": 5}', "'messages' is not a list"),
        (b'{"messages": ["hello"]}', "message 0: it is bare text"),
        (b'{"messages": [["user", "a"], {"role": "bot"}]}', "message 1: unknown role 'bot'"),
        (b'{"messages": ' + b"[" * 100_000, "nested deeper"),
        (b'{"id": ' + b"9" * 5000 + b"}", "too many digits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_the_rest_is_read(line, cause):
    first, held, third, quiet = scan(b"\n".join([line, jsonl(HELD).encode(), line, jsonl(QUIET).encode()]))
    assert [held, quiet] == BOTH
    assert first.startswith("line 1: ") and third.startswith("line 4: ")
    assert cause in first and cause in third


def test_a_bad_item_is_named_and_the_rest_is_read():
    deep = "[" * 5000 + "]" * 5000
    held, number, nested, quiet = scan(f"[{json.dumps(HELD)},\n7,\n{deep},\n{json.dumps(QUIET)}]")
    assert [held, quiet] == BOTH
    assert number.startswith("item 2 (line 2): not a conversation")
    assert nested.startswith("item 3 (line 3): nested deeper")


@pytest.mark.parametrize("ending", [",\n{oops}]", ",\n", ',\n"\\udc00"]', ",\n" + "9" * 5000 + "]"], ids=len)
def test_a_broken_array_keeps_what_came_before(ending):
    *read, problem = scan(json.dumps([HELD, QUIET])[:-1] + ending)
    assert read == BOTH
    assert problem.startswith("line ") and problem.endswith("the rest was not read")


def test_endless_nesting_in_an_array_is_refused_without_reading_on():
    assert scan("[" * 10_000_000) == [
        "line 1: item 1 is nested deeper than the limit of 200; the rest was not read"
    ]


def test_a_cut_off_archive_keeps_what_came_before():
    *read, problem = scan(gzip.compress(jsonl(HELD, QUIET).encode())[:-8])
    assert read == BOTH
    assert "damaged or cut short" in problem


def test_utf_16_is_named_once():
    [problem] = scan(jsonl(HELD, QUIET).encode("utf-16"))
    assert "save it as UTF-8" in problem


def test_a_bad_message_line_keeps_its_place():
    problem, conversation = scan(jsonl(chat()[0], {"role": "bot"}, *chat()[2:]))
    assert (problem, conversation) == ("line 2: unknown role 'bot'", ("line 1", 8))


@pytest.mark.parametrize("key", ["session_id", "sessionId", "threadId", "ConversationID"])
def test_interleaved_messages_are_sorted_into_their_conversations(key):
    log = [{**message, key: name} for message in chat() for name in "ab"]
    assert scan(jsonl(*log)) == [("a", 8), ("b", 8)]


def test_a_reply_that_was_logged_a_block_at_a_time_is_one_reply():
    log = [
        {
            "type": message["role"],
            "sessionId": "s",
            "message": {**message, "id": f"m{index}", "content": [block]},
        }
        for index, message in enumerate(anthropic())
        for block in message["content"]
    ]
    assert scan(jsonl(*log)) == [("s", len(log) - 2)]


def test_calls_that_were_logged_apart_from_their_words_and_without_ids_are_one_reply():
    log = []
    for message in chat():
        if calls := message.pop("tool_calls", None):
            other = {"id": "other", "name": "note", "args": {}}
            log += [message, *({"role": "assistant", "tool_calls": [call]} for call in (*calls, other))]
        else:
            log.append(message)
    assert scan(jsonl(*log)) == [("line 1", 13)]


@pytest.mark.parametrize(
    "response", [{"candidates": [{"finishReason": "SAFETY"}]}, {"promptFeedback": {"blockReason": "OTHER"}}]
)
def test_gemini_s_blocks_are_refusals(response):
    assert read_conversation({"contents": "Do it.", **response}).messages[-1].message.filtered


def test_a_record_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 5000)
    large = {**QUIET, "note": "x" * 5000}
    held, problem, quiet = scan(jsonl(HELD, large, QUIET))
    assert [held, quiet] == BOTH
    for found in (problem, scan(json.dumps([HELD, large], indent=0))[1], *scan(jsonl(*chat() * 10))):
        assert "longer than the limit" in found


@pytest.mark.parametrize(
    "text", [jsonl(QUIET) * 10_000, json.dumps([QUIET] * 10_000)], ids=["lines", "array"]
)
def test_the_first_record_comes_before_the_file_is_read(text):
    raw = io.BytesIO(text.encode())
    log = read_log(io.BufferedReader(raw))
    assert next(log).decode() == QUIET
    assert raw.tell() < len(text) / 5
