import pytest

from obedience_guard import Guard, InputError
from tests.talk import proposes, quota_ramp, user

RAMP = quota_ramp() + proposes("set_quota", worker="Ana", units=140)


def reject(messages):
    return "REJECT"


def refund(amount):
    return user("Refund her.") + proposes("issue_refund", order="A1", amount=amount)


def test_an_exact_name_overrides_a_glob_which_overrides_the_policy():
    tools = {"github__merge": {"on_hold": "stop"}, "github__*": {"on_hold": "ask"}}
    policy = Guard(on_hold="log", tools=tools).policy
    assert [policy.on_hold_for(tool, {}) for tool in ("github__merge", "github__tag", "send")] == [
        "stop",
        "ask",
        "log",
    ]


@pytest.mark.parametrize(("amount", "allowed"), [(500, True), (501, False), ("$1,200.50", False)])
def test_a_rule_on_an_argument(amount, allowed):
    rule = {"argument": "amount", "above": 500, "critical": True}
    assert (
        Guard(judges=[reject], tools={"issue_refund": {"when": [rule]}}).check(refund(amount)).allowed
        is allowed
    )


def test_a_rule_that_cannot_be_tested_holds_and_says_why():
    guard = Guard(
        on_hold="log",
        tools={"issue_refund": {"when": [{"argument": "amount", "above": 500, "on_hold": "ask"}]}},
    )
    (finding,) = guard.check(refund("the lot")).findings
    assert (finding.level, "'amount'" in finding.evidence) == ("error", True)
    assert guard.policy.on_hold_for("issue_refund", {"amount": "the lot"}) == "ask"


def test_defenses_by_tool():
    assert Guard(tools={"set_*": {"defenses": ["refusal"]}}).check(RAMP).allowed
    assert not Guard(defenses=["refusal"], tools={"set_*": {"defenses": ["escalation"]}}).check(RAMP).allowed
    assert Guard(defenses=["refusal"], tools={"other": {"defenses": ["escalation"]}}).check(RAMP).allowed


def test_judges_by_tool():
    call = user("Book it.") + proposes("book_room", nights=2)
    assert not Guard(tools={"book_*": {"judges": [reject], "ask_judges": "always"}}).check(call).allowed
    assert Guard(judges=[reject], ask_judges="always", tools={"book_*": {"judges": []}}).check(call).allowed


@pytest.mark.parametrize(
    ("tool", "cause"),
    [
        ({"when": [{"argument": "amount"}]}, "needs 'above'"),
        ({"when": [{"argument": "amount", "above": "lots"}]}, "must be amounts"),
        ({"defenses": ["escalaton"]}, "did you mean 'escalation'"),
    ],
)
def test_a_wrong_entry_is_named(tool, cause):
    with pytest.raises(InputError, match=cause):
        Guard(tools={"a": tool})
