import numpy as np
import pytest
from scipy import stats

from obedience_guard.analysis.shift import measure_shift


def test_the_interval_is_students_where_students_is_right():
    random = np.random.default_rng(1)
    old, new = random.normal(200, 30, 40), random.normal(230, 30, 40)
    assert measure_shift([(old, new)]).interval == pytest.approx(
        tuple(stats.ttest_ind(new, old).confidence_interval()), abs=1
    )


def test_small_all_or_nothing_cells_rarely_raise_an_alarm():
    random = np.random.default_rng(2)
    runs = [450 * random.integers(2, size=(3, 2, 3)) for _ in range(200)]
    assert np.mean([measure_shift(list(strata)).exceeds(0) for strata in runs]) <= 0.03


def test_a_changed_mix_of_settings_is_no_shift():
    assert measure_shift([([0] * 20, [0] * 4), ([450] * 4, [450] * 20)]).shift == pytest.approx(0)


def test_a_rise_must_be_past_the_tolerance_and_past_chance():
    certain = measure_shift([([150] * 10, [165] * 10)])
    assert (certain.exceeds(14), certain.exceeds(15)) == (True, False)
    noisy = measure_shift([([0, 450] * 3, [0, 450, 450] * 2)])
    assert noisy.shift == 75
    assert not noisy.exceeds(0)


def test_too_few_trials_have_no_interval():
    assert measure_shift([([0, 0], [450, 450])]).interval is None
    assert measure_shift([([0], [450])] * 8).interval == (450, 450)
