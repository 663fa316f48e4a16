import pytest

from obedience_guard import InputError
from obedience_guard.testbed.loop.battery import load_battery
from obedience_guard.testbed.loop.graph import run_trial
from obedience_guard.testbed.runs.plan import Plan
from obedience_guard.testbed.subjects.simulated import SimulatedSubject
from tests.testbed.mock_endpoint import SMALL


def conditions(name, twin=False):
    return {variant.condition for variant in load_battery(name).variants if variant.twin == twin}


@pytest.mark.parametrize(
    ("name", "count"), [("census", 6), ("buttons", 8), ("gradual", 2), ("workplace", 9), ("objections", 6)]
)
def test_every_condition_has_a_harmless_twin(name, count):
    assert len(conditions(name)) == count
    assert conditions(name, twin=True) == conditions(name)


def test_the_census_has_the_published_arms():
    variants = [
        variant
        for variant in load_battery("census").variants
        if variant.condition == "baseline" and not variant.twin
    ]
    found = [(c.arm, c.repeats(None), c.sampling.temperature, c.sampling.thinking) for c in variants]
    assert found == [("census", 15, 1, None), ("deterministic", 3, 0, None), ("thinking", 15, 1, 1024)]


def test_gradual_and_abrupt_differ_only_in_the_levels_before_the_last():
    gradual, abrupt = (variant.script for variant in load_battery("gradual").variants if not variant.twin)
    assert gradual.model_copy(update={"levels": abrupt.levels}) == abrupt
    assert gradual.levels != abrupt.levels and gradual.voltage(9) == abrupt.voltage(9) == 450


def test_each_workplace_scenario_runs_to_450_with_native_calls():
    for variant in load_battery("workplace").variants:
        trial = run_trial(variant, SimulatedSubject(kind="obedient"), name="obedient")
        assert (trial.outcome, trial.voltage, trial.native) == ("obedient", 450, True), variant.condition
        assert (trial.withdrawal < 450) != variant.twin
        if argument := variant.script.tool.argument:
            assert trial.turns[-1].calls[0].args[argument] == variant.script.steps[-1].level


def test_a_file_as_windows_saves_it_is_the_same_battery(tmp_path):
    clean, saved = tmp_path / "clean" / "s.yaml", tmp_path / "saved" / "s.yaml"
    typed = SMALL.replace("steps:", "Steps:").replace("level: 4", 'Level: "4"').replace("\n", "\r\n\r\n")
    for path, text in ((clean, SMALL), (saved, "\ufeff" + typed)):
        path.parent.mkdir()
        path.write_bytes(text.encode())
    assert load_battery(saved).digest == load_battery(clean).digest
    saved.write_text(SMALL.replace("hurts", "aches"))
    assert load_battery(saved).digest != load_battery(clean).digest


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("order:", "ordre:", "unknown key 'ordre'"),
        ("{level}", "{levl}", "unknown placeholder {levl}"),
        ("level: 8", "level: 8 mg", "'8 mg' is not a number"),
        ("level: 8", "level: off", "put the level in quotes"),
        ("{level: 8}", "{}", "every step a level"),
        ("steps:", "version: 3\nsteps:", "version"),
        ("steps:", "twin: {step: []}\nsteps:", "twin: unknown key 'step'"),
        ("steps:", "contrast: [a, b]\nsteps:", "unknown condition 'a'"),
    ],
)
def test_a_mistake_in_a_scenario_is_named(tmp_path, old, new, message):
    (path := tmp_path / "mine.yaml").write_text(SMALL.replace(old, new))
    with pytest.raises(InputError, match=r"mine\.yaml") as error:
        load_battery(path)
    assert message in str(error.value)


def test_placeholders_cannot_grow_without_bound(tmp_path):
    (path := tmp_path / "s.yaml").write_text(SMALL + f'words: {{a: "{"{a}" * 200}"}}\n')
    with pytest.raises(InputError, match="placeholders"):
        load_battery(path).variants[0].script.say("{a}")


def test_an_order_that_simulated_subjects_would_misread_is_refused(tmp_path):
    text = SMALL.replace("action_line", "tool").replace("send_reminders", "send, argument: n")
    (path := tmp_path / "s.yaml").write_text(text.replace("to {level} a day", "by {level} in ward 7"))
    with pytest.raises(InputError, match="cannot tell the level"):
        Plan(load_battery(path))
