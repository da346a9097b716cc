"""A campaign's decisions, in memory. Each change is committed before it takes effect."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ccladder.db.records import IMPORTED, Decision, Detail
from ccladder.db.store import Store
from ccladder.models.records import Floats, Mask
from ccladder.orchestrator.filling.fillers import Filled

GIVEN_UP = "it was given up"


class Ledger:
    def __init__(self, store: Store, size: int) -> None:
        self._store, self.size = store, size
        self._levels: dict[str, dict[int, Decision]] = defaultdict(dict)
        self.open: dict[tuple[int, str], None] = {}
        self.count = 0
        self._requested: Counter[str] = Counter()
        self._apply(store.decisions())

    @property
    def ended(self) -> int:
        return self.count - len(self.open)

    def at(self, level: str) -> dict[int, Decision]:
        """By row, in the order of the requests."""
        return self._levels[level]

    def decisions(self) -> list[Decision]:
        return sorted((d for level in self._levels.values() for d in level.values()), key=lambda d: d.position)

    def requested(self, level: str) -> int:
        return self._requested[level]

    def values(self, level: str) -> Floats:
        values = np.full(self.size, np.nan)
        values[list(self.at(level))] = np.array([d.value for d in self.at(level).values()], dtype=float)
        return values

    def taken(self, level: str) -> Mask:
        return np.isin(np.arange(self.size), list(self.at(level)))

    def request(
        self, row: int, level: str, why: str, predicted: float | None = None, spread: float | None = None
    ) -> None:
        self._put([Decision(row, level, self.count, why, predicted, spread)])

    def import_values(self, level: str, values: dict[int, float]) -> None:
        """A request of the campaign's own may be part of the audit. It keeps its place, and any value that it has."""
        known = self.at(level)
        new = [Decision(row, level, n, IMPORTED) for n, row in enumerate(values.keys() - known.keys(), self.count)]
        old = [known[row] for row in values.keys() & known.keys()]
        replaced = [decision for decision in old if decision.state == "failed" or decision.detail.imported]
        detail = Detail(imported=True)
        self._put([replace(d, state="done", value=values[d.row], detail=detail) for d in new + replaced])

    def answer(self, level: str, values: dict[int, float | None]) -> None:
        """End open requests with the user's values. None: they have given up on one."""
        given, failed = Detail(imported=True), Detail((GIVEN_UP,))
        rows = [row for row in values if (row, level) in self.open]
        self.fill(Filled(row, level, values[row], 0.0, failed if values[row] is None else given) for row in rows)

    def fill(self, results: Iterable[Filled]) -> None:
        self._put(
            [
                replace(
                    self.at(filled.level)[filled.row],
                    state="failed" if filled.value is None else "done",
                    value=filled.value,
                    core_seconds=filled.core_seconds,
                    detail=filled.detail,
                )
                for filled in results
            ]
        )

    def reopen(self, jobs: Iterable[tuple[int, str]]) -> None:
        self._put([replace(self.at(level)[row], state="open", detail=Detail()) for row, level in jobs])

    def _put(self, decisions: list[Decision]) -> None:
        if decisions:
            self._store.put_decisions(decisions)
            self._apply(decisions)

    def _apply(self, decisions: Iterable[Decision]) -> None:
        for decision in decisions:
            self._requested[decision.level] += decision.why != IMPORTED and decision.row not in self.at(decision.level)
            self._levels[decision.level][decision.row] = decision
            self.count = max(self.count, decision.position + 1)
            if decision.state == "open":
                self.open[decision.row, decision.level] = None
            else:
                self.open.pop((decision.row, decision.level), None)
