"""Whether the goal is met, and which rows stand in its way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ccladder.models.decisions import screening, stopping
from ccladder.models.decisions.calibration import Calibration
from ccladder.models.decisions.progress import Progress
from ccladder.models.records import Claim, Floats, Forecast, Goal, Indices, Request, Screening

_FEWEST_SCORED = 10  # forecasts, before intervals and probabilities can end a campaign
_TOLERANCE_AUDITS = 0.125  # or only the widest intervals would ever be tested
_AT_EASE = 1e-3  # the weight of the mean error beside a goal that is not about it


@dataclass(frozen=True)
class Standing:
    forecast: Forecast
    claim: Claim
    screening: Screening | None
    met: bool
    #: What each row is expected to cost the goal while it has no reference value.
    loss: Floats
    reason: str
    audit_share: float
    labels_left: int | None

    def within(self, rows: Indices) -> Self:
        """The same standing, with the arrays of these rows only."""
        forecast = Forecast(**{name: array[rows] for name, array in vars(self.forecast).items()})
        found = self.screening
        found = found and replace(found, probability=found.probability[rows], hit=found.hit[rows])
        return replace(self, forecast=forecast, screening=found, loss=self.loss[rows])


def assess(goal: Goal, forecast: Forecast, progress: Progress, requests: Sequence[Request]) -> Standing:
    """The parts of the goal are worked on in turn: the hits, the tolerance, and last the mean error."""
    audit, calibration = stopping.Audit.of(requests), Calibration.of(requests)
    rest, spread = progress.rest, forecast.spread
    charged = spread.copy()  # what never comes back may be what is worst predicted
    for request in (request for request in requests if request.overdue and audit.mean):
        charged[request.row] = max(spread[request.row], request.spread or 0) * audit.worst / audit.mean
    claim = stopping.claim(audit, charged[rest], int(progress.covered.sum()), calibration.mean)
    trusted = (calibration.scored >= _FEWEST_SCORED and not stopping.too_many_missing(requests)) or not rest.any()
    loss, reason, share = spread, "lowers the pool's error most", 0.0
    found, unmet = None, []  # for each part that does not hold, the labels that it may yet need

    if goal.target is not None and (claim.upper_bound is None or claim.upper_bound > goal.target):
        excess, labels = (claim.estimate or 0) / goal.target, int(np.isfinite(progress.known).sum())
        outlook = stopping.outlook(audit, spread[rest], progress.options.seconds[rest, 0], excess, labels)
        share = outlook.audit_share
        unmet.append(outlook.labels)
    if goal.tolerance is not None:
        wide = rest & (forecast.upper - forecast.mean > goal.tolerance)
        if wide.any() or not trusted:
            loss, reason, share = spread * (wide + _AT_EASE), "interval too wide", _TOLERANCE_AUDITS
            unmet.append(int(wide.sum()))
    if goal.find is not None:
        found = screening.screen(goal.find, forecast, progress.known)
        doubt = screening.doubt(found) * rest
        if (needed := screening.labels_left(goal.find, found, rest)) or not trusted:
            loss, reason, share = (doubt + _AT_EASE * doubt.mean() * spread / spread.mean(), "may be a hit", 0.0)
            unmet.append(needed)

    aimless = goal == Goal()
    left = None if aimless else max([max(count, 1) for count in unmet], default=0)
    met = not aimless and not unmet and claim.covers > 0
    return Standing(forecast, claim, found, met, loss * rest, reason, share, left)
