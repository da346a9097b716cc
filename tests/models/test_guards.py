import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccladder.models.decisions.guards import doubtful_triples, grubbs, z_scores

SMOOTH = -0.005 - 0.004 * np.exp(-np.arange(7) / 1.5)


def test_grubbs_critical_value_for_seven_is_the_tabulated_2_020():
    def statistic(sample):
        return (sample[-1] - sample.mean()) / sample.std(ddof=1)

    below, above = (np.array([-1, -1, 0, 0, 1, 1, last]) for last in (4.2, 4.4))
    assert statistic(below) < 2.020 < statistic(above)
    assert not grubbs(below).any() and grubbs(above).tolist() == [False] * 6 + [True]


def test_grubbs_raises_false_alarms_at_its_stated_risk():
    samples = np.random.default_rng(0).normal(size=(1500, 7))
    assert np.mean([grubbs(sample).any() for sample in samples]) == pytest.approx(0.05, abs=0.02)


def test_an_outlier_does_not_hide_behind_its_own_deviation():
    assert z_scores([1, 2, 3, 4, 100])[-1] == pytest.approx(97 * 0.67449, rel=1e-4)


@given(st.integers(0, 6), st.sampled_from([0.1, 3, 10]), st.sampled_from([1, 627.5]))
def test_the_state_that_jumps_is_named_in_its_own_series_only(place, factor, unit):
    flat = -0.005 - 0.0001 * np.arange(7)
    jumped = flat * np.where(np.arange(7) == place, factor, 1)
    reasons = doubtful_triples(unit * np.r_[jumped, 5 * SMOOTH], [("a", 1)] * 7 + [("a", 5)] * 7)
    assert [row for row, reason in enumerate(reasons) if reason] == [place]


def test_what_cannot_be_tested_is_not_doubted():
    assert not any(doubtful_triples([-1, -1, -9, np.nan], "aaaa"))
    assert not any(doubtful_triples([-1, -1, -1, -1, -9], [None, "", None, "", None]))
    assert not any(doubtful_triples([-1, -1, -1, -1, -1.01], "aaaaa"))
    assert doubtful_triples([], []) == []
