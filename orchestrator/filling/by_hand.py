"""A reference that the user computes: its rows are handed out, and stay open until `add` brings their values."""

import numpy as np
import pandas as pd

from ccladder.chem.roster import Roster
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
