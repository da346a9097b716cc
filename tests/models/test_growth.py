from dataclasses import replace

import numpy as np
import pytest

from ccladder.models import model
from ccladder.models.adviser import Adviser
from ccladder.models.learners import growth
from ccladder.models.records import Goal


@pytest.fixture
def sized(make_pool, imported):
    """Sizes of 4 to 16 atoms, noise that grows as a power of them, and labels on the rows of at most 8."""

    def sized(power, beyond_reach=True):
        pool, truth = make_pool(500, noise=0)
        rng = np.random.default_rng(1)
        sizes = rng.choice([4, 5, 6, 7, 8, 12, 16], len(truth))
        truth = truth + (sizes / 4) ** power * rng.standard_t(5, len(truth))
        pool = replace(pool, features=pool.features.assign(**{"composition/C": sizes, "composition/H": 2 * sizes}))
        adviser = Adviser("default", replace(pool, reachable=(sizes <= 8) | (not beyond_reach)), Goal(), 0)
        advice = adviser.advise(imported(truth, np.flatnonzero(sizes <= 8)[:250]))
        return pool, sizes, truth, advice.forecast, adviser.model

    return sized


def test_intervals_widen_as_fast_as_the_labels_own_errors_grow(sized):
    _, sizes, truth, forecast, fitted = sized(2)
    inside = (forecast.lower < truth) & (truth < forecast.upper)
    assert fitted.exponent > 1.5 and inside[sizes == 16].mean() > 0.8
    assert forecast.outside[sizes > 8].all() and forecast.outside[sizes <= 8].mean() < 0.05
    assert sized(0)[-1].exponent < 1


def test_rows_that_the_audit_can_draw_are_not_widened(sized):
    _, sizes, _, widened, fitted = sized(1)
    plain = sized(1, beyond_reach=False)[3]
    assert widened.spread / plain.spread == pytest.approx(np.maximum(sizes / 8, 1) ** fitted.exponent)


def test_a_saved_model_widens_beyond_its_pool(sized, tmp_path):
    pool, _, _, forecast, fitted = sized(1)
    model.save(fitted, tmp_path / "model")
    again = model.load(tmp_path / "model").forecast(pool.features, pool.cheap)
    assert again.upper[~pool.features["composition/C"].le(8)] == pytest.approx(
        forecast.upper[~pool.features["composition/C"].le(8)], abs=0.01
    )


def test_labels_of_one_size_leave_the_exponent_untested(sized):
    fitted = sized(2)[-1]
    assert growth.exponent(fitted.learner, np.full(250, 8.0)) == growth.UNTESTED
