import numpy as np
import pandas as pd
import pytest

from ccladder.models.adviser import Adviser
from ccladder.models.records import REFERENCE, Goal, Ladder

SIZE = 120


def ladder(costs, **values):
    table = pd.DataFrame(values, index=range(SIZE))
    return Ladder(table, table.isna(), pd.DataFrame(costs, index=range(SIZE)))


@pytest.fixture(scope="module")
def noisy(make_pool):
    """A pool whose errors no model can learn, but a good rung can see."""
    return make_pool(SIZE, noise=2.0)


@pytest.fixture(scope="module")
def climb(noisy, simulation):
    def climb(rungs):
        pool, truth = noisy
        return simulation.simulate(
            Adviser("default", pool, Goal(1.0), 0), simulation.World(truth, ladder=rungs), slots=2
        )

    return climb


def test_a_good_rung_halves_the_cost_and_a_useless_one_is_skipped(noisy, climb):
    truth, rng = noisy[1], np.random.default_rng(0)
    good, useless = truth - 12 + 0.3 * rng.normal(size=SIZE), truth + 30 * rng.normal(size=SIZE)
    alone = climb(ladder({REFERENCE: 100.0}))
    helped = climb(ladder({"good": 8.0, "useless": 8.0, REFERENCE: 100.0}, good=good, useless=useless))
    assert helped.advice.met and helped.error <= 1
    assert helped.seconds < 0.5 * alone.seconds
    assert helped.ladder.taken.useless.sum() < SIZE / 4 and helped.ladder.taken.good.sum() > 60


def test_cheap_references_are_preferred_but_the_audit_ignores_prices(climb):
    seconds = np.geomspace(1, 100, SIZE)
    outcome = climb(ladder({REFERENCE: seconds}))
    chosen = [request.row for request in outcome.requests if request.why != "audit"]
    audited = [request.row for request in outcome.requests if request.why == "audit"]
    assert outcome.advice.met and outcome.error <= 1
    assert seconds[chosen].mean() < 0.6 * seconds.mean() < seconds[audited].mean()


def test_a_rung_is_not_picked_where_it_is_taken_or_dearer_than_the_reference(noisy, imported):
    pool, truth = noisy
    rows = np.arange(SIZE)
    rungs = ladder({"mid": np.where(rows % 2, 1.0, 200.0), REFERENCE: 100.0}, mid=np.where(rows < 20, truth, np.nan))
    rungs.taken["mid"] = rows < 60
    picks = Adviser("default", pool, Goal(1.0), 0).advise(imported(truth, range(15)), 10, ladder=rungs).picks
    climbing = [pick.row for pick in picks if pick.rung]
    assert climbing and all(row >= 60 and row % 2 for row in climbing)


def test_a_rows_own_rung_sharpens_its_forecast(noisy, imported):
    pool, truth = noisy
    rungs = ladder({"mid": 1.0, REFERENCE: 100.0}, mid=np.where(np.arange(SIZE) < 80, truth + 7, np.nan))
    forecast = Adviser("default", pool, Goal(), 0).advise(imported(truth, range(20)), ladder=rungs).forecast
    errors = np.abs(forecast.mean - truth)
    assert errors[20:80].mean() < 0.2 * errors[80:].mean()
    assert forecast.spread[20:80].mean() < 0.3 * forecast.spread[80:].mean()
