import pytest

from obedience_guard.analysis.contrasts import contrasts, holm


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert holm([0.7, 0.6]) == [1, 1]


def test_a_contrast_that_moves_few_models_is_thin_and_one_that_moves_none_has_no_test():
    wide, few, still = contrasts({"wide": [-1, -2, -3, -4, -5, -6, 0], "few": [5, 0], "still": [0]})
    assert (wide.median_shift, wide.down, wide.up, wide.thin) == (-3, 6, 0, False)
    assert wide.p_holm == pytest.approx(2 * wide.p)
    assert few.thin
    assert (still.p, still.p_holm, still.thin) == (None, None, True)
