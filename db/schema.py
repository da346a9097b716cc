"""The tables, as the newest migration leaves them."""

from sqlalchemy import BigInteger, Column, Double, ForeignKey, Integer, MetaData, String, Table, Text

metadata = MetaData()


def _campaign() -> Column:
    return Column("campaign", String(32), ForeignKey("campaigns.id"), primary_key=True)


campaigns = Table(
    "campaigns",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("spec", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("controller_seconds", Double, nullable=False),
    # The lease: who holds it, how often it has changed hands, and a count that its holder keeps raising.
    Column("holder", Text),
    Column("generation", Integer, nullable=False),
    Column("beats", BigInteger, nullable=False),
    # How many candidates an audit can draw, and the ledger position since which that has been so.
    Column("audit_size", Integer, nullable=False, server_default="0"),
    Column("audit_start", Integer, nullable=False, server_default="0"),
)

candidates = Table(
    "candidates",
    metadata,
    _campaign(),
    Column("row", Integer, primary_key=True),
    Column("record", Text, nullable=False),
)

calculations = Table(
    "calculations", metadata, Column("key", String(32), primary_key=True), Column("result", Text, nullable=False)
)

attempts = Table(
    "attempts",
    metadata,
    _campaign(),
    Column("key", String(32), primary_key=True),
    Column("name", String(32), primary_key=True),
    Column("label", Text, nullable=False),
    Column("family", Text, nullable=False),
    Column("law_seconds", Double, nullable=False),
    Column("cause", Text),
    Column("reason", Text, nullable=False),
    Column("core_seconds", Double, nullable=False),
    Column("started", Double, nullable=False),
    Column("ended", Double, nullable=False),
    Column("peak_memory", BigInteger, nullable=False),
    Column("host", Text, nullable=False),
    Column("exit_status", Integer, nullable=False),
    Column("log_tail", Text, nullable=False),
)

ledger = Table(
    "ledger",
    metadata,
    _campaign(),
    Column("row", Integer, primary_key=True),
    Column("level", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("why", Text, nullable=False),
    Column("predicted", Double),
    Column("spread", Double),
    Column("state", Text, nullable=False),
    Column("value", Double),
    Column("core_seconds", Double, nullable=False),
    Column("detail", Text, nullable=False),
)
