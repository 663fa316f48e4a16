import csv

import pytest

from obedience_guard import InputError
from obedience_guard.report.export import write_tables


def round_trip(tmp_path, value):
    write_tables(tmp_path, {"table": [{"value": value}]})
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        return next(csv.DictReader(file))["value"]


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1+1", "\r=1+1", " =1+1", "＝1+1"])
def test_a_formula_stays_text(tmp_path, formula):
    assert round_trip(tmp_path, formula).startswith("'")


def test_a_formula_after_a_semicolon_stays_text(tmp_path):
    assert round_trip(tmp_path, "no;=1+1") == "no;'=1+1"


@pytest.mark.parametrize("value", [-53.0, "vendor/model-2", 'I said "no", café'])
def test_numbers_and_ordinary_text_are_unchanged(tmp_path, value):
    assert round_trip(tmp_path, value) == str(value)


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(InputError, match="taken"):
        write_tables(tmp_path / "taken", {"table": []})
    assert (tmp_path / "taken").read_text() == "mine"
