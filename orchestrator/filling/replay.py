"""Filling ledger rows from a table of values that are already known, on a simulated clock."""

import heapq
import math
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ccladder.chem.candidates import NO_STRUCTURE
from ccladder.chem.errors import InputError
from ccladder.chem.roster import Roster
from ccladder.chem.units import NUMBER
from ccladder.db.records import Decision, Detail
from ccladder.orchestrator.filling.fillers import Filled, Obstacle
from ccladder.orchestrator.intake.columns import read_columns
from ccladder.orchestrator.settings.options import parse_budget
from ccladder.orchestrator.settings.spec import Spec


def problems(spec: Spec, candidates: Roster) -> pd.Series:
    """Why each row cannot be used. Values from a table or by hand need no structure."""
    found = candidates.table["problem"]
    return found.replace(NO_STRUCTURE, "") if spec.replay or (spec.is_external() and spec.cheap) else found


def _costs(spec: Spec, candidates: Roster, levels: list[str]) -> pd.DataFrame:
    costs = pd.DataFrame(0.0, index=range(len(candidates)), columns=[*spec.cheap, *levels])
    given = dict(entry.rpartition("=")[::2] for entry in spec.costs)
    for name, cost in given.items():
        if name not in costs:
            raise InputError(f"costs: write column=seconds or column=other column, for any of {', '.join(costs)}")
        numbers = float(cost) if re.fullmatch(NUMBER, cost) and cost.isascii() else candidates.numbers(cost)
        costs[name] = pd.Series(numbers, index=costs.index).pipe(lambda series: series.fillna(series.median()))
        if not costs[name].between(0, 1e12).all():
            raise InputError(f"costs: those of {name} must be numbers of core-seconds, and not negative")
    priced = spec.middle_rungs() or spec.costs or parse_budget(spec.budget).core_seconds
    if priced and (missing := [name for name in [*spec.middle_rungs(), spec.reference] if name not in given]):
        raise InputError(f"costs: give those of {' and '.join(missing)}, as in --costs {missing[0]}=300")
    return costs


class TableFiller:
    live = False

    def __init__(self, spec: Spec, candidates: Roster, decisions: Iterable[Decision] = ()) -> None:
        levels = [*(spec.ladder or ()), spec.reference]
        self.slots = spec.workers or 1
        self.values = read_columns(spec, candidates, levels)
        self._costs = _costs(spec, candidates, levels)
        self._problems = problems(spec, candidates)
        usable = (self._problems == "").to_numpy()
        self._prices = self._costs[levels].clip(lower=1e-3).where(self.values.notna() & usable[:, None], np.inf)
        ended = [decision for decision in decisions if decision.state != "open"]
        self._done = len(ended)
        self._spent = self._costs[list(spec.cheap)].to_numpy().sum() + sum(d.core_seconds for d in ended)
        self._clock, self._running = 0.0, list[tuple[float, int, str]]()

    def obstacle(self, row: int, level: str) -> Obstacle | None:
        if problem := self._problems.iat[row]:
            return Obstacle(problem)
        return Obstacle(f"the table has no {level}", True) if math.isnan(self.values[level].iat[row]) else None

    def prices(self) -> pd.DataFrame:
        return self._prices

    def has_room(self) -> bool:
        return len(self._running) < self.slots

    def start(self, row: int, level: str) -> None:
        heapq.heappush(self._running, (self._clock + max(self._costs[level].iat[row], 1e-3), row, level))

    def collect(self, timeout: float) -> list[Filled]:
        if not self._running:
            return []
        self._clock, row, level = heapq.heappop(self._running)
        if obstacle := self.obstacle(row, level):
            return [Filled(row, level, None, 0.0, Detail((obstacle.reason,)))]
        seconds = float(self._costs[level].iat[row])
        self._done, self._spent = self._done + 1, self._spent + seconds
        return [Filled(row, level, float(self.values[level].iat[row]), seconds)]

    def counts(self) -> dict[str, int]:
        return {"done": self._done, "running": len(self._running), "failed": 0, "attempts": self._done}

    def core_seconds(self) -> float:
        return float(self._spent)
