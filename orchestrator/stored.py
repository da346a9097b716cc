"""Opening a campaign's database, and reading its spec and candidates."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import pandas as pd

from ccladder.chem.errors import InputError
from ccladder.chem.files import replacing
from ccladder.chem.roster import Roster
from ccladder.db.connection import Database
from ccladder.db.records import CampaignRecord
from ccladder.db.store import Store
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.settings.spec import Spec


@contextmanager
def open_store(folder: Folder, db: str | None = None) -> Iterator[Store]:
    """`db` brings the password, which the folder does not keep, or the new address of a database that has moved."""
    identity = folder.identity()
    if db and not identity.db:
        raise InputError(f"db cannot change in a campaign that has begun (it is {folder.database})")
    with closing(Database(db or identity.db or folder.database)) as database:
        yield Store(database, identity.id)


def stored_record(store: Store) -> CampaignRecord:
    if (record := store.record()) is None:
        raise InputError(f"{store.database.name} does not hold this campaign; repeat its run command")
    return record


def stored_spec(store: Store) -> Spec:
    return Spec.model_validate_json(stored_record(store).spec)


def save_roster(folder: Folder, roster: Roster) -> None:
    with replacing(folder.roster) as temporary:
        roster.table.to_parquet(temporary, row_group_size=2000)  # the dashboard reads single groups


def load_roster(folder: Folder, store: Store) -> Roster:
    """The folder's copy only saves time. The database has the candidates."""
    with suppress(OSError, ValueError):
        if len(roster := Roster(pd.read_parquet(folder.roster))) == store.candidate_count():
            return roster
    save_roster(folder, roster := Roster.of_records(store.candidates()))
    return roster
