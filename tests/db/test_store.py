"""One suite for SQLite and PostgreSQL."""

import json
import math
import threading
import time
from contextlib import closing
from dataclasses import asdict, replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from ccladder.chem.candidates import Candidate, Frame
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.roster import CANDIDATE
from ccladder.db import schema
from ccladder.db.connection import Database, DatabaseError, without_password
from ccladder.db.holder import Holder
from ccladder.db.records import Attempt, Decision, Detail, StateEnergy
from ccladder.db.store import LeaseError, Store

HYDROGEN = Geometry.of(["H", "H"], [[0, 0, 0], [0, 0, 0.741234]])
CANDIDATES = [
    Candidate("'; DROP TABLE ledger; --", 2, "[H][H]", (Frame(HYDROGEN, 0, 1),), 0, 1, columns={"Å %s": "é\0"}),
    Candidate("bad", 3, problem="unreadable"),
]
CANDIDATES = [CANDIDATE.dump_json(candidate).decode() for candidate in CANDIDATES]
ATTEMPT = Attempt("k", "first", "energy hf", "family", 1.0, None, "", 2.5, 1.8e9, 1.8e9 + 0.25, 2**33, "node", 0, "")


@pytest.fixture
def database(db):
    with closing(Database(db)) as opened:
        yield opened


def campaign(database, name="one"):
    store = Store(database, name)
    store.create("{}", CANDIDATES)
    return store


def hand_to(store, holder):
    statement = text("UPDATE campaigns SET holder = :holder")
    store.database.transact(lambda connection: connection.execute(statement, {"holder": json.dumps(asdict(holder))}))


def test_the_migrations_give_the_declared_schema(database):
    assert database.transact(lambda c: compare_metadata(MigrationContext.configure(c), schema.metadata)) == []


def test_records_come_back_as_they_went_in(database):
    store = campaign(database)
    store.create("other", CANDIDATES[:1])
    opened = Decision(1, "ccsd(t)/cbs", 0, "audit", 0.1 + 0.2, 1e-300)
    done = replace(
        opened, state="done", value=-1e6 / 3, detail=Detail(("a note",), (StateEnergy(0, 1, -1.1, HYDROGEN),))
    )
    with store.lease():
        store.put_decisions([Decision(0, "hf", 1, "seed"), opened])
        store.put_decisions([done])
        store.put_attempt(ATTEMPT, None)
    assert (store.all_candidates(), store.record().spec) == (CANDIDATES, "{}")
    assert store.decisions() == [done, Decision(0, "hf", 1, "seed")]
    assert store.attempts() == [ATTEMPT]


def test_a_number_that_is_not_finite_leaves_the_ledger_readable(database):
    state = StateEnergy(0, 1, -1.1, HYDROGEN, {"ratio": math.inf})
    with (store := campaign(database)).lease():
        store.put_decisions([Decision(0, "hf", 0, "seed", detail=Detail(states=(state,), extras={"gap": math.nan}))])
    detail = store.decisions()[0].detail
    assert detail.states == (state,)
    assert math.isnan(detail.extras["gap"])


def test_campaigns_share_results_and_nothing_else(database):
    one, two = campaign(database), campaign(database, "two")
    with one.lease(), two.lease():
        one.put_attempt(ATTEMPT, "first result")
        one.put_attempt(ATTEMPT, "first result")
        two.put_attempt(replace(ATTEMPT, name="second"), "second result")
        one.put_decisions([Decision(0, "hf", 0, "seed")])
    assert one.result("k") == two.result("k") == "first result"
    assert (len(one.attempts()), two.decisions(), two.result("unknown")) == (1, [], None)


def test_nothing_is_written_without_the_lease(database):
    store = campaign(database)
    with pytest.raises(LeaseError):
        store.put_attempt(ATTEMPT, "result")
    assert store.result("k") is None


def test_a_live_holder_is_not_displaced_and_is_named(database):
    first, second = campaign(database), campaign(database)
    with first.lease(silence=0.4) as holder, pytest.raises(LeaseError, match=f"process {holder.pid} on {holder.host}"):
        second.lease().__enter__()
    with second.lease():
        second.update(state="running")
    assert second.record().state == "running"


def test_a_dead_holder_on_this_host_is_displaced_without_waiting(database):
    store = campaign(database)
    hand_to(store, replace(Holder.this_process(), started=-100.0))  # its number now belongs to another process
    with store.lease(silence=1e9) as holder:
        assert json.loads(store.record().holder)["started"] == holder.started


def test_a_frozen_holder_elsewhere_is_displaced_and_can_write_no_more(database):
    frozen, second = campaign(database), campaign(database)
    frozen._acquire(1)
    hand_to(frozen, replace(Holder.this_process(), host="another-node"))
    with second.lease(silence=0.3), pytest.raises(LeaseError, match="taken over"):
        frozen.put_decisions([Decision(0, "hf", 0, "seed")])
    assert second.decisions() == []


def test_a_database_from_a_newer_release_is_refused(database, db):
    database.transact(lambda connection: connection.execute(text("UPDATE alembic_version SET version_num = '999'")))
    with pytest.raises(InputError, match="newer ccladder"):
        Database(db)


def test_sqlite_does_not_use_a_write_ahead_log(tmp_path):
    with closing(Database(tmp_path / "odd name?#%20.db")) as database:
        assert database.transact(lambda connection: connection.scalar(text("PRAGMA journal_mode"))) != "wal"
    assert (tmp_path / "odd name?#%20.db").exists()


def test_the_holder_outlasts_a_restart_of_postgresql(postgres):
    with closing(Database(postgres.new_database())) as database, (store := campaign(database)).lease():
        postgres.crash()
        threading.Timer(0.3, postgres.start).start()
        store.put_attempt(ATTEMPT, "result")
        assert store.result("k") == "result"


def test_a_transaction_that_the_server_ended_for_standing_idle_is_repeated(postgres):
    pauses = [0, 0.3]

    def work(connection):
        connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = " + ("1" if pauses[-1] else "0")))
        time.sleep(pauses.pop())
        return connection.scalar(text("SELECT 7"))

    with closing(Database(postgres.new_database())) as database:
        assert (database.transact(work, patience=600), pauses) == (7, [])


def test_a_database_that_was_made_in_the_c_locale_keeps_text(postgres):
    with closing(Database(postgres.new_database("ENCODING 'SQL_ASCII' TEMPLATE template0"))) as database:
        assert campaign(database).all_candidates() == CANDIDATES


def test_a_wrong_password_is_not_repeated(postgres):
    with pytest.raises(DatabaseError, match="authentication failed") as error:
        Database(postgres.new_database().replace("sesame", "barley"))
    assert "barley" not in str(error.value)


@pytest.mark.parametrize("url", ["postgres://me:s3cret@127.0.0.1/x", "postgresql://me@127.0.0.1/x?password=s3cret"])
def test_the_stored_url_has_no_password(url):
    assert without_password(url).partition(":")[2] == "//me@127.0.0.1/x"
