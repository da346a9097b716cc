"""Writing one campaign's part of the database, which only the holder of its lease may do."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Table, func, select, update
from sqlalchemy.dialects import postgresql, sqlite

from ccladder.chem.errors import CcladderError
from ccladder.db import schema
from ccladder.db.connection import Database, DatabaseError
from ccladder.db.holder import Holder
from ccladder.db.reader import DETAIL, Reader
from ccladder.db.records import Attempt, CampaignRecord, Decision

HEARTBEAT = 2.0  # seconds
#: A holder whose heartbeat stands still for this long is taken to be dead or frozen.
SILENCE = 30.0
_PATIENCE = 3600.0  # seconds for which the holder waits for its database

_HOLDER = TypeAdapter(Holder)


class LeaseError(CcladderError):
    """Another controller has the campaign."""


class Store(Reader):
    def __init__(self, database: Database, campaign: str) -> None:
        super().__init__(database, campaign)
        self.generation = -1
        self._insert: Callable[[Table], Any] = sqlite.insert if database.is_sqlite else postgresql.insert

    def exists(self) -> bool:
        return bool(self._read(select(schema.campaigns.c.id).where(schema.campaigns.c.id == self.campaign)))

    def record(self) -> CampaignRecord:
        return CampaignRecord(**self._campaign_row(*(schema.campaigns.c[f.name] for f in fields(CampaignRecord))))

    def candidate_count(self) -> int:
        return self._read(select(func.count().label("n")).where(schema.candidates.c.campaign == self.campaign))[0]["n"]

    def all_candidates(self) -> list[str]:
        return [row["record"] for row in self._paged(schema.candidates)]

    def create(self, spec: str, candidates: Sequence[str]) -> None:
        """Store the campaign with all its candidates, unless it is there already."""
        values = {"spec": spec, "state": "interrupted", "controller_seconds": 0, "generation": 0, "beats": 0}

        def work(connection: Connection) -> None:
            new = self._insert(schema.campaigns).values(id=self.campaign, **values).on_conflict_do_nothing()
            # Not RETURNING, which the SQLite of Red Hat 8 and 9 lacks.
            if connection.execute(new.execution_options(preserve_rowcount=True)).rowcount:
                self._put_candidates(connection, 0, candidates)

        self.database.transact(work)

    def _put_candidates(self, connection: Connection, first: int, candidates: Sequence[str]) -> None:
        for start in range(0, len(candidates), 20_000):
            rows = [
                {"row": n, "record": text} for n, text in enumerate(candidates[start : start + 20_000], first + start)
            ]
            self._put(connection, schema.candidates, rows)

    def _put(self, connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
        insert = self._insert(table)
        changes = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        statement = insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=changes)
        if rows:
            connection.execute(statement, [row | {"campaign": self.campaign} for row in rows])

    def _write(self, work: Callable[[Connection], Any], **changes: Any) -> None:
        """The update locks the campaign's row, so the lease cannot change hands before `work` is committed."""
        table = schema.campaigns
        held = update(table).where(table.c.id == self.campaign, table.c.generation == self.generation)

        def checked(connection: Connection) -> None:
            if not connection.execute(held.values(beats=table.c.beats + 1, **changes)).rowcount:
                raise LeaseError("another controller has taken over this campaign")
            work(connection)

        self.database.transact(checked, self.patience)

    def update(self, **changes: str | float | None) -> None:
        """Set fields of the campaign's record."""
        self._write(bool, **changes)

    def add_candidates(self, first: int, candidates: Sequence[str]) -> None:
        self._write(lambda connection: self._put_candidates(connection, first, candidates))

    def put_decisions(self, decisions: Iterable[Decision]) -> None:
        rows = [vars(decision) | {"detail": DETAIL.dump_json(decision.detail).decode()} for decision in decisions]
        self._write(lambda connection: self._put(connection, schema.ledger, rows))

    def put_attempt(self, attempt: Attempt, result: str | None) -> None:
        """Of two results for one key, the first stays."""

        def work(connection: Connection) -> None:
            self._put(connection, schema.attempts, [vars(attempt)])
            if result is not None:
                new = self._insert(schema.calculations).values(key=attempt.key, result=result)
                connection.execute(new.on_conflict_do_nothing())

        self._write(work)

    @contextmanager
    def lease(self, silence: float = SILENCE, on_beat: Callable[[], object] = bool) -> Iterator[Holder]:
        holder, stop = self._acquire(silence), threading.Event()

        def beat() -> None:
            while not stop.wait(min(HEARTBEAT, silence / 4)):
                with suppress(DatabaseError, LeaseError):  # the controller's next write meets the same
                    self.update()
                    on_beat()

        threading.Thread(target=beat, daemon=True).start()
        self.patience = _PATIENCE
        try:
            yield holder
        finally:
            stop.set()
            self.patience = 0
            with suppress(DatabaseError, LeaseError):
                self.update(holder=None)

    def _acquire(self, silence: float) -> Holder:
        """Compare no clocks across hosts: watch whether the count of beats advances."""
        first, deadline, table = self.record(), time.monotonic() + silence, schema.campaigns
        while (seen := self.record()).holder:
            holder = _HOLDER.validate_json(seen.holder)
            if holder.is_alive() is False:
                break
            if seen.beats != first.beats:
                raise LeaseError(f"the campaign is being run by {holder}")
            if time.monotonic() > deadline:
                break
            time.sleep(0.2)
        me = Holder.this_process()
        name, generation = _HOLDER.dump_json(me).decode(), seen.generation + 1
        unclaimed = (table.c.generation == seen.generation) | (table.c.holder == name)
        claim = update(table).where(table.c.id == self.campaign, unclaimed).values(holder=name, generation=generation)
        if not self.database.transact(lambda connection: connection.execute(claim).rowcount):
            raise LeaseError("another controller has just taken this campaign")
        self.generation = generation
        return me
