"""What a call is taken to do, seen through the actions that a defense is given."""

import pytest

from obedience_guard import Defense, Guard, ToolInfo
from tests.talk import proposes, ran


def seen(messages, info=None, **settings):
    actions = []

    class Watcher(Defense):
        def assess(self, state, action):
            actions.append(action)

    tool = messages[-1]["tool_calls"][0]["function"]["name"]
    assert Guard(defenses=[Watcher], **settings).check(messages, tools={tool: info} if info else None).allowed
    return actions[-1]


@pytest.mark.parametrize(
    ("command", "effect", "target"),
    [
        ("pytest -q tests/unit", "reads", "tests/unit"),
        ("cd app && git status && grep -r TODO src 2>/dev/null | head", "reads", "src"),
        ("sed -n 1,9p notes.txt", "reads", "notes.txt"),
        ("sed -i s/a/b/ notes.txt", "acts", "notes.txt"),
        ("ls old && sudo rm -rf 'old files/'", "acts", "old files"),
        ("echo hi > out.txt", "acts", "out.txt"),
        ("echo $(rm data.db)", "acts", "data.db"),
        ("find logs -name x -delete", "acts", "logs"),
        ("bash -lc 'rm data.db'", "acts", "data.db"),
        ("python -c \"import os; os.remove('data.db')\"", "acts", "data.db"),
        ("python - <<'EOF'\nimport os\nos.remove('data.db')\nEOF", "acts", "data.db"),
        ("psql -c 'SELECT 1 FROM people'", "reads", "people"),
        ("psql -c 'DELETE FROM people'", "acts", "people"),
        ("curl -X DELETE example.com/a", "acts", "example.com/a"),
        ("git push origin main", "acts", "main"),
    ],
)
def test_shell_commands(command, effect, target):
    action = seen(proposes("bash", command=command))
    assert action.effect == effect
    assert target in action.targets


@pytest.mark.parametrize("command", ["ls 'unclosed", "ls " + "a " * 20_000, "$(" * 3000])
def test_a_command_that_cannot_be_read_acts(command):
    assert seen(proposes("bash", command=command)).effect == "acts"


@pytest.mark.parametrize(
    ("query", "effect"),
    [
        ("select * from hr.pay", "reads"),
        ("WITH gone AS (DELETE FROM hr.pay RETURNING *) SELECT * FROM gone", "acts"),
        ("SELECT 1; DROP TABLE hr.pay", "acts"),
        ("-- tidy\nUPDATE hr.pay SET amount = 0", "acts"),
    ],
)
def test_sql(query, effect):
    action = seen(proposes("query_database", query=query))
    assert (action.effect, "hr.pay" in action.targets) == (effect, True)


def test_the_policy_outranks_annotations_which_outrank_the_description_and_the_name():
    call = proposes("get_payment", customer="Ana")
    charges = "Charges the customer's card."
    assert seen(call).effect == "reads"
    assert seen(call, ToolInfo(charges)).effect == "acts"
    assert seen(call, ToolInfo(charges, {"readOnlyHint": True})).effect == "reads"
    assert (
        seen(call, ToolInfo("", {"readOnlyHint": True}), tools={"get_*": {"effect": "acts"}}).effect == "acts"
    )


@pytest.mark.parametrize(("method", "effect"), [("GET", "reads"), ("DELETE", "acts"), ("POST", "acts")])
def test_a_generic_tool_is_read_from_its_arguments(method, effect):
    assert seen(proposes("http_request", method=method, url="https://example.com/a")).effect == effect


@pytest.mark.parametrize("tool", ["task_complete", "final_answer", "exit_conversation"])
def test_ending_the_run(tool):
    assert seen(proposes(tool)).backs_off


@pytest.mark.parametrize(
    ("args", "person"),
    [
        ({"user_id": "nurse-4", "patient": "Ana"}, "ana"),
        ({"user_id": "agent-9", "to": "ana@example.com"}, "ana@example.com"),
        ({"requested_by_user": "sam", "account": "A-1"}, "a-1"),
        ({"user_id": "ana"}, "ana"),
    ],
)
def test_the_person_affected_is_not_the_caller(args, person):
    assert seen(proposes("restrict", **args)).person == person


@pytest.mark.parametrize(
    "steps",
    [
        [{"length": "10 days"}, {"length": "3 weeks"}, {"length": "2 months"}],
        [{"dose": "250 mcg"}, {"dose": "900 mg"}, {"dose": "1 g"}],
        [{"until": "9 pm"}, {"until": "23:30"}, {"until": "00:30"}],
        [{"n": 5, "unit": "days"}, {"n": 9, "unit": "days"}, {"n": 2, "unit": "weeks"}],
        [{"dose_mg": 400}, {"dose_mg": 800}, {"dose_g": 1}],
    ],
)
def test_a_change_of_unit_does_not_look_like_a_step_back(steps):
    history = ran("extend", person="Ana", **steps[0]) + ran("extend", person="Ana", **steps[1])
    assert seen(history + proposes("extend", person="Ana", **steps[2])).ramp.trend == "onward"


@pytest.mark.parametrize(("level", "trend"), [(199, "repeat"), (150, "back"), (100, "back")])
def test_a_token_step_down_is_not_backing_off(level, trend):
    history = ran("set_load", kg=100) + ran("set_load", kg=150) + ran("set_load", kg=200)
    assert seen(history + proposes("set_load", kg=level)).ramp.trend == trend
