"""Opening a campaign's database, and reading its spec and candidates."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import pandas as pd

from ccladder.chem.files import replacing
from ccladder.chem.roster import Roster
from ccladder.db.connection import Database
from ccladder.db.store import Store
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.settings.spec import Spec


@contextmanager
def open_store(folder: Folder, db: str | None = None) -> Iterator[Store]:
    with closing(Database(folder.database_address(db))) as database:
        yield Store(database, folder.identity().id)


def stored_spec(store: Store) -> Spec:
    return Spec.model_validate_json(store.spec())


def save_roster(folder: Folder, roster: Roster) -> None:
    with replacing(folder.roster) as temporary:
        roster.table.to_parquet(temporary, row_group_size=2000)  # the dashboard reads single groups


def load_roster(folder: Folder, store: Store) -> Roster:
    """The folder's copy only saves time. The database has the candidates."""
    with suppress(OSError, ValueError):
        if len(roster := Roster(pd.read_parquet(folder.roster))) == store.candidate_count():
            return roster
    save_roster(folder, roster := Roster.of_records(store.all_candidates()))
    return roster
