"""A reference that the user computes: its rows are handed out, and stay open until `add` brings their values."""

from collections import deque
from collections.abc import Callable

import numpy as np
import pandas as pd

from ccladder.chem.roster import Roster
from ccladder.orchestrator.control.controller import Controller
from ccladder.orchestrator.control.learning import Learning
from ccladder.orchestrator.control.ledger import Ledger
from ccladder.orchestrator.filling.fillers import Filled, Filler, Obstacle
from ccladder.orchestrator.filling.replay import problems
from ccladder.orchestrator.settings.spec import Spec


class HandFiller:
    """The workers of `rungs` compute any cheap levels. Every reference is taken to cost the same."""

    live = True

    def __init__(self, spec: Spec, candidates: Roster, rungs: Filler | None) -> None:
        self._reference, self._problems, self._rungs = spec.reference, problems(spec, candidates), rungs
        self.slots = rungs.slots if rungs else 1

    def obstacle(self, row: int, level: str) -> Obstacle | None:
        if self._rungs and level != self._reference:
            return self._rungs.obstacle(row, level)
        return Obstacle(problem) if (problem := self._problems.iat[row]) else None

    def prices(self) -> pd.DataFrame:
        prices = self._rungs.prices() if self._rungs else pd.DataFrame(index=self._problems.index)
        return prices.assign(**{self._reference: np.where(self._problems == "", 1e-3, np.inf)})

    def has_room(self) -> bool:
        return not self._rungs or self._rungs.has_room()

    def start(self, row: int, level: str) -> None:
        if self._rungs and level != self._reference:
            self._rungs.start(row, level)

    def collect(self, timeout: float) -> list[Filled]:
        return self._rungs.collect(timeout) if self._rungs else []

    def counts(self) -> dict[str, int]:
        return self._rungs.counts() if self._rungs else dict.fromkeys(["done", "running", "failed", "attempts"], 0)

    def core_seconds(self) -> float:
        return self._rungs.core_seconds() if self._rungs else 0.0


class HandController(Controller):
    """Takes one turn of the loop, since no value can arrive while it runs."""

    def __init__(
        self, spec: Spec, ledger: Ledger, filler: Filler, learning: Learning, pulse: Callable[[], None], wanted: int
    ) -> None:
        """`wanted`: how many more rows to hand out."""
        super().__init__(spec, ledger, filler, learning, pulse)
        self._backlog = deque(job for job in self._backlog if job[1] != spec.reference)
        self._wanted, learning.by_hand = wanted, True

    def _is_idle(self) -> bool:
        return sum(level != self._spec.reference for _, level in self._ledger.open) == len(self._backlog)

    def _learn(self) -> str:
        # The adviser keeps two picks ready for each slot.
        advice = self._learning.question(self._prices, self._wanted // 2 + 1, self._left())()
        self._learning.advice = advice
        if advice.met:
            return "target-met"
        self._picks = deque(advice.picks[: self._wanted])
        self._request_picks()
        return "waiting" if advice.picks or self._ledger.open else self._unmet()


def outstanding(ledger: Ledger) -> str:
    """What a waiting campaign is waiting for."""
    if not ledger.open:
        return ""
    return (
        f"There is no value yet for {len(ledger.open):,} of the suggested candidates. "
        "Those that later ones have overtaken widen the error bound, and too many, missing or failed, suspend it. "
        "suggest --again lists them; to give one up, add it with the value failed."
    )
