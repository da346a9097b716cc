"""The ledger and the ladder as arrays: what is known, what is in flight, and what may still be requested."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ccladder.models.decisions.selection import Options
from ccladder.models.records import REFERENCE, Floats, Ladder, Mask, Pick, Request

_TRIALS = 5  # candidates with both a rung's value and the reference's, before the rung's worth is judged
_DEAREST_TRIAL = 0.5  # of the reference's cost


@dataclass(frozen=True)
class Progress:
    #: The reference values, and NaN in the rows that have none.
    known: Floats
    #: The rows within the claim: the reference can be requested for them, and has not failed.
    covered: Mask
    rungs: list[str]
    #: The middle rungs' values, a column each.
    middle: Floats
    options: Options

    @classmethod
    def of(cls, reachable: Mask, requests: Sequence[Request], ladder: Ladder | None) -> Self:
        size, rungs = len(reachable), list(ladder.values.columns) if ladder else []
        known, covered = np.full(size, np.nan), reachable.copy()
        free, pending = np.zeros((2, size, 1 + len(rungs)), dtype=bool)
        free[:, 0] = reachable
        for request in requests:
            row = request.row
            known[row] = request.value if request.state == "done" and request.value is not None else known[row]
            free[row, 0], pending[row, 0] = False, request.state == "open" and not request.overdue
            covered[row] = request.state == "open" or np.isfinite(known[row])
        known[~np.isfinite(known)] = np.nan
        middle, seconds = np.zeros((size, 0)), np.ones((size, 1))
        if ladder:
            middle, taken = ladder.values.to_numpy(float), ladder.taken[rungs].to_numpy(bool)
            seconds = _prices(ladder.seconds[[REFERENCE, *rungs]].to_numpy(float))
            free[:, 1:] = ~taken & np.isnan(middle) & free[:, :1] & (seconds[:, 1:] < seconds[:, :1])
            # A rung that failed cannot be told from one in flight. Either way its neighbours are no better bet.
            pending[:, 1:] = taken & np.isnan(middle) & free[:, :1]
        return cls(known, covered, rungs, middle, Options(free, pending, seconds, np.ones(size, bool), np.ones(size)))

    @property
    def rest(self) -> Mask:
        """The rows within the claim that are still predicted."""
        return self.covered & np.isnan(self.known)

    def draw(self, chances: Floats, count: int, rng: np.random.Generator) -> list[int]:
        """Rows whose reference is free, one after another, each in proportion to its chance."""
        rows = np.flatnonzero(self.options.free[:, 0])
        return rows[np.argsort(rng.exponential(size=len(rows)) / np.maximum(chances[rows], 1e-200))[:count]].tolist()

    def with_pending(self, rows: list[int]) -> Self:
        """As if the reference had been requested for these rows."""
        free, pending = self.options.free.copy(), self.options.pending.copy()
        free[rows], pending[rows, 0] = False, True
        return replace(self, options=replace(self.options, free=free, pending=pending))

    def with_trials(self, picks: Sequence[Pick]) -> list[Pick]:
        """The first candidates sent to the reference climb every cheap rung too, which shows what each is worth."""
        free, seconds = self.options.free, self.options.seconds
        cheap = seconds[:, 1:] < _DEAREST_TRIAL * seconds[:, :1]
        missing = _TRIALS - (np.isfinite(self.middle) & np.isfinite(self.known)[:, None]).sum(axis=0)
        widened: list[Pick] = []
        for pick in picks:
            if pick.rung is None:
                due = np.flatnonzero((missing > 0) & cheap[pick.row] & free[pick.row, 1:])
                missing[due] -= 1
                climbed = {earlier.rung for earlier in widened if earlier.row == pick.row} if len(due) else set()
                names = [self.rungs[level] for level in due]
                widened += [Pick(pick.row, "tries the rung", name) for name in names if name not in climbed]
            widened.append(pick)
        return widened


def _prices(seconds: Floats) -> Floats:
    """A cost that is not known counts as the dearest of its level."""
    valid = np.isfinite(seconds) & (seconds >= 0)
    dearest = np.where(valid, seconds, 0).max(axis=0, initial=0)
    return np.maximum(np.where(valid, seconds, dearest), 1e-3)
