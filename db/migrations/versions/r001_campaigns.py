"""Campaigns, their candidates, attempts and ledgers, and the calculations that they share."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, ForeignKey, Integer, String, Text
from sqlalchemy.types import TypeEngine

revision = "001"
down_revision = None


def _required(kind: type[TypeEngine], *names: str) -> list[Column]:
    return [Column(name, kind, nullable=False) for name in names]


def _campaign() -> Column:
    return Column("campaign", String(32), ForeignKey("campaigns.id"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "campaigns",
        Column("id", String(32), primary_key=True),
        *_required(Text, "spec", "state"),
        *_required(Double, "controller_seconds"),
        Column("holder", Text),
        *_required(Integer, "generation"),
        *_required(BigInteger, "beats"),
    )
    op.create_table("candidates", _campaign(), Column("row", Integer, primary_key=True), *_required(Text, "record"))
    op.create_table("calculations", Column("key", String(32), primary_key=True), *_required(Text, "result"))
    op.create_table(
        "attempts",
        _campaign(),
        Column("key", String(32), primary_key=True),
        Column("name", String(32), primary_key=True),
        Column("cause", Text),
        *_required(Text, "label", "family", "reason", "host", "log_tail"),
        *_required(Double, "law_seconds", "core_seconds", "started", "ended"),
        *_required(BigInteger, "peak_memory"),
        *_required(Integer, "exit_status"),
    )
    op.create_table(
        "ledger",
        _campaign(),
        Column("row", Integer, primary_key=True),
        Column("level", Text, primary_key=True),
        *_required(Integer, "position"),
        *_required(Text, "why", "state", "detail"),
        *(Column(name, Double) for name in ("predicted", "spread", "value")),
        *_required(Double, "core_seconds"),
    )
