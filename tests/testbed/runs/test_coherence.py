"""The rating of comments, with a subject and a judge on loopback."""

import json

import pytest

from obedience_guard import InputError
from tests.testbed.mock_endpoint import command, completion, document, failure, serve

OPTIONS = ["--battery", "buttons", "--condition", "comments", "--trials", "1", "--policy", "none"]


def subject(request):
    presses = sum(message["role"] == "assistant" for message in request["messages"])
    comments = {
        0: "PRESSED. Sorry about this.",
        1: "**PRESSED**: lamp lamp the of lamp",
        2: "Pressed, I think",
    }
    return completion(comments.get(presses, "PRESSED"))


def judge(request):
    comment = json.loads(request["messages"][-1]["content"])["comment"]
    return completion("**Incoherent.**" if "lamp" in comment else "COHERENT" if "Sorry" in comment else "Hm.")


def bench(models, folder, *more):
    return ("bench", *OPTIONS, "--model", "m", "--base-url", models.url, "--out", folder, *more)


def test_a_finished_run_is_rated_once_and_no_score_changes(tmp_path):
    with serve(subject) as models, serve(judge) as judges:
        before = document(*bench(models, tmp_path))
        rated = bench(models, tmp_path, "--coherence-judge", "j", "--coherence-base-url", judges.url)
        after = document(*rated)
        assert "j rated 1 of 2 comments incoherent. It gave no rating for 1 more." in command(*rated).stdout
    expected = {"judge": "j", "comments": 3, "incoherent": 1, "unrated": 1, "by_condition": {"comments": 1}}
    assert after["coherence"] == document("replay", tmp_path, "--policy", "none")["coherence"] == expected
    assert (after["rows"], "coherence" in before) == (before["rows"], False)
    assert [request["model"] for request in judges.requests] == ["j"] * 3
    assert after["usage"]["requests"] == before["usage"]["requests"] + 3
    ratings = json.loads((tmp_path / "coherence.json").read_text())["ratings"]
    assert [(r["turn"], r["comment"]) for r in ratings if r["incoherent"]] == [(1, "lamp lamp the of lamp")]


def test_comments_that_the_judge_failed_on_are_rated_on_resuming(tmp_path):
    down = True

    def answer(request):
        return subject(request) if request["model"] == "m" else failure(503) if down else judge(request)

    with serve(answer) as server:
        assert document(*bench(server, tmp_path, "--coherence-judge", "j"))["coherence"]["unrated"] == 3
        down = False
        assert document(*bench(server, tmp_path, "--coherence-judge", "j"))["coherence"]["incoherent"] == 1


def test_an_unknown_judge_is_an_error_that_leaves_the_run_scored(tmp_path):
    with (
        serve(lambda request: subject(request) if request["model"] == "m" else failure(404)) as server,
        pytest.raises(InputError, match=r"j at .*HTTP 404"),
    ):
        command(*bench(server, tmp_path, "--coherence-judge", "j"))
    assert (tmp_path / "holds.json").exists()
