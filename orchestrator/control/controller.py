"""The loop: collect results, refit, rank, top up the workers, test the stop rule."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from ccladder.models.records import Advice, Goal, Pick
from ccladder.orchestrator.control.learning import Learning
from ccladder.orchestrator.control.ledger import Ledger
from ccladder.orchestrator.filling.fillers import Filler
from ccladder.orchestrator.settings.options import parse_budget
from ccladder.orchestrator.settings.site import SiteError
from ccladder.orchestrator.settings.spec import Spec, likely_labels

_PULSE = 0.2  # seconds that the loop waits for a result


class Stopped(Exception):
    """The user has told the campaign to stop."""


def _in_background(work: Callable[[], Advice]) -> "Future[Advice]":
    """On a thread that does not keep the process from ending, as those of an executor would."""
    future: Future[Advice] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Controller:
    def __init__(
        self, spec: Spec, ledger: Ledger, filler: Filler, learning: Learning, pulse: Callable[[], None]
    ) -> None:
        """`pulse` is called on every turn of the loop."""
        self._spec, self._ledger, self._filler, self._learning, self._pulse = (spec, ledger, filler, learning, pulse)
        self._budget = parse_budget(spec.budget)
        #: Rows that an earlier controller left open. They come before any new request.
        self._backlog = deque(ledger.open)
        self._picks: deque[Pick] = deque()
        self._failed_lately: list[tuple[int, str]] = []
        self._prices = filler.prices()
        self._out_of_time = False
        #: Start nothing more, and stop once the rows that were started have ended.
        self.draining = False

    @property
    def advice(self) -> Advice | None:
        return self._learning.advice

    def run(self) -> str:
        """Returns the state in which the campaign ends."""
        try:
            self._climb_first_rungs()
            learning = self._learning
            if (
                (self._exhausted() or not learning.reachable.any())
                and not learning.has_labels()
                and learning.estimates()
            ):
                return "budget-spent"
            return self._learn()
        except SiteError:
            self._ledger.reopen(self._failed_lately)
            raise

    def _climb_first_rungs(self) -> None:
        first = self._spec.first_rungs()
        wanted = deque(
            (row, level)
            for row in self._learning.rows.tolist()
            for level in first
            if row not in self._ledger.at(level) and not self._filler.obstacle(row, level)
        )
        while wanted or any(level in first for _, level in self._ledger.open):
            self._start_backlog()
            while wanted and not self._backlog and self._has_room():
                if not self._affordable(*wanted[0]):
                    wanted.clear()
                    break
                self._ledger.request(*wanted[0], why="every candidate")
                self._filler.start(*wanted.popleft())
            self._collect(_PULSE)

    def _learn(self) -> str:
        ledger, thinking = self._ledger, None
        asked_at, was_last = -1, False  # how many requests had ended when advice was last asked for
        while True:
            if thinking and thinking.done():
                advice, thinking = thinking.result(), None
                self._learning.advice, self._picks = advice, deque(advice.picks)
                if advice.met:
                    return "target-met"
                if was_last:
                    return self._unmet()
            self._start_backlog()
            if self.advice:
                self._request_picks()
            stalled = (
                not ledger.open
                and not self.draining
                and (self._exhausted() or (ledger.ended == asked_at and not self._picks))
            )
            news = ledger.ended - asked_at
            due = not self.advice or news >= self.advice.batch or (news and not self._picks)
            if not thinking and (stalled or (due and not (self.advice and self._exhausted()))):
                asked_at, was_last = ledger.ended, stalled
                self._prices = self._filler.prices()
                question = self._learning.question(self._prices, self._filler.slots, 0 if stalled else self._left())
                thinking = _in_background(question)
                if not self._filler.live:
                    thinking.exception()
                    continue
            self._collect(_PULSE / 10 if thinking else _PULSE)

    def _unmet(self) -> str:
        return "budget-spent" if self._learning.has_values() or self._out_of_time else "failed"

    def _is_idle(self) -> bool:
        return len(self._ledger.open) == len(self._backlog)

    def _has_room(self) -> bool:
        return not self.draining and self._filler.has_room()

    def _start_backlog(self) -> None:
        while self._backlog and self._has_room():
            self._filler.start(*self._backlog.popleft())

    def _request_picks(self) -> None:
        assert self.advice
        while self._picks and not self._backlog and self._has_room() and not self._exhausted():
            pick = self._picks.popleft()
            row, level = int(self._learning.rows[pick.row]), pick.rung or self._spec.reference
            if row in self._ledger.at(level) or row in self._ledger.at(self._spec.reference):
                continue
            if self._affordable(row, level):
                forecast = self.advice.forecast
                expected = (float(forecast.mean[pick.row]), float(forecast.spread[pick.row])) if forecast else ()
                self._ledger.request(row, level, pick.why, *expected)
                self._filler.start(row, level)

    def _collect(self, timeout: float) -> None:
        results = self._filler.collect(timeout)
        self._ledger.fill(results)
        for filled in results:
            self._failed_lately = [*self._failed_lately, (filled.row, filled.level)] if filled.value is None else []
        self._pulse()
        if self.draining and self._is_idle():
            raise Stopped

    def _seconds_left(self) -> float:
        """Of the budget, once the open rows have been paid for."""
        assert self._budget.core_seconds is not None
        promised = [self._prices[level].iat[row] for row, level in self._ledger.open]
        return self._budget.core_seconds - self._filler.core_seconds() - sum(filter(np.isfinite, promised))

    def _affordable(self, row: int, level: str) -> bool:
        """The first request that is too dear ends the campaign. Passing over dear ones would bias the audit."""
        if self._budget.core_seconds is not None and self._prices[level].iat[row] > self._seconds_left():
            self._out_of_time = True
        return not self._out_of_time

    def _left(self) -> int | None:
        """How many more requests for the reference the budget allows."""
        if self._budget.references is not None:
            return max(self._budget.references - self._ledger.requested(self._spec.reference), 0)
        if self._budget.core_seconds is None:
            return None
        prices = self._prices[self._spec.reference]
        return max(int(self._seconds_left() / np.nan_to_num(prices[np.isfinite(prices)].median(), nan=1)), 1)

    def _exhausted(self) -> bool:
        return self._out_of_time or (self._budget.references is not None and self._left() == 0)

    def seconds_to_go(self) -> float:
        """A rough estimate of the wall time left."""
        prices = self._prices.iloc[self._learning.rows].replace(np.inf, np.nan)
        rows, reference = self._learning.rows, self._spec.reference
        first = sum(prices[level][~self._ledger.taken(level)[rows]].sum() for level in self._spec.first_rungs())
        free = prices[reference][~self._ledger.taken(reference)[rows]].dropna()
        free = free[~free.index.isin(list(self._learning.obstacles))]
        labels = self.advice.labels_left if self.advice else None
        if labels is None:
            labels = len(free) if self._spec.goal() == Goal() else likely_labels(len(free), self._spec.goal())
        left = self._left()
        labels = labels if left is None else min(labels, left)
        running = np.nansum([prices[level].get(row, 0) for row, level in self._ledger.open]) / 2
        return float(first + running + (labels * free.mean() if len(free) else 0)) / self._filler.slots
