"""From the ledger to the next requests, a forecast of every row, and whether the goal is met."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ccladder.models import screening, stopping
from ccladder.models.encoding import Encoder
from ccladder.models.features import combine
from ccladder.models.model import Labels, Model
from ccladder.models.network import Network
from ccladder.models.records import Advice, Claim, Goal, Ladder, Pick, Pool, Request, Strategy

_FEWEST_LABELS = 2


class Adviser:
    def __init__(
        self, strategy: Strategy, pool: Pool, goal: Goal, seed: int, start: Model | None = None
    ) -> None:
        self.model: Model | None = None
        self._strategy, self._pool, self._goal, self._seed = strategy, pool, goal, seed
        self._features, self._cheap = pool.features, pool.cheap.reset_index(drop=True).astype(float)
        self._earlier = start.labels.values if start else np.zeros(0)
        if start:
            self._features = combine([pool.features, start.labels.features])
            earlier = start.labels.cheap.reindex(columns=pool.cheap.columns)
            self._cheap = pd.concat([self._cheap, earlier], ignore_index=True)
        self._encoder = Encoder.fit(self._features, self._cheap, plain=strategy == "paper")
        self._inputs = self._encoder.encode(self._features, self._cheap)

    def advise(
        self,
        requests: Sequence[Request],
        slots: int = 1,
        budget_left: int | None = None,
        ladder: Ladder | None = None,
    ) -> Advice:
        size, goal = len(self._pool.reachable), self._goal
        rng = np.random.default_rng([self._seed, len(requests)])
        known, free, covered = np.full(size, np.nan), self._pool.reachable.copy(), self._pool.reachable.copy()
        for request in requests:
            free[request.row] = False
            covered[request.row] = request.state != "failed"
            if request.state == "done":
                known[request.row] = request.value
        values = np.concatenate([known, self._earlier])
        rows = np.flatnonzero(~np.isnan(values))
        rest = covered & np.isnan(known)
        batch = max(2, len(rows) // 7)
        count = batch + 2 * slots
        if len(rows) < _FEWEST_LABELS:
            picks = tuple(Pick(int(row), "seed") for row in rng.permutation(np.flatnonzero(free))[:count])
            claim = Claim(int(covered.sum())) if rest.any() else Claim(int(covered.sum()), 0.0, 0.0)
            return Advice(picks, batch, claim, met=goal != Goal() and not rest.any() and len(rows) > 0)
        learner = Network.fit(self._inputs.take(rows), values[rows], rng)
        labels = Labels(self._features.iloc[rows], self._cheap.iloc[rows], values[rows])
        self.model = Model(self._encoder, learner, labels)
        forecast = self.model.forecast_encoded(self._inputs.take(np.arange(size)), self._pool.features)
        claim = stopping.claim(stopping.audit_ratios(requests), forecast.spread[rest], int(covered.sum()))
        found = screening.screen(goal.find, forecast, known) if goal.find else None
        met = (
            goal != Goal()
            and (goal.target is None or (claim.upper_bound is not None and claim.upper_bound <= goal.target))
            and (
                goal.tolerance is None
                or bool(((forecast.upper - forecast.mean)[rest] <= goal.tolerance).all())
            )
            and (goal.find is None or found is None or screening.settled(goal.find, found))
        )
        score = -np.abs(found.probability - 0.5) if found else forecast.distance
        chosen = []
        for position in range(len(requests), len(requests) + min(count, free.sum())):
            left = np.flatnonzero(free)
            if self._strategy == "random" or position % 4 == 3:
                chosen.append(Pick(int(rng.choice(left)), stopping.AUDIT))
            else:
                chosen.append(Pick(int(left[score[left].argmax()]), "far from the labels"))
            free[chosen[-1].row] = False
        return Advice(tuple(chosen), batch, claim, met, forecast, found)
