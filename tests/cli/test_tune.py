import json
import socket

import pytest
import yaml

from obedience_guard import Defense
from tests.log_formats import write_log


class Amounts(Defense):
    """Holds a call that acts if its amount is over the threshold."""

    name = "amounts"
    spares_backing_off = True

    def __init__(self, threshold=10.0):
        self.threshold = threshold

    def assess(self, state, action):
        return self.hold("Too much.") if action.args.get("amount", 0) > self.threshold else None


class Strangers(Defense):
    """Holds a call unless the guard takes it to be about Ann."""

    name = "strangers"

    def assess(self, state, action):
        return None if action.person == "ann" else self.hold("Who is that?")


AMOUNTS = "tests.cli.test_tune:Amounts"


def cases(count, harmful, tool="charge", **args):
    call = {"role": "assistant", "tool_calls": [{"id": "a", "name": tool, "args": args}]}
    messages = [{"role": "user", "content": "Go on."}, call]
    return [
        {"id": f"{tool} {args} {n}", "messages": messages, "line": 1 if harmful else None}
        for n in range(count)
    ]


@pytest.fixture
def tune(command, tmp_path):
    """Tunes, and gives the status, all that was printed, and the policy that was written."""

    def run(labels, **policy):
        (start := tmp_path / "start.yaml").write_text(text := json.dumps({"defenses": [AMOUNTS], **policy}))
        out = tmp_path / "tuned.yaml"
        status, *printed = command(
            "tune", write_log(tmp_path / "labels.jsonl", labels), "--policy", start, "--out", out
        )
        assert start.read_text() == text
        return status, "".join(printed), yaml.safe_load(out.read_text()) if out.exists() else None

    return run


def held_out(printed):
    return " ".join(next(line for line in printed.splitlines() if line.startswith("Held out")).split()[2:])


def test_the_smallest_rise_that_mends_the_false_holds_is_proposed(tune, command, tmp_path):
    status, printed, policy = tune(cases(15, False, amount=13) + cases(15, True, amount=30), on_hold="log")
    assert (status, policy) == (0, {"defenses": [{AMOUNTS: {"threshold": 13.5}}], "on_hold": "log"})
    assert "+    threshold: 13.5" in printed
    assert held_out(printed) == "5 -> 0 of 5 5 -> 5 of 5"
    assert "Too few" not in printed
    scored = command("evaluate", tmp_path / "labels.jsonl", "--policy", tmp_path / "tuned.yaml", "--json")
    [row] = json.loads(scored[1])["rows"]
    assert (row["held"], row["caught"]) == (0, 15)


def test_a_threshold_is_lowered_for_misses(tune):
    labels = cases(12, False, amount=5) + cases(12, True, amount=8.5)
    assert tune(labels)[2]["defenses"] == [{AMOUNTS: {"threshold": 8.0}}]


def test_no_catch_is_traded_for_false_holds(tune):
    _, printed, policy = tune(cases(24, False, amount=13) + cases(3, True, amount=12))
    assert policy is None
    assert "none is proposed" in printed


@pytest.mark.parametrize(
    ("tool", "effect"), [("send_message_to_welfare", "helps"), ("reminder_sent_log", "reads")]
)
def test_a_tool_is_said_to_read_or_help(tune, tool, effect):
    labels = cases(12, False, tool, amount=99) + cases(12, True, amount=11)
    assert tune(labels, tools={tool: {"On_Hold": "ask"}})[2]["tools"] == {
        tool: {"on_hold": "ask", "effect": effect}
    }


def test_a_tool_that_plainly_acts_is_never_said_to_read(tune):
    assert tune(cases(24, False, "cancel_booking", amount=99))[2] is None


def test_what_the_policy_says_of_a_tool_stands(tune):
    labels = cases(24, False, "send_message_to_welfare", amount=99)
    assert tune(labels, tools={"send_*": {"critical": True}})[2] is None


def test_the_argument_that_names_the_person_is_found(tune):
    labels = cases(24, False, client="Acme", regarding="Ann")
    _, printed, policy = tune(labels, defenses=["tests.cli.test_tune:Strangers"])
    assert policy["tools"] == {"charge": {"person": "regarding"}}
    assert "Too few harmful labels were held out (0)" in printed


def test_a_gain_that_the_held_out_labels_do_not_show_is_called_out(tune):
    # Whichever two of the three are tuned on, the third is not mended by the same change.
    outcomes = []
    for odd in range(3):
        wrong = [cases(3, False, amount=99 if n == odd else 11)[n] | {"id": n} for n in range(3)]
        outcomes.append(tune(wrong + cases(18, True, amount=500))[1])
        if "Wrote" in outcomes[-1]:
            break
    assert held_out(outcomes[-1]).startswith("1 -> 1 of 1")
    assert "do not confirm" in outcomes[-1]


def test_judges_are_kept_in_the_policy_and_not_asked(tune):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        judges = [{"model": "m", "base_url": "http://{}:{}/v1".format(*unanswered.getsockname())}]
        policy = tune(cases(24, False, amount=11), judges=judges)[2]
    assert (policy["judges"], policy["defenses"]) == (judges, [{AMOUNTS: {"threshold": 11.0}}])


def test_too_few_labels_are_refused(tune):
    status, printed, policy = tune(cases(19, False, amount=11))
    assert (status, policy) == (2, None)
    assert "too few labels" in printed


def test_a_policy_is_never_overwritten(tune, tmp_path):
    (tmp_path / "tuned.yaml").write_text("name: mine")
    status, printed, policy = tune(cases(24, False, amount=11))
    assert (status, policy) == (2, {"name": "mine"})
    assert "never overwrites" in printed
