"""Replacing the snapshots that watchers read: the results, the status and the model."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import pandas as pd

from ccladder.chem.files import replacing
from ccladder.chem.units import kcal_per
from ccladder.db.holder import Holder
from ccladder.db.store import Store
from ccladder.orchestrator.fillers import Filler
from ccladder.orchestrator.folder import FINISHED, Folder
from ccladder.orchestrator.learning import Learning
from ccladder.orchestrator.replay import TableFiller
from ccladder.orchestrator.snapshots import results_table, status_document
from ccladder.orchestrator.spec import Spec

Progress = Callable[[dict[str, Any]], None]

_SHARE = 0.02  # of the controller's time that goes on snapshots, at most


class Publisher:
    def __init__(self, folder: Folder, store: Store, holder: Holder, spent: float, progress: Progress | None) -> None:
        """`spent`: the core-seconds of earlier controllers."""
        self._folder, self._store, self._holder, self._progress = folder, store, holder, progress
        self._clock_zero, self._due = time.process_time() - spent, 0.0
        self._learning: Learning | None = None

    def watch(
        self, spec: Spec, learning: Learning, filler: Filler, geometries: pd.Categorical, eta: Callable[[], float]
    ) -> None:
        self._spec, self._learning, self._filler, self._geometries, self._eta = spec, learning, filler, geometries, eta

    def publish_if_due(self) -> None:
        if time.monotonic() >= self._due:
            with suppress(OSError):  # a full disk is the dispatcher's to judge
                self.publish("running")

    def publish(self, state: str, message: str = "") -> None:
        """Writing to the database first keeps a controller that has lost the lease from replacing the snapshots."""
        began, own = time.monotonic(), time.process_time() - self._clock_zero
        self._store.update(controller_seconds=own)
        if self._learning is None:
            return
        spec, learning, filler, running = self._spec, self._learning, self._filler, state == "running"
        earlier = None
        if not (learning.advice and learning.advice.forecast):
            with suppress(OSError, ValueError):
                earlier = pd.read_parquet(self._folder.results, columns=["value", "lower", "upper", "latent_distance"])
        table = results_table(spec, self._geometries, learning, state in (*FINISHED, "failed"), earlier)
        if state == "failed" and not message:
            message = f"No candidate has a value. The first, {table['id'].iat[0]}: {table['note'].iat[0]}"
        status: dict[str, Any] = {"state": state, "message": message}
        status |= status_document(spec, table, learning.advice, self._geometries) | {
            "calculations": filler.counts() | ({} if running else {"running": 0}),
            "core_seconds": filler.core_seconds() + own * filler.live,
            "seconds_left": self._eta() if running and filler.live else None,
            "controller": asdict(self._holder),
        }
        if isinstance(filler, TableFiller):
            errors = (table["value"] - filler.values[spec.reference] / kcal_per(spec.shown_units())).abs()
            status["error"]["actual"] = float(errors.mean()) if errors.notna().any() else None
        with replacing(self._folder.results) as temporary:
            table.to_parquet(temporary)
        if state in FINISHED:
            learning.save_model(self._folder.model)
        self._folder.write(self._folder.status_file, status)
        if not running:
            self._store.update(state=state)
        if self._progress:
            self._progress(status)
        self._due = time.monotonic() + max(1.0, (time.monotonic() - began) / _SHARE)
