"""The stop rule: what a random audit says about the pool's mean absolute error.

An audit member's error is divided by the spread that was forecast for it before its value was known. Members are
drawn in proportion to their spread, so the mean of these ratios estimates the summed error of the predicted rows
over their summed spread, whether or not the spreads tell easy rows from hard ones.
"""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from ccladder.models.calibration import ratio
from ccladder.models.records import Claim, Floats, Request

AUDIT = "audit"
_FEWEST = 3  # scored audit members before any bound is given
_ALPHA = 0.025  # for one look at the bound, of the 5% allowed over all looks
_SHARES = (0.75, 0.1)  # of the requests that are audits: with the target in reach, and far from it
_CLOSENESS = (1.0, 1.25)  # the estimate over the target, at those shares
_LEARNING = 0.3  # errors fall about as this power of the number of labels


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
        # Two means of gamma variables, the audit's and the pool's, have an F-distributed ratio.
        shape = min(1.0, ratios.mean() ** 2 / max(ratios.var(ddof=1), 1e-12)) or 1.0
        rows = spreads.sum() ** 2 / (spreads**2).sum()
        margin = stats.f.isf(_ALPHA, 2 * shape * rows, 2 * shape * len(ratios))
        bound = float(max(spreads.sum() * ratios.mean() * margin, total) / covers)
    return Claim(covers, float(total / covers), bound, float(total / len(spreads)))


def audit_share(claimed: Claim, target: float) -> float:
    """An audit teaches less than a chosen label, so most wait until the model may be good enough to certify."""
    return float(np.interp((claimed.estimate or 0) / target, _CLOSENESS, _SHARES))


def labels_left(claimed: Claim, target: float, labels: int, rest: int) -> int:
    """A rough count of further labels until the bound is under the target."""
    now = min(claimed.upper_bound or np.inf, 1.3 * (claimed.estimate or 0))
    more = np.arange(rest + 1)
    later = now * (1 - more / max(rest, 1)) * (1 + more / max(labels, 1)) ** -_LEARNING
    return int(np.argmax(later <= target))
