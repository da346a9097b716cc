import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ccladder.models.adviser import Adviser
from ccladder.models.decisions.calibration import error_below, error_log_density
from ccladder.models.decisions.screening import CAUTION, screen
from ccladder.models.records import Forecast, Goal, Hits

ERRORS = stats.t(4)


def forecast(mean, spread=1.0):
    half, zeros = spread * ERRORS.ppf(0.95), np.zeros(len(mean))
    return Forecast(mean, mean - half, mean + half, zeros + spread, zeros, zeros > 0, np.full((len(mean), 1), -1))


def test_the_closed_form_is_the_errors_distribution():
    edges = np.array([-np.inf, -30, -1, 0, 0.2, 5, np.inf])
    assert error_below(edges) == pytest.approx(ERRORS.cdf(edges))
    assert error_log_density(edges) == pytest.approx(ERRORS.logpdf(edges) - ERRORS.logpdf(0))


@pytest.mark.parametrize("hits", [Hits(-1, 1), Hits(high=0), Hits(count=2000), Hits(count=500, highest=True)])
def test_probabilities_are_calibrated(hits):
    rng = np.random.default_rng(0)
    mean = rng.uniform(-8, 8, 8000)
    truth = mean + CAUTION * ERRORS.rvs(len(mean), random_state=rng)
    ranks = (-truth if hits.highest else truth).argsort().argsort()
    actual = ranks < hits.count if hits.count else (hits.low <= truth) & (truth <= hits.high)
    found = screen(hits, forecast(mean), np.full(len(mean), np.nan))
    for low, high in ((0, 0.1), (0.1, 0.5), (0.5, 1)):
        among = (low <= found.probability) & (found.probability < high)
        assert actual[among].mean() == pytest.approx(found.probability[among].mean(), abs=0.05)
    assert found.expected_missed == pytest.approx((actual & ~found.hit).sum(), rel=0.15)


@given(st.lists(st.integers(-20, 20), min_size=1), st.integers(1, 12), st.booleans())
def test_a_list_of_known_values_is_exact(values, count, highest):
    values = np.array(values, dtype=float)
    found = screen(Hits(count=count, highest=highest), forecast(-values), values)
    assert sorted(values[found.hit], reverse=highest) == sorted(values, reverse=highest)[:count]


def test_a_known_value_overrules_the_forecast():
    found = screen(Hits(0, 1), forecast(np.array([50.0, 0.5])), np.array([1.0, 1.1]))
    assert found.probability.tolist() == [1, 0] and found.expected_missed == found.expected_false == 0


def test_a_campaign_spends_its_labels_at_the_edge_and_finds_the_hits(make_pool, simulation):
    pool, truth = make_pool(500)
    goal = Goal(find=Hits(205, 215))
    outcome = simulation.simulate(Adviser("default", pool, goal, 0), simulation.World(truth))
    hit, actual = outcome.advice.screening.hit, (truth >= 205) & (truth <= 215)
    assert outcome.advice.met and len(outcome.requests) < 100
    assert (hit & actual).sum() >= 0.88 * max(hit.sum(), actual.sum())
    from_edge = np.abs(np.abs(truth - 210) - 5)
    assert np.median(from_edge[[request.row for request in outcome.requests]]) < 0.3 * np.median(from_edge)
