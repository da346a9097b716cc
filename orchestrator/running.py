"""One controller's time with a campaign, from taking the lease to the last snapshot."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict
from typing import Any

import numpy as np

from ccladder.chem.candidates import Candidate
from ccladder.chem.errors import CcladderError
from ccladder.chem.files import replacing
from ccladder.chem.units import kcal_per
from ccladder.db.connection import PATIENCE
from ccladder.db.holder import Holder
from ccladder.db.store import LeaseError, Store
from ccladder.orchestrator.controller import Controller
from ccladder.orchestrator.fillers import Filler
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.learning import Learning
from ccladder.orchestrator.ledger import Ledger
from ccladder.orchestrator.replay import TableFiller
from ccladder.orchestrator.snapshots import results_table, status_document
from ccladder.orchestrator.spec import Spec

Progress = Callable[[dict[str, Any]], None]
FINISHED = ("target-met", "budget-spent")

log = logging.getLogger("ccladder")
log.addHandler(logging.NullHandler())


def run_campaign(folder: Folder, store: Store, changes: dict[str, Any], progress: Progress | None) -> None:
    def touch() -> None:
        with suppress(OSError):
            os.utime(folder.status_file)

    with store.lease(on_beat=touch) as holder, _logging_to(folder), ExitStack() as stack:
        record = store.record()
        assert record is not None
        stored = Spec.model_validate_json(record.spec)
        spec = stored.changed(changes)
        settled = record.state in FINISHED and (spec.goal(), spec.budget, spec.memory) == (
            stored.goal(),
            stored.budget,
            stored.memory,
        )
        if not (settled and folder.status_file.exists() and folder.results.exists()):
            _Run(spec, folder, store, holder, record.controller_seconds, progress, stack).run()


@contextmanager
def _logging_to(folder: Folder) -> Iterator[None]:
    with closing(logging.FileHandler(folder.log, encoding="utf-8")) as handler:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        handler.handleError = lambda record: None  # type: ignore[method-assign]
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            yield
        finally:
            log.removeHandler(handler)


def _filler(
    spec: Spec,
    candidates: Sequence[Candidate],
    folder: Folder,
    store: Store,
    ledger: Ledger,
    stack: ExitStack,
) -> tuple[Filler, list[str]]:
    """And the geometry that each candidate's reference value is at."""
    if spec.replay:
        return TableFiller(spec, candidates, ledger.decisions()), [""] * len(candidates)
    from ccladder.orchestrator.ladder import recipes
    from ccladder.orchestrator.live import live_filler

    ladder = recipes(spec)
    filler = stack.enter_context(live_filler(candidates, ladder, spec.first_rungs(), spec, store, folder.path))
    return filler, [ladder[spec.reference].geometry_name(candidate) for candidate in candidates]


class _Run:
    def __init__(
        self,
        spec: Spec,
        folder: Folder,
        store: Store,
        holder: Holder,
        spent: float,
        progress: Progress | None,
        stack: ExitStack,
    ) -> None:
        self._spec, self._folder, self._store, self._holder, self._progress = (
            spec,
            folder,
            store,
            holder,
            progress,
        )
        self._clock_zero, self._due, self._stack = time.process_time() - spent, 0.0, stack
        self._candidates = store.candidates()
        self._ledger = Ledger(store, len(self._candidates))
        self._filler, self._geometries = _filler(spec, self._candidates, folder, store, self._ledger, stack)
        self._learning = Learning(spec, self._candidates, self._ledger, self._filler, folder)
        self._controller = Controller(spec, self._ledger, self._filler, self._learning, self._pulse)

    def run(self) -> None:
        self._store.update(spec=self._spec.model_dump_json(), state="running")
        log.info("started by %s", self._holder)
        try:
            self._publish("running")
            state = self._controller.run() if len(self._learning.rows) else "failed"
        except LeaseError:
            raise
        except BaseException as error:
            interrupted = isinstance(error, KeyboardInterrupt | SystemExit)
            stopped = (
                "interrupted" if interrupted else "paused" if isinstance(error, CcladderError | OSError) else "failed"
            )
            log.error("%s: %s", stopped, error, exc_info=stopped == "failed")
            with suppress(CcladderError, OSError):
                self._stack.close()
                self._publish(stopped, str(error), patience=0)
            raise
        self._stack.close()
        self._learning.save_model(self._folder.model)
        self._publish(state, "no candidate has a value; the export gives each one's reason" * (state == "failed"))
        log.info("ended: %s", state)

    def _pulse(self) -> None:
        if time.monotonic() >= self._due:
            with suppress(OSError):  # a full disk is the dispatcher's to judge
                self._publish("running")

    def _publish(self, state: str, message: str = "", patience: float = PATIENCE) -> None:
        """Checking the lease first keeps a controller that has lost it from replacing the snapshots."""
        began, own = time.monotonic(), time.process_time() - self._clock_zero
        self._store.update(patience, controller_seconds=own)
        spec, learning, over = self._spec, self._learning, state in (*FINISHED, "failed")
        table = results_table(spec, self._candidates, self._geometries, self._ledger, learning, over)
        status: dict[str, Any] = {"state": state, "message": message} | status_document(
            spec, table, learning.advice, self._geometries
        )
        status |= {
            "calculations": self._filler.counts() | ({} if state == "running" else {"running": 0}),
            "core_seconds": self._filler.core_seconds() + own * self._filler.live,
            "seconds_left": self._controller.seconds_to_go() if state == "running" and self._filler.live else None,
            "controller": asdict(self._holder),
        }
        if isinstance(self._filler, TableFiller):
            errors = (table["value"] - self._filler.values[spec.reference] / kcal_per(spec.shown_units())).abs()
            status["error"]["actual"] = float(np.nanmean(errors)) if errors.notna().any() else None
        # A resume has no forecast until its first fit, and the last run's is better than none.
        if learning.advice or not self._folder.model.exists() or not self._folder.results.exists():
            with replacing(self._folder.results) as temporary:
                table.to_parquet(temporary)
        self._folder.write(self._folder.status_file, status)
        if state != "running":
            self._store.update(patience, state=state)
        if self._progress:
            self._progress(status)
        self._due = time.monotonic() + max(1.0, 50 * (time.monotonic() - began))
