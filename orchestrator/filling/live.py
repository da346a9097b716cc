"""Filling ledger rows by running their recipes on workers."""

from collections import defaultdict

import pandas as pd

from ccladder.chem.roster import Roster
from ccladder.db.records import Detail
from ccladder.orchestrator.execution.dispatch import Dispatcher
from ccladder.orchestrator.filling.fillers import Filled, Obstacle
from ccladder.orchestrator.recipes import Needs, Recipe, Value
from ccladder.orchestrator.recipes.prices import Prices
from ccladder.orchestrator.settings.programs import with_program
from ccladder.workers.calculations import Calculation, Result
from ccladder.workers.costs import demand

Job = tuple[int, str]


class LiveFiller:
    live = True

    def __init__(self, candidates: Roster, recipes: dict[str, Recipe], prices: Prices, dispatcher: Dispatcher) -> None:
        self._candidates, self._recipes, self._dispatcher = candidates, recipes, dispatcher
        self._prices = prices
        self._waiting: dict[str, dict[Job, None]] = defaultdict(dict)
        self._open: set[Job] = set()
        self._filled: list[Filled] = []
        #: The calculations that rows have paid for. Others that use them have them free.
        self._paid: set[str] = set()

    @property
    def slots(self) -> int:
        return self._dispatcher.slots

    def obstacle(self, row: int, level: str) -> Obstacle | None:
        return self._prices.obstacle(row, level)

    def prices(self) -> pd.DataFrame:
        return self._prices.seconds(self._dispatcher.timings)

    def has_room(self) -> bool:
        return self._dispatcher.has_room() and len(self._filled) < self.slots

    def start(self, row: int, level: str) -> None:
        self._open.add((row, level))
        self._advance(row, level)

    def _advance(self, row: int, level: str) -> None:
        used = set()

        def lookup(task: Calculation) -> Result | str | None:
            task = with_program(task, self._dispatcher.programs)
            used.add(task.key)
            return self._dispatcher.lookup(task)

        obstacle = self.obstacle(row, level)
        outcome = obstacle.reason if obstacle else self._recipes[level].evaluate(self._candidates[row], lookup)
        if isinstance(outcome, Needs):
            tasks = (with_program(task, self._dispatcher.programs) for task in outcome.calculations)
            for task in sorted(tasks, key=lambda task: -demand(task).seconds):
                self._waiting[task.key][row, level] = None
                self._dispatcher.want(task)
            return
        self._open.remove((row, level))
        for key in used & self._waiting.keys():  # the rest of a row that has failed
            self._waiting[key].pop((row, level), None)
            if not self._waiting[key]:
                self._dispatcher.drop(key)
        seconds = sum(self._dispatcher.spent[key] for key in used - self._paid)
        self._paid |= used
        if isinstance(outcome, Value):
            detail = Detail(outcome.notes, outcome.states, extras=outcome.extras)
            self._filled.append(Filled(row, level, outcome.kcal, seconds, detail))
        else:
            cause = next((self._dispatcher.failures[key][0] for key in used & self._dispatcher.failures.keys()), None)
            self._filled.append(Filled(row, level, None, seconds, Detail((str(outcome),), cause=cause)))

    def collect(self, timeout: float) -> list[Filled]:
        for key in self._dispatcher.collect(0 if self._filled else timeout):
            for job in self._waiting.pop(key, ()):
                if job in self._open:
                    self._advance(*job)
        filled, self._filled = self._filled, []
        return filled

    def counts(self) -> dict[str, int]:
        return self._dispatcher.counts()

    def core_seconds(self) -> float:
        return self._dispatcher.core_seconds
