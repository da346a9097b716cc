"""Between the ledger, which knows candidates by row, and the models, which see arrays over the usable ones."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ccladder.chem.readers.entries import plain
from ccladder.chem.roster import INPUT, Roster
from ccladder.db.records import IMPORTED, Decision
from ccladder.models.records import (
    GRAPH_STRATEGIES,
    REFERENCE,
    Advice,
    Goal,
    Indices,
    Ladder,
    Pool,
    Request,
    WidePool,
    series_numbers,
)
from ccladder.orchestrator.control.ledger import GIVEN_UP, Ledger
from ccladder.orchestrator.control.reach import out_of_reach
from ccladder.orchestrator.control.subjects import WIDEST, Subjects, with_extras
from ccladder.orchestrator.execution.parallel import Parallel
from ccladder.orchestrator.filling.fillers import Filler
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.intake.columns import read_columns
from ccladder.orchestrator.settings.spec import Spec


def originals(spec: Spec, candidates: Roster) -> Indices:
    """The row that stands for each. Duplicates have values of their own in a table, and may in the user's hands."""
    return np.arange(len(candidates)) if spec.replay or spec.is_external() else candidates.originals


def _drop_shifted_features(folder: Folder, rows: Indices, size: int) -> None:
    """Features are kept by place among the usable rows, and the user can compute rows that the workers cannot."""
    unusable = np.setdiff1d(np.arange(size), rows).tolist()
    with suppress(OSError, ValueError):
        earlier = json.loads(folder.feature_rows.read_bytes())
        if earlier["unusable"] != [row for row in unusable if row < earlier["size"]]:
            folder.features.unlink(missing_ok=True)
            shutil.rmtree(folder.feature_parts, ignore_errors=True)
    folder.write(folder.feature_rows, {"size": size, "unusable": unusable})


class Learning:
    def __init__(self, spec: Spec, candidates: Roster, ledger: Ledger, filler: Filler, folder: Folder) -> None:
        self._spec, self.candidates, self.ledger, self._folder = spec, candidates, ledger, folder
        #: Audits before this position in the ledger count as ordinary labels.
        self.audit_start = 0
        #: The user computes the reference, so a request may never end.
        self.by_hand = False
        self.obstacles = out_of_reach(spec, candidates, filler.prices()[spec.reference], filler.obstacle)
        hopeless = [row for row, obstacle in self.obstacles.items() if not obstacle.predictable]
        self.originals, every = originals(spec, candidates), np.arange(len(candidates))
        #: The candidates that can be predicted, each once.
        self.rows = np.setdiff1d(every[self.originals == every], hopeless, assume_unique=True)
        #: Which of those can have the reference.
        self.reachable = ~np.isin(self.rows, list(self.obstacles))
        self._imported = read_columns(spec, candidates, spec.cheap)
        if spec.cheap and (self.originals != every).any():
            self._imported = self._imported.groupby(self.originals).transform("first")
        table = candidates.table
        self._series = next((table[name] for name in table if plain(name) == plain(f"{INPUT}series")), None)
        self._adviser: Any = None
        self.advice: Advice | None = None

    def cheap(self) -> pd.DataFrame:
        return self._imported.assign(**{level: self.ledger.values(level) for level in self._spec.first_rungs()})

    def is_hopeless(self) -> bool:
        """Whether there is nothing to learn from, and never will be."""
        blocked = not self.reachable.any()
        return not len(self.rows) or (blocked and not self.has_labels() and not self._spec.estimating_rung())

    def has_labels(self) -> bool:
        return bool(self._spec.start_from) or self.has_values()

    def estimates(self) -> dict[int, float]:
        """By row, the fragment-corrected values, which stand in where there is no forecast."""
        decisions = self.ledger.at(rung).values() if (rung := self._spec.estimating_rung()) else ()
        return {d.row: d.value for d in decisions if d.value is not None}

    def doubts(self) -> dict[int, str]:
        """By row, why a reference value is not learned from."""
        if self._series is None:
            return {}
        from ccladder.models.decisions.guards import doubtful_triples

        states = [(d.row, s) for d in self.ledger.at(self._spec.reference).values() for s in d.detail.states]
        series = [self._series.iat[row] and (self._series.iat[row], s.charge, s.multiplicity) for row, s in states]
        reasons = doubtful_triples([state.diagnostics.get("triples", np.nan) for _, state in states], series)
        return {row: reason for (row, _), reason in zip(states, reasons, strict=True) if reason}

    def has_values(self) -> bool:
        return any(decision.state == "done" for decision in self.ledger.at(self._spec.reference).values())

    def question(self, prices: pd.DataFrame, slots: int, budget_left: int | None) -> Callable[[], Advice]:
        """Read the ledger now. What is returned does the work, and may run on another thread."""
        spec, ledger, rows = self._spec, self.ledger, self.rows
        start = None if self._adviser else self._starter()
        ended = (d.position for d in ledger.at(spec.reference).values() if d.state != "open" and d.why != IMPORTED)
        latest, doubts = max(ended, default=0) if self.by_hand else 0, self.doubts()
        requests = [
            Request(
                int(np.searchsorted(rows, d.row)),
                self._why(d),
                d.state,
                d.value,
                d.predicted,
                d.spread,
                overdue=d.state == "open" and d.position < latest,
                given_up=GIVEN_UP in d.detail.notes,
                doubted=d.row in doubts,
            )
            for d in ledger.at(spec.reference).values()
            if d.row not in self.obstacles or self.obstacles[d.row].predictable
        ]
        everything = spec.goal() == Goal() and spec.budget is None
        middle = [] if everything else list(spec.middle_rungs())
        seconds = prices[[*middle, spec.reference]].iloc[rows].set_axis([*middle, REFERENCE], axis=1)
        seconds = seconds.reset_index(drop=True).replace(np.inf, np.nan)
        values = pd.DataFrame({level: ledger.values(level)[rows] for level in middle}, index=seconds.index)
        taken = pd.DataFrame({level: ledger.taken(level)[rows] for level in middle}, index=seconds.index)
        ladder = Ladder(values, taken | seconds[middle].isna(), seconds)
        priced = not spec.replay or bool(spec.costs)

        def answer() -> Advice:
            import torch
            from threadpoolctl import threadpool_limits

            torch.set_num_threads(1)  # the other cores are the workers'
            with threadpool_limits(1):
                if self._adviser is None:
                    assert start is not None
                    self._adviser = start()
                return self._adviser.advise(requests, slots, budget_left, ladder if priced else None)

        return answer

    def _why(self, decision: Decision) -> str:
        return "earlier draw" if decision.position < self.audit_start and decision.why != IMPORTED else decision.why

    def save_model(self, path: Path) -> None:
        if self._adviser and self._adviser.model:
            from ccladder.models import model

            model.save(self._adviser.model, path)

    def _starter(self) -> Callable[[], Any]:
        spec, folder, parallel = self._spec, self._folder, Parallel.of(self._spec)
        first = next((self.ledger.at(level) for level in spec.first_rungs()), {})
        computed = {row: decision.detail.states for row, decision in first.items()}
        subjects = Subjects(
            self.candidates, self.rows, spec.property, computed, parallel, spec.strategy in GRAPH_STRATEGIES
        )
        cheap = self.cheap().iloc[self.rows].reset_index(drop=True)
        details = {level: {row: d.detail for row, d in self.ledger.at(level).items()} for level in spec.first_rungs()}
        cheap = with_extras(cheap, details, self.rows)
        reachable = self.reachable
        series = None if self._series is None else series_numbers(self._series.iloc[self.rows])

        def start() -> Any:
            from ccladder.models import model
            from ccladder.models.adviser import Adviser

            if spec.is_external():
                _drop_shifted_features(folder, self.rows, len(self.candidates))
            rest = spec.goal(), spec.seed, model.load(folder.start_model) if spec.start_from else None
            if len(self.rows) <= WIDEST:
                pool = Pool(subjects.features(folder.features), cheap, reachable, series)
                return Adviser(spec.strategy, pool, *rest, tune=spec.tune)
            from ccladder.models.wide import WideAdviser

            files = subjects.feature_files(folder.feature_parts)
            return WideAdviser(
                spec.strategy, WidePool(files, cheap, reachable, parallel.threads, series), *rest, tune=spec.tune
            )

        return start
