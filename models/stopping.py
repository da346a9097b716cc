"""The stop rule: what a random audit says about the pool's mean absolute error.

An audit member's error is divided by the spread that was forecast for it before its value was known. Members are
drawn in proportion to their spread, so the mean of these ratios estimates the summed error of the predicted rows
over their summed spread, whether or not the spreads tell easy rows from hard ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from ccladder.models.calibration import ratio
from ccladder.models.records import Claim, Floats, Request

AUDIT = "audit"
_FEWEST = 3  # scored audit members before any bound is given
_ALPHA = 0.025  # for one look at the bound, of the 5% allowed over all looks
_LEARNING = 0.3  # errors fall about as this power of the number of labels
_AUDIT_TEACHES = 0.5  # of what a chosen label does
_SHARES = (0.08, 0.85)  # the least and the most audits among the requests for the reference


def audit_ratios(requests: Sequence[Request]) -> Floats:
    """Error over spread for each audit member, in the order drawn, up to the first that is still open.

    Those behind it wait their turn, or the quick ones would speak for the slow. A member that failed stays in, as
    does the open one if a later one has overtaken it. Both are taken to be worse than the worst ones seen.
    """
    audit = [r for r in requests if r.why == AUDIT and r.predicted is not None and r.spread]
    waiting = next((place for place, request in enumerate(audit) if request.state == "open"), len(audit))
    overtaken = any(request.state != "open" for request in audit[waiting:])
    ratios = np.array([ratio(request) for request in audit[: waiting + overtaken]])
    lost = np.isnan(ratios)
    if lost.all():
        return np.zeros(0)
    if lost.any():
        # An exponential tail exceeds any threshold by its mean.
        seen = np.sort(ratios[~lost])
        ratios[lost] = seen[-lost.sum() :].mean() + seen.mean()
    return ratios


def claim(ratios: Floats, spreads: Floats, covers: int, guess: float = 1.0) -> Claim:
    """`spreads` are those of the covered rows that have no reference value yet.

    `guess` is the ratio expected without an audit. It steadies the estimate, and has no part in the bound.
    """
    if not len(spreads):
        return Claim(covers, 0.0, 0.0, None)
    total = spreads.sum() * (ratios.sum() + _FEWEST * guess) / (len(ratios) + _FEWEST)
    bound = None
    if len(ratios) >= _FEWEST:
        margin = _margin(ratios, len(ratios), _effective_rows(spreads))
        bound = float(max(spreads.sum() * ratios.mean() * margin, total) / covers)
    return Claim(covers, float(total / covers), bound, float(total / len(spreads)))


def _margin(ratios: Floats, audits: Floats | int, rows: Floats | float) -> Floats:
    """The bound over the estimate. Two means of gamma variables, the pool's and the audit's, have an F ratio."""
    shape = 1.0
    if len(ratios) >= _FEWEST and ratios.var() > 0:
        shape = min(shape, ratios.mean() ** 2 / ratios.var(ddof=1))
    return stats.f.isf(_ALPHA, 2 * shape * rows, 2 * shape * audits)


def _effective_rows(spreads: Floats) -> float:
    """How many rows of equal spread would have a summed error as uncertain as these."""
    return spreads.sum() ** 2 / (spreads**2).sum()


@dataclass(frozen=True)
class Outlook:
    #: A rough count of further labels until the bound is under the target.
    labels: int
    #: Of the next requests for the reference.
    audit_share: float


def outlook(ratios: Floats, spreads: Floats, seconds: Floats, excess: float, labels: int) -> Outlook:
    """The cheapest mix of chosen labels, which lower the error, and audits, which also narrow the margin.

    `spreads` and `seconds` are those of the predicted rows, and `excess` is the estimate over the target.
    """
    size, order = len(spreads), np.argsort(-spreads / seconds)
    steps = np.unique(np.r_[0, np.geomspace(1, size, 40).round()].astype(int))
    chosen, audits = steps[:, None], steps[None, :]
    spread_left, weighted_cost, cost_left = (
        np.append(values[order][::-1].cumsum()[::-1], 0)[chosen] for values in (spreads, spreads * seconds, seconds)
    )
    rows = np.maximum(size - chosen - audits, 0)
    error = excess * spread_left / spreads.sum() * rows / np.maximum(size - chosen, 1)
    error *= (1 + (chosen + _AUDIT_TEACHES * audits) / max(labels, 1)) ** -_LEARNING
    audited = len(ratios) + audits
    bound = error * _margin(ratios, np.maximum(audited, 1), np.maximum(rows * _effective_rows(spreads) / size, 1))
    cost = seconds.sum() - cost_left + audits * weighted_cost / np.maximum(spread_left, 1e-12)
    enough = (rows == 0) | ((bound <= 1) & (audited >= _FEWEST))
    best = np.unravel_index(np.where(enough, cost + 1e-9 * audits, np.inf).argmin(), cost.shape)
    more, more_audits = int(steps[list(best)].sum()), int(steps[best[1]])
    # Squared, so that most of the audit comes last, and tests the model that will be delivered.
    return Outlook(more, float(np.clip((more_audits / more if more else 1) ** 2, *_SHARES)))
