"""Reading one campaign's part of the database, a little at a time.

SQLite makes a writer wait for any reader, so each statement that a watcher sends follows a primary key for one page.
"""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Table, literal_column, select, tuple_

from ccladder.chem.errors import InputError
from ccladder.db import schema
from ccladder.db.connection import Database
from ccladder.db.records import Attempt, Decision, Detail

_PAGE = 500  # rows
DETAIL = TypeAdapter(Detail)


class Reader:
    def __init__(self, database: Database, campaign: str) -> None:
        self.database, self.campaign = database, campaign
        #: Seconds to wait for a database that is away.
        self.patience = 0.0

    def _read(self, statement: Any) -> list[dict[str, Any]]:
        rows = self.database.transact(lambda connection: connection.execute(statement).all(), self.patience)
        return [row._asdict() for row in rows]

    def _own(self, table: Table) -> Any:
        """Whatever columns the table has, since it may be of an earlier schema."""
        return select(literal_column("*")).select_from(table).where(table.c.campaign == self.campaign)

    def _paged(self, table: Table, *conditions: Any) -> Iterator[dict[str, Any]]:
        key = list(table.primary_key.columns)[1:]  # with the campaign in it, SQLite would scan and not seek
        first = statement = self._own(table).where(*conditions).order_by(*key).limit(_PAGE)
        while rows := self._read(statement):
            yield from rows
            statement = first.where(tuple_(*key) > tuple_(*(rows[-1][column.name] for column in key)))

    def spec(self) -> str:
        return self._campaign_row(schema.campaigns.c.spec)["spec"]

    def _campaign_row(self, *columns: Any) -> dict[str, Any]:
        if not (rows := self._read(select(*columns).where(schema.campaigns.c.id == self.campaign))):
            raise InputError(f"{self.database.name} does not hold this campaign; repeat its run command")
        return rows[0]

    def candidates(self, rows: Iterable[int]) -> dict[int, str]:
        table, wanted = schema.candidates, sorted(rows)
        pages = (self._own(table).where(table.c.row.in_(wanted[n : n + _PAGE])) for n in range(0, len(wanted), _PAGE))
        return {found["row"]: found["record"] for page in pages for found in self._read(page)}

    def decisions(self, row: int | None = None) -> list[Decision]:
        """In the order of the requests: all, or one candidate's."""
        rows = self._paged(schema.ledger, *([] if row is None else [schema.ledger.c.row == row]))
        found = (_made(Decision, row | {"detail": DETAIL.validate_json(row["detail"])}) for row in rows)
        return sorted(found, key=lambda decision: decision.position)

    def attempts(self) -> list[Attempt]:
        return sorted((_made(Attempt, row) for row in self._paged(schema.attempts)), key=lambda attempt: attempt.ended)

    def latest_attempts(self, count: int) -> list[Attempt]:
        """This goes through them all in one statement, so it is for the controller's own connection."""
        rows = self._read(self._own(schema.attempts).order_by(schema.attempts.c.ended.desc()).limit(count))
        return [_made(Attempt, row) for row in reversed(rows)]

    def attempts_at(self, key: str) -> list[tuple[Attempt, bool]]:
        """This campaign's, and any other's that gave the result. Each comes with whether it is another's."""
        table = schema.attempts
        statement: Any = select(literal_column("*")).select_from(table).order_by(table.c.ended)
        statement = statement.where(table.c.campaign.in_(select(schema.campaigns.c.id)), table.c.key == key)
        rows = self._read(statement.where((table.c.campaign == self.campaign) | table.c.cause.is_(None)))
        return [(_made(Attempt, row), row["campaign"] != self.campaign) for row in rows]

    def result(self, key: str) -> str | None:
        rows = self._read(select(schema.calculations.c.result).where(schema.calculations.c.key == key))
        return rows[0]["result"] if rows else None


def _made(record: Any, row: dict[str, Any]) -> Any:
    return record(**{field.name: row[field.name] for field in fields(record) if field.name in row})
