"""One controller's time with a campaign, from taking the lease to the last snapshot."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import pandas as pd

from ccladder.chem.candidates import Candidate
from ccladder.chem.errors import CcladderError
from ccladder.db.holder import Holder
from ccladder.db.store import LeaseError, Store
from ccladder.orchestrator.calls import Progress
from ccladder.orchestrator.control import inbox
from ccladder.orchestrator.control.by_hand import HandController, outstanding
from ccladder.orchestrator.control.controller import Controller, Stopped
from ccladder.orchestrator.control.learning import Learning, originals
from ccladder.orchestrator.control.ledger import Ledger
from ccladder.orchestrator.execution.leftovers import cancel_leftovers
from ccladder.orchestrator.filling.by_hand import HandFiller
from ccladder.orchestrator.filling.fillers import Filler
from ccladder.orchestrator.filling.replay import TableFiller
from ccladder.orchestrator.folder import FINISHED, Folder
from ccladder.orchestrator.intake.loading import loader_since, touch
from ccladder.orchestrator.settings.external import check_external, is_by_hand, pin_programs
from ccladder.orchestrator.settings.site import load_site
from ccladder.orchestrator.settings.spec import Spec
from ccladder.orchestrator.snapshots.publisher import Publisher
from ccladder.orchestrator.stored import load_roster, save_roster

log = logging.getLogger("ccladder")
log.addHandler(logging.NullHandler())


class _Changed(Exception):
    """A command has changed the pool or the ledger. The loop starts afresh, and the workers carry on."""


def run_campaign(
    folder: Folder, store: Store, changes: dict[str, Any], progress: Progress | None, batch: int = 0
) -> int | None:
    """`batch`: how many rows to hand to the user. Returns the ledger position of this run's first request."""
    with store.lease(on_beat=lambda: touch(folder)) as holder, _logging_to(folder), ExitStack() as stack:
        record = store.record()
        stored = Spec.model_validate_json(record.spec)
        stored.check_current()
        spec = stored.changed(changes)
        if record.generation > 1 and not spec.replay:
            cancel_leftovers(store.campaign, stored)
        same = spec.goal() == stored.goal() and all(
            getattr(spec, n) == getattr(stored, n) for n in ("budget", "memory", "site", "max_heavy_atoms")
        )
        shown = all(path.exists() for path in (folder.status_file, folder.results, folder.roster))
        if not (record.state in FINISHED and same and shown) or inbox.waiting(folder):
            publisher = Publisher(folder, store, holder, record.controller_seconds, progress)
            return _Run(spec, folder, store, holder, publisher, stack).run(batch)
    return None


@contextmanager
def _logging_to(folder: Folder) -> Iterator[None]:
    handler = logging.FileHandler(folder.log, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    handler.handleError = lambda record: None  # type: ignore[method-assign]
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        with suppress(OSError):  # a full disk has been reported already
            handler.close()


class _Run:
    def __init__(
        self, spec: Spec, folder: Folder, store: Store, holder: Holder, publisher: Publisher, stack: ExitStack
    ) -> None:
        self._spec, self._folder, self._store, self._holder = spec, folder, store, holder
        self._publisher, self._stack, self._draining = publisher, stack, False
        self._candidates = load_roster(folder, store)
        self._ledger = Ledger(store, len(self._candidates))
        self._dispatcher = None
        self._by_hand = is_by_hand(spec)
        self._names = (holder.since, loader_since(folder, holder))
        if not spec.replay:
            check_external(spec)
        if not spec.replay and (spec.ladder or not self._by_hand):
            from ccladder.orchestrator.execution.dispatch import Dispatcher

            self._dispatcher = stack.enter_context(closing(Dispatcher(store, folder.path, load_site(spec))))
            pin_programs(folder, self._dispatcher.programs, self._ledger.decisions())

    def run(self, batch: int) -> int:
        first, self._enough = self._ledger.count, self._ledger.requested(self._spec.reference) + batch
        self._store.update(spec=self._spec.model_dump_json(), state="running")
        log.info("started on %s as process %s", self._holder.host, self._holder.pid)
        try:
            state, message = self._loop(), ""
            if state == "waiting":
                message = outstanding(self._ledger)
        except Stopped:
            state, message = "paused", "It was told to stop."
        except LeaseError:
            raise
        except BaseException as error:
            outside = "paused" if isinstance(error, CcladderError | OSError) else "failed"
            state = outside if isinstance(error, Exception) else "interrupted"
            log.error("%s %s", state, error, exc_info=state == "failed")
            with suppress(CcladderError, OSError):
                self._store.patience = 0
                self._stack.close()
                self._publisher.publish(state, str(error))
            raise
        self._stack.close()
        self._publisher.publish(state, message)
        log.info("ended: %s", state)
        return first

    def _loop(self) -> str:
        self._read_inbox()
        while True:
            filler, geometries = self._filler()
            learning = Learning(self._spec, self._candidates, self._ledger, filler, self._folder)
            learning.audit_start = self._audit_start(int(learning.reachable.sum()))
            parts = self._spec, self._ledger, filler, learning, self._pulse
            wanted = self._enough - self._ledger.requested(self._spec.reference)
            self._controller = HandController(*parts, wanted) if self._by_hand else Controller(*parts)
            self._publisher.watch(self._spec, learning, filler, geometries, self._controller.seconds_to_go)
            self._publisher.publish("running")
            with suppress(_Changed):
                state = "failed" if learning.is_hopeless() else self._controller.run()
                if not self._read_inbox():
                    return state

    def _filler(self) -> tuple[Filler, pd.Categorical]:
        """And the geometry that each candidate's reference value is at."""
        spec, candidates = self._spec, self._candidates
        unknown = pd.Categorical([""]).repeat(len(candidates))
        if spec.replay:
            return TableFiller(spec, candidates, self._ledger.decisions()), unknown
        if self._dispatcher is None:
            return HandFiller(spec, candidates, None), unknown
        from ccladder.orchestrator.filling.live import LiveFiller
        from ccladder.orchestrator.recipes.ladder import recipes
        from ccladder.orchestrator.recipes.prices import Prices

        ladder, cache = recipes(spec), self._folder.prices
        if self._by_hand:
            del ladder[spec.reference]
            cache = self._folder.rung_prices
        prices = Prices(candidates, ladder, spec.first_rungs(), self._dispatcher.memory, cache)
        live = LiveFiller(candidates, ladder, prices, self._dispatcher)
        return (
            (HandFiller(spec, candidates, live), unknown)
            if self._by_hand
            else (live, prices.geometries(spec.reference))
        )

    def _audit_start(self, reachable: int) -> int:
        """Audits that could not have drawn every candidate that is now in reach say nothing about the newcomers."""
        record = self._store.record()
        if reachable < record.audit_size:  # audits from now on cannot draw the rest, should they come back in reach
            self._store.update(audit_size=reachable)
        if reachable <= record.audit_size:
            return record.audit_start
        self._store.update(audit_size=reachable, audit_start=self._ledger.count)
        return self._ledger.count

    def _pulse(self) -> None:
        if self._read_inbox():
            raise _Changed
        self._controller.draining = self._draining
        self._publisher.publish_if_due()

    def _read_inbox(self) -> bool:
        changed = stop = False
        for command in inbox.receive(self._folder):
            self._store.update()  # it is not for a controller that has lost the lease
            log.info("command: %s", command.command)
            changed |= not isinstance(command, inbox.Stop)
            match command:
                case inbox.Stop(now=now, since=since) if since in self._names:
                    stop, self._draining = stop or now, True
                case inbox.Retry(cause=cause):
                    failed = (d for d in self._ledger.decisions() if d.state == "failed")
                    self._ledger.reopen((d.row, d.level) for d in failed if cause in (None, d.detail.cause))
                    if self._dispatcher:
                        self._dispatcher.forgive(cause)
                case inbox.Add(candidates=added, values=values, answers=answers):
                    rows = self._add(added) if added else []
                    self._import({rows[n]: value for n, value in values.items()} | answers)
        if stop:
            raise Stopped
        return changed

    def _add(self, added: list[Candidate]) -> list[int]:
        first = len(self._candidates)
        self._candidates, rows = self._candidates.joined(added)
        self._store.add_candidates(first, self._candidates.records.array[first:])
        save_roster(self._folder, self._candidates)
        self._ledger.size = len(self._candidates)
        return rows

    def _import(self, values: dict[int, float | None]) -> None:
        stands_for = originals(self._spec, self._candidates)
        values = {int(stands_for[row]): value for row, value in values.items()}
        if self._by_hand:
            self._ledger.answer(self._spec.reference, values)
        self._ledger.import_values(self._spec.reference, {row: v for row, v in values.items() if v is not None})
