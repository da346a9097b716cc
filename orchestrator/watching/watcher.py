"""Everything that is read about a campaign from outside its controller, kept until the controller replaces it."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ccladder.chem.errors import CcladderError
from ccladder.orchestrator.folder import Folder

if TYPE_CHECKING:
    from ccladder.db.reader import Reader
    from ccladder.orchestrator.watching.listing import Listing

_SILENT = 60.0  # seconds without word from an attempt, after which it is not taken to be under way


class Watcher:
    def __init__(self, folder: Folder, db: str | None = None) -> None:
        """`db` brings the password, which the folder does not keep."""
        self.folder, self._db = folder, db
        self._kept: dict[str, tuple[object, Any]] = {}
        self._lock = threading.RLock()

    @contextmanager
    def reader(self) -> "Iterator[Reader]":
        from ccladder.db.connection import Database
        from ccladder.db.reader import Reader

        with closing(Database(self.folder.database_address(self._db), read_only=True)) as database:
            yield Reader(database, self.folder.identity().id)

    def _latest(self, name: str, path: Path, read: Callable[[], Any]) -> Any:
        """A snapshot is replaced whole, so a new one is another file."""
        with self._lock:
            stat = path.stat() if path.exists() else None
            version = stat and (stat.st_ino, stat.st_mtime_ns, stat.st_size)
            if name not in self._kept or self._kept[name][0] != version:
                self._kept.pop(name, None)  # the new one can then have its memory
                self._kept[name] = version, read()
            return self._kept[name][1]

    def listing(self) -> "Listing":
        from ccladder.orchestrator.watching.listing import Listing

        return self._latest("listing", self.folder.results, lambda: Listing(self.folder))

    def overview(self) -> dict[str, Any]:
        """Where the folder has none, the ledger gives all of it but the history and the map."""
        with suppress(OSError, ValueError):
            return self._latest("overview", self.folder.overview, lambda: json.loads(self.folder.overview.read_bytes()))
        try:
            return self._latest("recovered", self.folder.results, self._recovered)
        except CcladderError as error:
            return {"problem": str(error)}

    def _recovered(self) -> dict[str, Any]:
        from ccladder.orchestrator.settings.spec import Spec
        from ccladder.orchestrator.snapshots.failures import failure_groups
        from ccladder.orchestrator.snapshots.overview import attempt_rows, overview_document, rung_counts

        with self.reader() as reader:
            spec, decisions, attempts = Spec.model_validate_json(reader.spec()), reader.decisions(), reader.attempts()
        table = self.listing().table.to_pandas()
        status = {"rungs": rung_counts(spec, decisions, table), "failures": failure_groups(decisions, table)}
        return overview_document(spec, table, decisions, []) | {"attempts": attempt_rows(attempts), "status": status}

    def under_way(self) -> list[dict[str, Any]]:
        """The attempts that workers are on. Every few seconds, each writes the outcome that it would have if lost."""
        found = []
        attempts = self.folder.path / "attempts"
        # pathlib's glob fails on a folder that vanishes meanwhile.
        for name in glob("*/*/outcome.json", root_dir=attempts):  # noqa: PTH207
            with suppress(OSError, ValueError):
                outcome = json.loads((attempts / name).read_bytes())
                if (
                    outcome["cause"] == "lost"
                    and not outcome["exit_status"]
                    and time.time() - outcome["ended"] < _SILENT
                ):
                    found.append({name: outcome[name] for name in ("host", "started", "ended")})
        return found
