"""The stop rule: what a random audit says about the pool's mean absolute error.

An audit member's error is divided by the spread that was forecast for it before its value was known. The mean of
these ratios turns the spreads of the rows that are still predicted into an estimate of their error.
"""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from ccladder.models.records import Claim, Floats, Request

AUDIT = "audit"
_FEWEST = 3  # scored audit members before any bound is given
_ALPHA = 0.025


def audit_ratios(requests: Sequence[Request]) -> Floats:
    """Error over spread for each audit member, in the order drawn, up to the first that is still open.

    Those behind it wait their turn, or the quick ones would speak for the slow. A member that failed stays in,
    and is taken to have been as bad as the worst ones seen.
    """
    ratios = []
    for request in requests:
        if request.why != AUDIT or request.predicted is None or not request.spread:
            continue
        if request.state == "open":
            break
        ratios.append(
            np.nan if request.value is None else abs(request.value - request.predicted) / request.spread
        )
    scored = np.array(ratios)
    failed = np.isnan(scored)
    if failed.all():
        return np.zeros(0)
    if failed.any():
        scored[failed] = np.sort(scored[~failed])[-failed.sum() :].mean()
    return scored


def claim(ratios: Floats, spreads: Floats, covers: int) -> Claim:
    """`spreads` are those of the covered rows that have no reference value yet."""
    if not len(spreads):
        return Claim(covers, 0.0, 0.0, None)
    total = spreads.sum() * (ratios.sum() + 1) / (len(ratios) + 1)
    bound = None
    if len(ratios) >= _FEWEST:
        shape = min(1.0, ratios.mean() ** 2 / max(ratios.var(ddof=1), 1e-12)) or 1.0
        rows = spreads.sum() ** 2 / (spreads**2).sum()
        bound = float(total * stats.f.isf(_ALPHA, 2 * shape * rows, 2 * shape * len(ratios)) / covers)
    return Claim(covers, float(total / covers), bound, float(total / len(spreads)))
