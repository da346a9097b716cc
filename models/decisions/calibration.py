"""How the errors of past forecasts compare with their spreads. Each was made before its value was known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, stdtrit  # scipy.stats is slow to import

from ccladder.models.records import AUDIT, Floats, Request

#: Errors are taken as Student-t(4). That has heavy tails, and its mean size is 1, so that a spread is its scale.
ERROR_95 = float(stdtrit(4, 0.95))
_PRIOR = 25  # errors' worth of belief that the spreads are right
_CHOSEN = 0.45  # an audit member's worth: a chosen candidate is less like the rest
_RECENT = 0.65  # the share of the forecasts that still speaks for the present model
_SOFTNESS = 0.1  # in the logarithm of a ratio; it steadies the quantile of a few


def error_below(edges: Floats) -> Floats:
    """The errors' distribution function in closed form, which is quick enough for a million rows."""
    sine = np.sin(np.arctan(edges / 2))
    return 0.5 + sine * (3 - sine**2) / 4


def error_log_density(errors: Floats) -> Floats:
    """Up to a constant."""
    return -2.5 * np.log1p(errors**2 / 4)


def ratio(request: Request) -> float:
    """The error over the spread, or NaN where either is unknown."""
    if request.state != "done" or request.value is None or request.predicted is None or not request.spread:
        return np.nan
    return abs(request.value - request.predicted) / request.spread


@dataclass(frozen=True)
class Calibration:
    """Multiples of the spread."""

    #: The mean absolute error.
    mean: float
    #: Half of a 90% interval.
    half_width: float
    #: The forecasts that have been scored.
    scored: int

    @classmethod
    def of(cls, requests: Sequence[Request], share: float = _RECENT) -> Self:
        scored = [request for request in requests if np.isfinite(ratio(request))]
        recent = scored[-max(int(share * len(scored)), _PRIOR) :]
        ratios = np.clip([ratio(request) for request in recent], 1e-6, 1e6)
        weights = np.array([1 if request.why == AUDIT else _CHOSEN for request in recent])
        total = weights.sum() + _PRIOR

        def excess(log_width: float) -> float:
            missed = weights @ ndtr((np.log(ratios) - log_width) / _SOFTNESS)
            return float(missed + _PRIOR * 2 * error_below(-np.exp(log_width)) - 0.1 * total)

        half_width = float(np.exp(brentq(excess, -20, 20)))
        mean = (weights @ np.minimum(ratios, 4 * half_width) + _PRIOR) / total
        return cls(float(mean), half_width, len(scored))
