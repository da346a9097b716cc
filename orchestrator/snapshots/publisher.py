"""Replacing the snapshots that watchers read: the results, the status, the overview and the model."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import pandas as pd

from ccladder.chem.files import replacing
from ccladder.chem.levels import EXTERNAL
from ccladder.chem.units import kcal_per
from ccladder.db.connection import DatabaseError
from ccladder.db.holder import Holder
from ccladder.db.reader import Reader
from ccladder.db.records import Decision
from ccladder.db.store import Store
from ccladder.models.records import Advice
from ccladder.orchestrator.calls import Progress
from ccladder.orchestrator.control.learning import Learning
from ccladder.orchestrator.filling.fillers import Filler
from ccladder.orchestrator.filling.replay import TableFiller
from ccladder.orchestrator.folder import FINISHED, Folder
from ccladder.orchestrator.settings.spec import Spec
from ccladder.orchestrator.snapshots.failures import failure_groups
from ccladder.orchestrator.snapshots.history import History
from ccladder.orchestrator.snapshots.overview import (
    ATTEMPTS,
    atlas_document,
    attempt_rows,
    geometries_document,
    overview_document,
    rung_counts,
)
from ccladder.orchestrator.snapshots.results import for_watchers, results_table, status_document

_SHARE = 0.02  # of the controller's processor time that goes on snapshots


class Publisher:
    def __init__(self, folder: Folder, store: Store, holder: Holder, spent: float, progress: Progress | None) -> None:
        """`spent`: the core-seconds of earlier controllers."""
        self._folder, self._store, self._holder, self._progress = folder, store, holder, progress
        self._clock_zero, self._due, self._work = time.process_time() - spent, 0.0, 0.0
        self._learning: Learning | None = None
        self._history = History(folder.overview)
        self._mapped: Advice | None = None
        self._atlas: dict[str, Any] | None = None
        self._attempts: list[dict[str, Any]] = []

    def watch(
        self, spec: Spec, learning: Learning, filler: Filler, geometries: pd.Categorical, eta: Callable[[], float]
    ) -> None:
        self._spec, self._learning, self._filler, self._geometries, self._eta = spec, learning, filler, geometries, eta
        self._truth = filler.values[spec.reference].to_numpy() if isinstance(filler, TableFiller) else None
        self._fixed = geometries_document(spec, learning.candidates) | {"versions": _versions()}

    def publish_if_due(self) -> None:
        self._note()
        if time.monotonic() >= self._due:
            with suppress(OSError):  # a full disk is the dispatcher's to judge
                self.publish("running")

    def publish(self, state: str, message: str = "") -> None:
        """Writing to the database first keeps a controller that has lost the lease from replacing the snapshots."""
        began, work, own = time.monotonic(), time.thread_time(), time.process_time() - self._clock_zero
        self._store.update(controller_seconds=own)
        if self._learning is None:
            return
        self._note()
        spec, learning, filler, running = self._spec, self._learning, self._filler, state == "running"
        earlier = None
        if not (learning.advice and learning.advice.forecast):
            with suppress(OSError, ValueError):
                earlier = pd.read_parquet(self._folder.results, columns=["value", "lower", "upper", "latent_distance"])
        table = results_table(spec, self._geometries, learning, state in (*FINISHED, "failed"), earlier)
        if state == "failed" and not message:
            message = f"No candidate has a value. The first, {table['id'].iat[0]}: {table['note'].iat[0]}"
        decisions = [d for level in (*(spec.ladder or ()), spec.reference) for d in learning.ledger.at(level).values()]
        counts = filler.counts() | ({} if running else {"running": 0})
        overview = self._overview(learning, table, decisions)
        distinct = table[["id", "source", "note"]][learning.originals == table.index]
        covers = int(learning.reachable.sum())
        last_result = max((a["ended"] for a in self._attempts if not a["cause"]), default=None)
        status: dict[str, Any] = {"state": state, "message": message, "updated": time.time()}
        status |= status_document(spec, table, learning.advice, self._geometries, covers) | {
            "calculations": counts,
            "usable": len(learning.rows),
            "rungs": rung_counts(spec, decisions, table),
            "workers": {"busy": counts["running"], "slots": filler.slots, "last_result": last_result},
            "failures": failure_groups(decisions, distinct),
            "core_seconds": self._spent(),
            "core_seconds_saved": self._saved(distinct, decisions),
            "seconds_left": self._eta() if running and filler.live else None,
            "controller": asdict(self._holder),
        }
        if self._truth is not None:
            errors = (table["value"] - self._truth / kcal_per(spec.shown_units())).abs()
            status["error"]["actual"] = float(errors.mean()) if errors.notna().any() else None
        with replacing(self._folder.results) as temporary:
            for_watchers(table, learning).to_parquet(temporary)
        self._folder.write(self._folder.overview, overview, indent=None)
        if state in (*FINISHED, "waiting"):
            learning.save_model(self._folder.model)
        self._folder.write(self._folder.status_file, status)
        if not running:
            self._store.update(state=state)
        if self._progress:
            self._progress(status)
        # One slow turn, such as the first with its imports, must not silence the next minute.
        earlier_work, self._work = self._work, time.thread_time() - work
        wait = max(1.0, min(earlier_work, self._work) / _SHARE, 2 * (time.monotonic() - began))
        self._due = time.monotonic() + wait

    def _spent(self) -> float:
        return self._filler.core_seconds() + (time.process_time() - self._clock_zero) * self._filler.live

    def _note(self) -> None:
        if self._learning:
            self._history.note(self._spec, self._learning, self._spent(), self._truth)

    def _saved(self, table: pd.DataFrame, decisions: list[Decision]) -> float | None:
        """What the reference would have cost for the rows that have a value, less all that was spent.

        The price of the user's own program is not known.
        """
        predicted, reference = table.index[table["source"] == "predicted"], self._spec.reference
        if not (len(predicted) and self._spent()) or (self._filler.live and reference.startswith(EXTERNAL)):
            return None
        prices = self._filler.prices()[reference].iloc[predicted]
        paid = sum(d.core_seconds for d in decisions if d.level == reference)
        return float(prices[prices < math.inf].sum()) + paid - self._spent()

    def _overview(self, learning: Learning, table: pd.DataFrame, decisions: list[Decision]) -> dict[str, Any]:
        """No chart is worth a campaign: one that cannot be brought up to date stays as it was."""
        advice = learning.advice
        if advice and advice.atlas and advice is not self._mapped:
            with suppress(RuntimeError, ValueError):
                self._mapped, self._atlas = advice, atlas_document(advice.atlas(), learning.rows, table)
        if self._filler.live:
            with suppress(DatabaseError):
                latest = Reader(self._store.database, self._store.campaign).latest_attempts(ATTEMPTS)
                self._attempts = attempt_rows(latest)
        document = overview_document(self._spec, table, decisions, self._history.points)
        return document | self._fixed | {"atlas": self._atlas, "attempts": self._attempts}


@cache
def _versions() -> dict[str, str]:
    found = {}
    for name in ("ccladder", "pyscf", "torch", "rdkit", "tblite", "geometric"):
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
