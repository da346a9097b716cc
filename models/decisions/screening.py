"""Which candidates are hits, and how sure that is."""

import numpy as np
from scipy.optimize import brentq

from ccladder.models.decisions.calibration import ERROR_95, error_below
from ccladder.models.records import Floats, Forecast, Hits, Mask, Screening

_WINDOW_SLACK = 0.05  # of the hits
_LEAST_SLACK = 0.5  # candidates
#: Widens the intervals. Rows are left unlabelled, and a search ends, where the model happens to be too sure.
CAUTION = 1.1


def screen(hits: Hits, forecast: Forecast, known: Floats) -> Screening:
    """`known` has the reference values, and NaN in the rows that have none."""
    unknown = np.isnan(known)
    sign = -1 if hits.count is not None and hits.highest else 1
    values = sign * np.where(unknown, forecast.mean, known)
    scale = np.where(unknown, CAUTION * (forecast.upper - forecast.lower) / 2 / ERROR_95, 0) + 1e-7

    def below(edge: float) -> Floats:
        return error_below((edge - values) / scale)

    if hits.count is None:
        inside = (hits.low <= values) & (values <= hits.high)
        probability = np.where(unknown, below(hits.high) - below(hits.low), inside)
        hit = probability > 0.5
    elif hits.count >= len(values):
        probability, hit = np.ones(len(values)), np.ones(len(values), dtype=bool)
    else:
        # The edge of the list is where the expected number of candidates beyond it is the count.
        count, reach = hits.count, 1e3 * scale.max() + 1
        probability = below(brentq(lambda e: below(e).sum() - count, values.min() - reach, values.max() + reach))
        hit = np.zeros(len(values), dtype=bool)
        hit[np.lexsort((values, -probability))[:count]] = True
    return Screening(probability, hit, float(probability[~hit].sum()), float((1 - probability[hit]).sum()))


def doubt(screening: Screening) -> Floats:
    """The chance that each row is on the wrong side."""
    return np.where(screening.hit, 1 - screening.probability, screening.probability)


def labels_left(hits: Hits, screening: Screening, rest: Mask) -> int:
    """How many of the most doubtful rows of `rest` need settling: 0 once few enough mistakes are expected.

    That is 5% of the hits for a window and half a candidate for a list, of missed and of false hits alike.
    """
    slack = max(_WINDOW_SLACK * screening.probability.sum() if hits.count is None else 0, _LEAST_SLACK)
    chances = doubt(screening)
    sides = (np.sort(chances[rest & side]).cumsum() for side in (screening.hit, ~screening.hit))
    return sum(int((mistakes > slack).sum()) for mistakes in sides)
