"""Which candidates are hits, and how sure that is."""

import numpy as np
from scipy import stats
from scipy.optimize import brentq

from ccladder.models.records import Floats, Forecast, Hits, Screening

_ERRORS = stats.t(4)  # heavy-tailed, as the errors of every learner here are
_WINDOW_SLACK = 0.05  # of the hits
_LEAST_SLACK = 0.5  # candidates


def screen(hits: Hits, forecast: Forecast, known: Floats) -> Screening:
    """`known` has the reference values, and NaN in the rows that have none."""
    unknown = np.isnan(known)
    sign = -1 if hits.count is not None and hits.highest else 1
    values = sign * np.where(unknown, forecast.mean, known)
    scale = np.where(unknown, (forecast.upper - forecast.lower) / 2 / _ERRORS.ppf(0.95), 0) + 1e-7

    def below(edge: float) -> Floats:
        return _ERRORS.cdf((edge - values) / scale)

    if hits.count is None:
        inside = (hits.low <= values) & (values <= hits.high)
        probability = np.where(unknown, below(hits.high) - below(hits.low), inside)
        hit = probability > 0.5
    elif hits.count >= len(values):
        probability, hit = np.ones(len(values)), np.ones(len(values), dtype=bool)
    else:
        # The edge of the list is where the expected number of candidates beyond it is the count.
        count, reach = hits.count, 1e3 * scale.max() + 1
        probability = below(
            brentq(lambda e: below(e).sum() - count, values.min() - reach, values.max() + reach)
        )
        hit = np.zeros(len(values), dtype=bool)
        hit[np.lexsort((values, -probability))[:count]] = True
    return Screening(probability, hit, float(probability[~hit].sum()), float((1 - probability[hit]).sum()))


def settled(hits: Hits, screening: Screening) -> bool:
    """Whether few enough hits are expected to be missed or false: 5% for a window, and half a one for a list."""
    slack = _WINDOW_SLACK * screening.probability.sum() if hits.count is None else 0
    return max(screening.expected_missed, screening.expected_false) <= max(slack, _LEAST_SLACK)
