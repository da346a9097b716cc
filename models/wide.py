"""Advice on a pool too wide to hold: learn and pick within a working set, and score every row now and then.

The working set has the rows requested so far, a random sample, and the rows that mattered most to the goal at the
last scoring. The claim and the hits are always about the whole pool, and a goal is only met on a fresh scoring.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from ccladder.models.adviser import Adviser, Lesson
from ccladder.models.decisions import goals
from ccladder.models.decisions.progress import Progress
from ccladder.models.features import combine
from ccladder.models.model import Model
from ccladder.models.records import (
    Advice,
    Atlas,
    Floats,
    Forecast,
    Goal,
    Indices,
    Ladder,
    Mask,
    Pool,
    Request,
    Strategy,
    WidePool,
)

_SAMPLE = 6000  # rows
_DOUBTFUL = 3000  # rows
_RESCORE = 2.0  # the growth in labels after which every row is scored again
_SLICE = 10_000  # rows of features that one task holds at once


class WideAdviser:
    def __init__(
        self,
        strategy: Strategy,
        pool: WidePool,
        goal: Goal,
        seed: int,
        start: Model | None = None,
        *,
        tune: bool = False,
    ) -> None:
        self._strategy, self._pool, self._goal, self._seed, self._start = strategy, pool, goal, seed, start
        self._tune = tune
        self._edges = np.cumsum([0, *(count for _, count in pool.parts)])
        self._working: _WorkingSet | None = None
        self._scoring: _Scoring | None = None
        self.model: Model | None = None

    def advise(
        self, requests: Sequence[Request], slots: int = 1, budget_left: int | None = None, ladder: Ladder | None = None
    ) -> Advice:
        """Outside the working set, the forecast's means may be those of an earlier model."""
        whole = Progress.of(self._pool.reachable, requests, ladder)
        working = self._working = self._working_set(whole, requests)
        rows, last = working.rows, budget_left == 0
        local = [replace(request, row=int(np.searchsorted(rows, request.row))) for request in requests]
        rungs = ladder and Ladder(*(table.iloc[rows] for table in vars(ladder).values()))
        lesson = working.adviser.learn(local, rungs, last=last)
        options = replace(lesson.progress.options, sampled=working.sampled, stands_for=working.stands_for)
        lesson = replace(lesson, progress=replace(lesson.progress, options=options))

        self.model = working.adviser.model or self.model
        standing = self._assess(lesson, whole, requests, last) if lesson.forecast else None
        advice = working.adviser.respond(lesson, standing and standing.within(rows), slots, budget_left)
        picks = tuple(replace(pick, row=int(rows[pick.row])) for pick in advice.picks)
        if standing is None:
            return replace(advice, picks=picks, claim=replace(advice.claim, covers=int(whole.covered.sum())))
        suspects = tuple(rows[list(advice.suspects)].tolist())
        advice = replace(advice, atlas=advice.atlas and partial(_atlas_among, advice.atlas, rows))
        return replace(advice, picks=picks, suspects=suspects, forecast=standing.forecast, screening=standing.screening)

    def _assess(self, lesson: Lesson, whole: Progress, requests: Sequence[Request], last: bool) -> goals.Standing:
        assert self.model and self._working and lesson.forecast
        scoring, rows = self._scoring, self._working.rows
        if scoring and not last and lesson.labels < min(_RESCORE * scoring.labels, scoring.labels + _DOUBTFUL / 3):
            # The sample shows by how much the spreads have shrunk since.
            witnesses = self._working.sampled & lesson.progress.rest
            before, now = scoring.forecast.spread[rows][witnesses].sum(), lesson.forecast.spread[witnesses].sum()
            stale = _narrowed(scoring.forecast, now / before if before else 1.0, self.model.half_width)
            standing = goals.assess(self._goal, _overlaid(stale, rows, lesson.forecast), whole, requests)
            if not standing.met:
                return standing
        tasks = [
            _Task(path, self.model, self._pool.cheap.iloc[start : start + count], whole.covered[start : start + count])
            for (path, count), start in zip(self._pool.parts, self._edges, strict=False)
        ]
        forecast = _joined([piece for pieces in self._pool.spread(_score, tasks) for piece in pieces])
        doubted = np.array([request.row for request in requests if request.doubted], dtype=np.int64)
        forecast = forecast.among(np.setdiff1d(np.flatnonzero(np.isfinite(whole.known)), doubted))
        standing = goals.assess(self._goal, _overlaid(forecast, rows, lesson.forecast), whole, requests)
        self._scoring = _Scoring(standing.forecast, standing.loss, lesson.labels)
        return standing

    def _working_set(self, whole: Progress, requests: Sequence[Request]) -> "_WorkingSet":
        """The present one, unless there has been a scoring since, or the ledger has outgrown it."""
        needed = np.isfinite(whole.middle).sum(axis=1) > 0
        needed[[request.row for request in requests]] = True
        free, old = whole.options.free[:, 0], self._working
        if old and old.scoring is self._scoring:
            stocked = free[old.rows][old.sampled].sum() >= min(_SAMPLE / 2, free.sum())
            if stocked and needed.sum() == needed[old.rows].sum():
                return old
        rng = np.random.default_rng([self._seed, len(requests), _SAMPLE])
        sample = rng.choice(np.flatnonzero(free), min(_SAMPLE, free.sum()), replace=False)
        doubtful = np.argsort(-self._scoring.loss * free)[:_DOUBTFUL] if self._scoring else sample[:0]
        rows = np.union1d(np.flatnonzero(needed), np.r_[sample, doubtful, 0])
        sampled = np.isin(rows, sample)
        stands_for = np.where(sampled & ~np.isin(rows, doubtful), free.sum() / max(len(sample), 1), 1)
        parts = np.split(rows, np.searchsorted(rows, self._edges[1:-1]))
        reads = [
            _Read(path, wanted - start)
            for (path, _), start, wanted in zip(self._pool.parts, self._edges, parts, strict=False)
            if len(wanted)
        ]
        features, series = combine(self._pool.spread(_read, reads)), self._pool.series
        pool = Pool(
            features, self._pool.cheap.iloc[rows], self._pool.reachable[rows], None if series is None else series[rows]
        )
        adviser = Adviser(self._strategy, pool, self._goal, self._seed, self._start, tune=self._tune)
        return _WorkingSet(rows, sampled, stands_for, adviser, self._scoring)


@dataclass(frozen=True)
class _Scoring:
    forecast: Forecast
    loss: Floats
    labels: int


@dataclass(frozen=True)
class _WorkingSet:
    rows: Indices
    sampled: Mask
    stands_for: Floats
    adviser: Adviser
    scoring: _Scoring | None


@dataclass(frozen=True)
class _Read:
    path: Path | str
    rows: Indices


@dataclass(frozen=True)
class _Task:
    path: Path | str
    model: Model
    cheap: pd.DataFrame
    covered: Mask


def _read(task: _Read) -> pd.DataFrame:
    with pq.ParquetFile(task.path) as file:
        return file.read(use_threads=False).take(task.rows).to_pandas(use_threads=False)


def _score(task: _Task) -> list[Forecast]:
    pieces, done = [], 0
    with pq.ParquetFile(task.path) as file:
        for batch in file.iter_batches(_SLICE, use_threads=False):
            rows, features = slice(done, done + batch.num_rows), batch.to_pandas(use_threads=False)
            pieces.append(task.model.forecast(features, task.cheap.iloc[rows], task.covered[rows]))
            done += batch.num_rows
    return pieces


def _atlas_among(draw: Callable[[], Atlas], rows: Indices) -> Atlas:
    atlas = draw()
    return replace(atlas, rows=rows[atlas.rows])


def _joined(pieces: list[Forecast]) -> Forecast:
    return Forecast(**{name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in vars(pieces[0])})


def _overlaid(forecast: Forecast, rows: Indices, fresh: Forecast) -> Forecast:
    fresh = fresh.among(rows)
    arrays = {name: array.copy() for name, array in vars(forecast).items()}
    for name, array in arrays.items():
        array[rows] = getattr(fresh, name)
    return Forecast(**arrays)


def _narrowed(forecast: Forecast, factor: float, half_width: float) -> Forecast:
    spread = factor * forecast.spread
    return replace(
        forecast, spread=spread, lower=forecast.mean - half_width * spread, upper=forecast.mean + half_width * spread
    )
