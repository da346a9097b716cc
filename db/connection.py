"""Opening a database, bringing its schema up to date, and outlasting its absence."""

import fcntl
import logging
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar
from urllib.parse import quote

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from ccladder.chem.errors import CcladderError, InputError

T = TypeVar("T")
HEAD = "002"
_MIGRATION_LOCK = 0x63636C6164646572  # "ccladder"
_DISK_PATIENCE = 30.0  # seconds; a file that stays unwritable is not coming back by itself
_SECRETS = ["password", "sslpassword"]
#: Unless the URL says otherwise. Without the encoding, a database that was made in the C locale answers in bytes.
#: Without the last two, a server that has lost its power is waited for as long as TCP does: up to two hours.
_LIBPQ = {"client_encoding": "utf8", "connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "60000"}

log = logging.getLogger(__name__)


class DatabaseError(CcladderError):
    """The database cannot be reached or written."""


def _parsed(address: str) -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    # After a second @, part of the password would be taken for the host, and shown in messages.
    if url is None or url.get_backend_name() not in ("postgresql", "postgres", "sqlite") or address.count("@") > 1:
        raise InputError("db must be a URL such as postgresql://user@host/name, with any @ in a password as %40")
    if url.get_backend_name() != "sqlite":
        return url.set(drivername="postgresql+psycopg")
    if url.database in (None, "", ":memory:"):
        raise InputError("an SQLite URL must name a file, as in sqlite:///shared.db")
    return URL.create("sqlite", database=str(Path(str(url.database)).resolve()))


def without_password(address: str) -> str:
    url = _parsed(address).difference_update_query(_SECRETS)
    return URL.create(
        url.get_backend_name(), url.username, None, url.host, url.port, url.database, url.query
    ).render_as_string()


class Database:
    def __init__(self, address: str | Path, read_only: bool = False) -> None:
        """`address` is a URL, or the path of an SQLite file. With `read_only`, nothing is made or migrated."""
        url = URL.create("sqlite", database=str(address)) if isinstance(address, Path) else _parsed(address)
        self.name = str(address) if isinstance(address, Path) else without_password(address)
        self.is_sqlite = url.drivername == "sqlite"
        self._engine = (_sqlite if self.is_sqlite else _postgres)(url, read_only)
        try:
            if not read_only:
                self.transact(self._migrate)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    def transact(self, work: Callable[[Connection], T], patience: float = 0) -> T:
        """Run `work` in a transaction for up to `patience` seconds. It may be repeated after a lost commit."""
        patience = min(patience, _DISK_PATIENCE) if self.is_sqlite else patience
        deadline, pause = time.monotonic() + patience, 0.1
        while True:
            try:
                with self._engine.begin() as connection:
                    return work(connection)
            except DBAPIError as error:
                cause = str(error.orig).strip().partition("\n")[0]
                # psycopg calls it an internal error when the server ends a transaction that stood idle.
                passing = isinstance(error, OperationalError | InterfaceError) or error.connection_invalidated
                if not passing or time.monotonic() >= deadline:
                    raise DatabaseError(f"the database {self.name} cannot be used: {cause}") from None
                log.warning("waiting for the database %s: %s", self.name, cause)
                time.sleep(pause)
                pause = min(2 * pause, 10)

    def _migrate(self, connection: Connection) -> None:
        if not self.is_sqlite:
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
        stored = None
        if inspect(connection).has_table("alembic_version"):
            stored = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if stored == HEAD:
            return
        if stored is not None and not (stored.isdecimal() and stored < HEAD):
            raise InputError(f"{self.name} was written by a newer ccladder (schema {stored}); upgrade to open it")
        _upgrade(connection)


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    command.upgrade(config, HEAD)


def _postgres(url: URL, read_only: bool) -> Engine:
    try:
        engine = create_engine(url.set(query=_LIBPQ | dict(url.query)), pool_pre_ping=True)
    except ImportError:
        raise InputError("PostgreSQL needs an extra: pip install 'ccladder[postgres]'") from None

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A controller that freezes while writing must not keep its successor out.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")

    return engine.execution_options(postgresql_readonly=True) if read_only else engine


def _sqlite(url: URL, read_only: bool) -> Engine:
    """With a rollback journal, never WAL: that needs shared memory, which network file systems lack."""
    options = {"timeout": 30, "isolation_level": None}
    if read_only:
        # "rw" creates no file and opens a protected one too. Unlike "ro", it can undo a killed writer's half commit.
        file = url.set(database=f"file:{quote(str(url.database))}", query={"mode": "rw", "uri": "true"})
        return create_engine(file, connect_args=options)
    folder = Path(str(url.database)).parent
    try:
        with TemporaryFile(dir=folder) as probe:
            fcntl.lockf(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        raise InputError(
            f"SQLite needs to write and lock files in {folder} ({error.strerror}); "
            "choose another folder, or PostgreSQL with --db"
        ) from None
    engine = create_engine(url, connect_args=options)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA journal_mode = TRUNCATE")
        connection.execute("PRAGMA foreign_keys = ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver would leave schema changes outside

    return engine
