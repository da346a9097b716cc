"""The guard of Duan et al. (2022) against a coupled-cluster calculation that found another electronic state.

Along a series of one composition and spin, its triples correction then stands out. The paper names the two tests;
their thresholds are ccladder's own.
"""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from ccladder.models.records import Floats, Mask

_RISK = 0.05
_LARGEST_SCORE = 3.5  # Iglewicz and Hoaglin's
_LEAST_DEPARTURE = 0.1  # of the median; where (T) hardly varies, any wobble would pass both tests
_FEWEST = 4


def grubbs(values: ArrayLike, risk: float = _RISK) -> Mask:
    """The outliers by Grubbs's two-sided test, repeated until it finds none."""
    sample = np.asarray(values, dtype=float)
    outlying = np.zeros(len(sample), dtype=bool)
    while (size := int((~outlying).sum())) >= 3:
        rest = sample[~outlying]
        departures = np.abs(sample - rest.mean()) * ~outlying
        t = stats.t.isf(risk / (2 * size), size - 2)
        if departures.max() <= rest.std(ddof=1) * (size - 1) * t / np.sqrt(size * (size - 2 + t**2)):
            break
        outlying[departures.argmax()] = True
    return outlying


def z_scores(values: ArrayLike) -> Floats:
    """From the median and its absolute deviation. About the mean, none of seven values could score above 2.3."""
    sample = np.asarray(values, dtype=float)
    return (sample - np.median(sample)) / max(stats.median_abs_deviation(sample, scale="normal"), 1e-12)


def doubtful_triples(triples: ArrayLike, series: Sequence[Hashable]) -> list[str | None]:
    """For each state's (T), in any one unit: why it is in doubt, or None. It must fail both tests.

    A blank value, a blank series and a series of fewer than four values are not tested.
    """
    values = pd.Series(np.asarray(triples, dtype=float))
    names = pd.Series(list(series), dtype=object).replace("", None)
    reasons: list[str | None] = [None] * len(values)
    for _, own in values[np.isfinite(values)].groupby(names, sort=False):
        if len(own) < _FEWEST:
            continue
        median = own.median()
        far = np.abs(own - median) > _LEAST_DEPARTURE * abs(median)
        for row, value in own[far & grubbs(own) & (np.abs(z_scores(own)) > _LARGEST_SCORE)].items():
            size = f"is {value / median:.2g} times the median of" if median else "stands out from"
            reasons[row] = f"its (T) {size} its series, so it may be in another electronic state"
    return reasons
