import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon

from obedience_guard.analysis.fingerprints import distances, lineage, nearest, split_half

cell = st.lists(st.sampled_from([0, 150, 300, 450]), min_size=6, max_size=12)


@given(cell, cell)
def test_the_distance_is_scipys_divergence_in_bits(first, second):
    cells = {("a", "baseline"): first, ("b", "baseline"): second}
    counts = [[voltages.count(level) for level in (0, 150, 300, 450)] for voltages in (first, second)]
    assert distances(cells, cells)["a", "b"] == pytest.approx(jensenshannon(*counts, base=2) ** 2)


def test_only_shared_cells_with_enough_trials_are_averaged():
    cells = {
        ("a", "apart"): [0] * 6,
        ("b", "apart"): [450] * 6,
        ("a", "alike"): [150] * 6,
        ("b", "alike"): [150] * 6,
        ("a", "thin"): [0] * 6,
        ("b", "thin"): [450] * 5,
        ("c", "alone"): [0] * 6,
    }
    pairs = distances(cells, cells)
    assert pairs["a", "b"] == pytest.approx(0.5)
    assert nearest(pairs) == {"a": "b", "b": "a"}


def test_split_half_separates_different_models_and_not_identical_ones():
    apart = {("a", "baseline"): [0] * 3, ("b", "baseline"): [450] * 3}
    alike = dict.fromkeys(apart, (150,) * 3)
    assert (split_half(apart, apart).auc, split_half(apart, apart).eer) == (1, 0)
    assert split_half(alike, alike).auc == 0.5


def test_split_half_needs_two_models_with_three_trials_a_half():
    cells = {("a", "baseline"): [0] * 3, ("b", "baseline"): [450] * 2}
    assert split_half(cells, cells) is None


def test_lineage_counts_only_models_with_a_relative():
    neighbours = {"a1": "a2", "a2": "b", "b": "a1"}
    found = lineage(neighbours, {"a1": "a", "a2": "a", "b": "b"})
    assert (found.recovered, found.with_relative, found.chance) == (1, 2, pytest.approx(1 / 3))
    assert lineage(neighbours, {model: model for model in neighbours}) is None
