"""The stop rule: what a random audit says about the pool's mean absolute error.

An audit member's error is divided by the spread that was forecast for it before its value was known. Members are
drawn in proportion to their spread, so the mean of these ratios estimates the summed error of the predicted rows
over their summed spread, whether or not the spreads tell easy rows from hard ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import harmonic_mean
from typing import Self

import numpy as np
from scipy.special import fdtri

from ccladder.models.decisions.calibration import ratio
from ccladder.models.records import AUDIT, Claim, Floats, Indices, Request

_FEWEST = 3  # scored audit members before any bound is given
_SETTLED = 30  # scored forecasts; with fewer, the spreads can shrink much faster than the errors
_RISK = 0.04  # the most that one look at the bound may take
_TAIL, _WILD = 2.0, 15.0  # times the audit's mean ratio: where the tail starts, and the most that a non-member counts
# Variances are in squared means. Until it has been seen, the tail is taken to be about as heavy as a Student-t(2.5)'s.
_UNSEEN_TAIL, _UNSEEN_WORTH = 2.5, 400  # its variance, and how many scored forecasts that counts for
_LEAST_VARIANCE = 0.5
_LARGE_AUDIT = 200
_LEARNING = 0.3  # errors fall about as this power of the number of labels
_AUDIT_TEACHES = 0.5  # of what a chosen label does
#: Shares of the audit and of all requests. Beyond them, those that came back say too little about those that did not.
_MOST_MISSING = (0.25, 0.125)
_SHARES = (0.08, 0.85)  # the least and the most audits among the requests for the reference


@dataclass(frozen=True)
class Audit:
    """The ratios of error to spread."""

    size: int
    mean: float = 0.0
    #: The ratio that a lost member is taken to have.
    worst: float = 0.0
    #: Variances: of the members' ratios when cut off where the tail starts, and what the tail adds among all scored.
    body: float = 0.5
    tail: float = 0.5
    #: The scored forecasts that are not members, and what each says of the tail, as a share of what a member does.
    others: int = 0
    worth: float = 1.0
    #: The mean spread of the rows that the members were drawn from, as it was then.
    spread: float = 0.0

    @classmethod
    def of(cls, requests: Sequence[Request]) -> Self:
        """Members count in the order drawn, up to the first that is still open.

        Those behind it wait their turn, or the quick ones would speak for the slow. A member that failed stays in, as
        does the open one if a later one has overtaken it. Both are taken to be worse than the worst ones seen. So is
        one that is overdue, for which nobody waits.
        """
        members, due = _counted(requests)
        ratios = np.array([ratio(member) for member in members])
        seen = np.sort(ratios[~np.isnan(ratios)])
        if not len(seen) or too_many_missing(requests):
            return cls(0)
        # A small audit may have been spared the failures that the other requests met.
        failing = np.mean([request.state != "done" for request in due])
        lost = max(1 - len(seen) / len(ratios), float(failing))
        # An exponential tail exceeds any threshold by its mean.
        worst = seen[-max(round(lost * len(ratios)), 1) :].mean() + seen.mean()
        others = np.array([ratio(request) for request in requests if request.why != AUDIT])
        found = cls._measured(seen, others[~np.isnan(others)])
        spread = harmonic_mean(member.spread or 0 for member in members)  # since they were drawn in proportion to it
        return replace(found, mean=(1 - lost) * found.mean + lost * worst, worst=worst, spread=spread)

    @classmethod
    def _measured(cls, audited: Floats, others: Floats) -> Self:
        """Rare large errors are what an audit misses, so the other scored forecasts bear witness to the tail too.

        They can only raise the mean above the audit's own, and count for less if they are easier than its members.
        """
        if not (usual := audited.mean()) > 1e-12:
            return cls(len(audited), usual)
        audited, others = audited / usual, np.minimum(others / usual, _WILD)
        body, every = np.minimum(audited, _TAIL), np.append(audited, others)
        mean = body.mean() + max(np.maximum(ratios - _TAIL, 0).mean() for ratios in (audited, every))
        tail, worth = every.var() - np.minimum(every, _TAIL).var(), min(others.mean(), 1) ** 2 if len(others) else 1
        return cls(len(audited), usual * mean, 0.0, body.var() / mean**2, tail / mean**2, len(others), worth)

    def margin(self, rows: Floats | float, audits: Indices | int = 0) -> Floats:
        """The bound over the estimate for so many predicted rows, after so many more audits.

        Two means of gamma variables, the pool's and the audit's, have an F ratio.
        """
        size, others = np.maximum(self.size + audits, 1), self.others
        tail = ((size + others) * self.tail + _UNSEEN_WORTH * _UNSEEN_TAIL) / (size + others + _UNSEEN_WORTH)
        variance = np.maximum(self.body + tail * size / (size + self.worth * others), _LEAST_VARIANCE)
        # A large audit is looked at ever more often, and the risks add up.
        risk = _RISK * np.minimum(1, _LARGE_AUDIT / size)
        return fdtri(2 * rows / max(self.body + self.tail, 1), 2 * size / variance, 1 - risk)


def too_many_missing(requests: Sequence[Request]) -> bool:
    """Whether so many values by hand are overdue or given up that those which came back may be just the easy ones."""
    groups = zip(_counted(requests), _MOST_MISSING, strict=True)
    return any(sum(r.overdue or r.given_up for r in group) > most * len(group) for group, most in groups)


def _counted(requests: Sequence[Request]) -> tuple[list[Request], list[Request]]:
    """The audit members that count so far, and all requests that are no longer waited for."""
    members = [r for r in requests if r.why == AUDIT and r.predicted is not None and r.spread]
    waiting = next((place for place, m in enumerate(members) if m.state == "open" and not m.overdue), len(members))
    overtaken = any(member.state != "open" for member in members[waiting:])
    return members[: waiting + overtaken], [r for r in requests if r.state != "open" or r.overdue]


def claim(audit: Audit, spreads: Floats, covers: int, guess: float = 1.0) -> Claim:
    """`spreads` are those of the covered rows that have no reference value yet.

    `guess` is the ratio expected without an audit. It steadies the estimate, and has no part in the bound.
    """
    if not len(spreads):
        return Claim(covers, 0.0, 0.0, None)
    total = spreads.sum() * (audit.size * audit.mean + _FEWEST * guess) / (audit.size + _FEWEST)
    bound = None
    if audit.size >= _FEWEST:
        margin = audit.margin(_effective_rows(spreads))
        unsettled = audit.size + audit.others < _SETTLED
        summed = max(spreads.sum(), len(spreads) * audit.spread * unsettled)
        bound = float(max(summed * audit.mean * margin, total) / covers)
    return Claim(covers, float(total / covers), bound, float(total / len(spreads)))


def _effective_rows(spreads: Floats) -> float:
    """How many rows of equal spread would have a summed error as uncertain as these."""
    return spreads.sum() ** 2 / (spreads**2).sum()


@dataclass(frozen=True)
class Outlook:
    #: A rough count of further labels until the bound is under the target.
    labels: int
    #: Of the next requests for the reference.
    audit_share: float


def outlook(audit: Audit, spreads: Floats, seconds: Floats, excess: float, labels: int) -> Outlook:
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
    near, enough = (error < 1) & (audit.size + audits >= _FEWEST), rows == 0
    i, j = np.nonzero(near & ~enough)
    # Labels yet to be chosen get no credit for narrowing it. That would leave the audit small, and its mean noisy.
    margin = audit.margin(np.maximum(rows[i, j] * _effective_rows(spreads) / size, 1), steps[j])
    enough[i, j] = error[i, j] * margin <= 1
    cost = seconds.sum() - cost_left + audits * weighted_cost / np.maximum(spread_left, 1e-12)
    best = np.unravel_index(np.where(enough, cost + 1e-9 * audits, np.inf).argmin(), cost.shape)
    more, more_audits = int(steps[list(best)].sum()), int(steps[best[1]])
    # Squared, so that most of the audit comes last, and tests the model that will be delivered.
    return Outlook(more, float(np.clip((more_audits / more if more else 1) ** 2, *_SHARES)))
