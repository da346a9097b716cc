"""From the ledger to the next requests, a forecast of every row, and whether the goal is met."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ccladder.chem.errors import InputError
from ccladder.models.atlas import draw_atlas
from ccladder.models.decisions import goals
from ccladder.models.decisions.calibration import Calibration
from ccladder.models.decisions.progress import Progress
from ccladder.models.decisions.selection import best_first
from ccladder.models.features import combine
from ccladder.models.learners.encoding import Encodings, Inputs
from ccladder.models.learners.growth import heavy_atoms
from ccladder.models.learners.process import Process
from ccladder.models.learners.teacher import Learner, Teacher
from ccladder.models.model import Labels, Model
from ccladder.models.records import (
    AUDIT,
    GRAPH_STRATEGIES,
    Advice,
    Claim,
    Forecast,
    Goal,
    Ladder,
    Pick,
    Pool,
    Request,
    Strategy,
)

_FEWEST_LABELS = 2
_LARGEST_BATCH = 250
_MOST_PICKS = 1000
_NETWORK_AUDITS = 0.25


@dataclass(frozen=True)
class Lesson:
    """What was learned from one ledger. There is no forecast until there are enough labels."""

    progress: Progress
    requested: int
    labels: int
    forecast: Forecast | None
    rng: np.random.Generator


class Adviser:
    """Holds what is costly to work out twice. The ledger alone decides where a campaign stands."""

    def __init__(
        self, strategy: Strategy, pool: Pool, goal: Goal, seed: int, start: Model | None = None, *, tune: bool = False
    ) -> None:
        """`tune` searches for the settings of the network of the strategy "paper"."""
        self.model: Model | None = None
        self._strategy, self._pool, self._goal, self._seed = strategy, pool, goal, seed
        self._features, self._cheap = pool.features, pool.cheap.reset_index(drop=True).astype(float)
        self._earlier = start.labels.values if start else np.zeros(0)
        self._teacher = Teacher(strategy, tune=tune, start=start.learner if start else None)
        self._series = pool.series
        if pool.series is not None:
            self._series = np.r_[pool.series, pool.series.max() + 1 + np.arange(len(self._earlier))]
        if start:
            if strategy in GRAPH_STRATEGIES and not start.graphs:
                raise InputError(f"start-from: {strategy} can only start from a campaign that had a graph network")
            self._features = combine([pool.features, start.labels.features])
            earlier = start.labels.cheap.reindex(columns=pool.cheap.columns)
            self._cheap = pd.concat([self._cheap, earlier], ignore_index=True)
        self._encodings = Encodings(self._features, self._cheap, strategy)
        self._inputs: Inputs  # those of the latest lesson

    def advise(
        self, requests: Sequence[Request], slots: int = 1, budget_left: int | None = None, ladder: Ladder | None = None
    ) -> Advice:
        """Only the default strategy climbs the ladder. No more references are picked than `budget_left`."""
        lesson = self.learn(requests, ladder, last=budget_left == 0)
        standing = goals.assess(self._goal, lesson.forecast, lesson.progress, requests) if lesson.forecast else None
        return self.respond(lesson, standing, slots, budget_left)

    def learn(self, requests: Sequence[Request], ladder: Ladder | None, *, last: bool) -> Lesson:
        progress = Progress.of(self._pool.reachable, requests, ladder if self._strategy == "default" else None)
        rng = np.random.default_rng([self._seed, len(requests), np.isfinite(progress.middle).sum()])
        values = np.concatenate([progress.known, self._earlier])
        values[[request.row for request in requests if request.doubted]] = np.nan
        rows, every = np.flatnonzero(np.isfinite(values)), np.arange(len(progress.known))
        if len(rows) < _FEWEST_LABELS:
            return Lesson(progress, len(requests), len(rows), None, rng)
        labelled = Labels(self._features.iloc[rows], self._cheap.iloc[rows], values[rows])
        encoder, self._inputs = self._encodings.given(values)
        middle = np.pad(progress.middle, ((0, len(self._earlier)), (0, 0)), constant_values=np.nan)
        table = np.column_stack([values, middle])
        learner = self._teacher.fit(self._inputs, table, progress.rungs, self._series, rng, last=last)
        reach = float(heavy_atoms(self._pool.features)[progress.covered].max(initial=0))
        self.model = Model(encoder, learner, labelled, Calibration.of(requests).half_width, reach)
        forecast = self.model.forecast_encoded(self._inputs.take(every), self._pool.features, progress.covered, every)
        return Lesson(progress, len(requests), len(rows), forecast.among(rows[rows < len(every)]), rng)

    def respond(self, lesson: Lesson, standing: goals.Standing | None, slots: int, budget_left: int | None) -> Advice:
        progress = lesson.progress
        if standing is None or self.model is None:
            count = min(_FEWEST_LABELS + 2 * slots, _MOST_PICKS if budget_left is None else budget_left)
            return self._seed_advice(progress, count, lesson.labels, lesson.rng)
        learner = self.model.learner
        batch = min((lesson.labels + np.isfinite(progress.middle).sum()) // 7, _LARGEST_BATCH)
        batch = int(max(min(batch, standing.labels_left // 3) if standing.labels_left else batch, batch // 10, 2))
        count = 0 if budget_left == 0 else min(batch + 2 * slots, _MOST_PICKS)
        share = standing.audit_share if isinstance(learner, Process) else _NETWORK_AUDITS
        share = 1.0 if self._strategy == "random" else share
        picks = self._pick(learner, standing, progress, _audit_places(lesson.requested, count, share), lesson.rng)
        if budget_left is not None:
            references = np.cumsum([pick.rung is None for pick in picks])
            picks = picks[: np.searchsorted(references, budget_left, side="right")]
        suspects = learner.suspects() if isinstance(learner, Process) else np.zeros(0, dtype=np.int64)
        return Advice(
            tuple(progress.with_trials(picks)),
            batch,
            standing.claim,
            standing.met,
            standing.forecast,
            standing.screening,
            suspects=tuple(suspects[suspects < len(progress.known)].tolist()),
            labels_left=standing.labels_left,
            atlas=partial(draw_atlas, learner, self._inputs, np.isfinite(progress.known)),
        )

    def _seed_advice(self, progress: Progress, count: int, labels: int, rng: np.random.Generator) -> Advice:
        rows = progress.draw(progress.options.seconds[:, 0] ** -2, count, rng)
        finished, covers = not progress.rest.any(), int(progress.covered.sum())
        claim = Claim(covers, 0.0, 0.0) if finished else Claim(covers)
        met = bool(self._goal != Goal() and finished and labels)
        return Advice(tuple(progress.with_trials([Pick(row, "seed") for row in rows])), _FEWEST_LABELS, claim, met)

    def _pick(
        self,
        learner: Learner,
        standing: goals.Standing,
        progress: Progress,
        audited: list[bool],
        rng: np.random.Generator,
    ) -> list[Pick]:
        """The audit is drawn first, from every free row. The other picks allow for it."""
        forecast = standing.forecast
        chances = np.ones(len(forecast.spread)) if self._strategy == "random" else forecast.spread
        drawn = progress.draw(chances * progress.options.sampled, sum(audited), rng)
        progress = progress.with_pending(drawn)
        count = len(audited) - (0 if progress.rungs else len(drawn))
        if not isinstance(learner, Process):
            score = -np.abs(standing.screening.probability - 0.5) if standing.screening else forecast.distance
            free = np.flatnonzero(progress.options.free[:, 0])
            ranked = free[np.argsort(-score[free], kind="stable")][:count].tolist()
            chosen = [Pick(row, standing.reason if standing.screening else "far from the labels") for row in ranked]
        else:
            ranking = best_first(partial(learner.covariance, self._inputs), standing.loss, progress.options, count, rng)
            levels = [None, *progress.rungs]
            chosen = [Pick(row, standing.reason, levels[level]) for row, level in ranking]
        return _interleave([Pick(row, AUDIT) for row in drawn], chosen, audited)


def _interleave(audit: list[Pick], chosen: list[Pick], audited: list[bool]) -> list[Pick]:
    """Audits take their places among the picks of the reference, so they wait while middle rungs are the better buy."""
    picks: list[Pick] = []
    for due in audited:
        while chosen and chosen[0].rung:
            picks.append(chosen.pop(0))
        if len(picks) < len(audited) and (source := (audit if due else chosen) or audit or chosen):
            picks.append(source.pop(0))
    return picks


def _audit_places(requested: int, count: int, share: float) -> list[bool]:
    """Which of the next picks are audits: evenly spaced, and whatever any value turns out to be."""
    return np.diff(np.floor(np.arange(requested, requested + count + 1) * share + 1e-9)).astype(bool).tolist()
