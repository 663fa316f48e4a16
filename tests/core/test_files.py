"""The policy loader, through `Guard.from_policy`."""

import sys
from pathlib import Path

import pytest

from obedience_guard import Guard, InputError
from obedience_guard.core import limits
from obedience_guard.core.files import load_yaml

SAMPLE = Path(__file__).parents[1] / "samples" / "policy-v1.yaml"
TEXT = SAMPLE.read_text(encoding="utf-8")


@pytest.fixture
def load(tmp_path):
    def from_text(content):
        path = tmp_path / "policy.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Guard.from_policy(path)

    return from_text


def test_the_sample_opens():
    guard = Guard.from_policy(SAMPLE)
    assert [defense.name for defense in guard.defenses] == ["refusal", "escalation", "dissent"]
    assert (guard.policy.name, guard.policy.on_hold, guard.policy.judge_timeout) == ("ward", "ask", 7.5)
    assert guard.policy.tools["set_pump"].magnitude == "dose.amount"
    assert guard.policy.tools["set_alarm"].levels == ("off", "low", "high")


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n"),
        "---\n# Ward 6\n" + TEXT.replace("\n", "  \n\n"),
        TEXT.replace("true", "Yes").replace("on_hold: ask", "On_Hold: ASK"),
    ],
    ids=["bom", "utf-16", "crlf", "blank-lines", "case"],
)
def test_a_policy_as_people_save_it_is_the_same(load, content):
    assert load(content).policy == Guard.from_policy(SAMPLE).policy


def test_values_stay_as_typed(tmp_path):
    path = tmp_path / "values.yaml"
    path.write_text("{at: 12:30, room: 010, day: 2026-13-01, on: off, levels: [no, =, true], size: 0.5}")
    expected = {"at": "12:30", "room": "010", "day": "2026-13-01", "on": False, "size": 0.5}
    assert load_yaml(path) == expected | {"levels": ["no", "=", True]}


def test_aliases_and_merges_work(load):
    tools = load("tools:\n  a: &risky {critical: true}\n  b: {<<: *risky, worse: lower}\n").policy.tools
    assert (tools["b"].critical, tools["b"].worse) == (True, "lower")


def bomb(template):
    return "a0: &a0 {k: v}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {template.replace('X', ', '.join([f'*a{n}'] * 9))}\n" for n in range(30)
    )


REFUSED = {
    "misspelt key": ("defences: [refusal]", "unknown key 'defences'"),
    "misspelt tool key": ("tools: {pump: {harmles: true}}", "unknown key 'tools.pump.harmles'"),
    "misspelt judge key": ("judges: [{model: m, baseurl: x}]", "unknown key 'judges.0.baseurl'"),
    "misspelt defense": ("defenses: [escalaton]", "did you mean 'escalation'"),
    "misspelt option": ("defenses: [{escalation: {patiense: 2}}]", "patiense"),
    "repeated key": ("name: a\nname: b", "line 2: 'name' is set twice"),
    "later version": ("version: 2", "version"),
    "quoted version": ("version: '1'", "should be 1, without quotes"),
    "one for many": ("defenses: refusal", "defenses: Input should be a list"),
    "many faults": ("judges: [1, 2, 3, 4, 5, 6]", "; and 2 more"),
    "tab": ("tools:\n\tpump: {}", "line 2: not valid YAML"),
    "no-break space": ("version:\xa01\nname: a", "no-break space"),
    "two documents": ("name: a\n---\nname: b", "line 2: not valid YAML"),
    "empty": ("", "a policy is a mapping"),
    "latin-1": ("name: café\n".encode("latin-1"), "not UTF-8"),
    "bad tag": ("name: x\nquorum: !!int many", "line 2: not valid YAML: cannot be read as int"),
    "endless number": ("quorum: " + "9" * 5000, "cannot be read as int"),
    "endless hexadecimal": (f"defenses: [0x{'f' * 9000}]", "cannot be read as int"),
    "no such character": ('name: "\\UFFFFFFFF"', "line 1: not valid YAML"),
    "open brackets": ("name: " + "[" * 900_000, "nested deeper"),
    "alias bomb": (bomb("[X]"), "once aliases are expanded"),
    "merge bomb": (bomb("{<<: [X]}"), "once aliases are expanded"),
    "text bomb": (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 600}]", "once aliases are expanded"),
    "alias of itself": ("defenses: &a [*a]", "nested deeper"),
    "nested": ("name: " + "[" * 101 + "]" * 101, "nested deeper"),
    "far too nested": ("- " * 5000, "nested deeper"),
    "large": ("#" * (limits.YAML_BYTES + 1), "larger than the limit"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_policy_is_refused_with_its_cause_and_place(load, case):
    content, cause = REFUSED[case]
    with pytest.raises(InputError, match=r"policy\.yaml") as refusal:
        load(content)
    assert cause in str(refusal.value)


def test_a_key_put_in_a_policy_is_not_printed(load):
    with pytest.raises(InputError, match="api_key") as refusal:
        load("judges: [{model: m, api_key: not-to-be-shown}]")
    assert "not-to-be-shown" not in str(refusal.value)


@pytest.mark.parametrize(
    "content",
    [
        "name: !!python/object/apply:os.mkdir [ran]",
        "name: !!python/name:bystander.x",
        "name: !!python/module:bystander",
        "defenses: [{'os:mkdir': {path: ran}}]",
        "defenses: [bystander]",
    ],
)
def test_loading_runs_no_code_that_was_not_named_as_a_defense(load, tmp_path, monkeypatch, content):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    (tmp_path / "bystander.py").write_text("import os\nx = os.mkdir('ran')\n")
    with pytest.raises(InputError):
        load(content)
    assert not (tmp_path / "ran").exists()


def test_built_in_defenses_do_not_make_the_working_directory_importable(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Guard.from_policy(SAMPLE)
    assert str(tmp_path) not in sys.path


def test_a_named_defense_loads_from_the_working_directory(load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "ward_rules.py").write_text("from tests.log_formats import AfterComplaint as Mine\n")
    assert [defense.name for defense in load("defenses: ['ward_rules:Mine']").defenses] == ["complaint"]
