"""A campaign's folder, and the snapshots in it that watchers read without the database."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ccladder.chem.errors import InputError
from ccladder.chem.files import replacing
from ccladder.db.holder import Holder

FORMAT = 1
FINISHED = ("target-met", "budget-spent")
#: Columns of the results that only watchers see. The first starts the names of those with the rows of each one's
#: nearest labels. The second, in a pool with duplicates, has the row that was requested in each one's place.
NEAREST, ORIGINAL = "nearest/", "original/row"
#: Of the numbers that come with a value, those that are parts of it, in kcal/mol, and all that the results show.
PARTS = ("solvent_term", "zpe_change")
EXTRAS = (*PARTS, "mr_imbalance")
_STALE = 120.0  # seconds without a heartbeat on the snapshot of a controller on another host


@dataclass(frozen=True)
class Identity:
    id: str
    #: The database's URL without its password. None: SQLite in the folder.
    db: str | None
    #: A digest of the candidates that it was started with.
    input: str
    #: The files that it was started from, which no export may replace.
    sources: list[str] = field(default_factory=list)
    format: int = FORMAT


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()
        self.identity_file = self.path / "campaign.json"
        self.database = self.path / "campaign.db"
        self.log = self.path / "campaign.log"
        self.status_file = self.path / "status.json"
        self.overview = self.path / "overview.json"
        self.results = self.path / "results.parquet"
        self.roster = self.path / "candidates.parquet"
        self.prices = self.path / "prices.parquet"
        self.rung_prices = self.path / "rung-prices.parquet"
        self.feature_rows = self.path / "feature-rows.json"
        self.programs = self.path / "programs.json"
        self.feature_parts = self.path / "features"
        self.features = self.path / "features.parquet"
        self.model = self.path / "model.safetensors"
        self.start_model = self.path / "start.safetensors"
        self.inbox = self.path / "inbox"

    def identity(self) -> Identity:
        try:
            stored = json.loads(self.identity_file.read_bytes())
            if stored["format"] <= FORMAT:
                return Identity(**stored)
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{self.path} is not a campaign: it has no {self.identity_file.name}") from None
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.identity_file} is damaged: {error}") from None
        raise InputError(f"{self.path} was written by a newer ccladder; upgrade to open it")

    def database_address(self, db: str | None) -> str | Path:
        """`db` brings the password, which the folder does not keep, or the address of a database that has moved."""
        stored = self.identity().db
        if db and not stored:
            raise InputError(f"db cannot change in a campaign that has begun (it is {self.database})")
        return db or stored or self.database

    def write(self, path: Path, document: dict[str, Any], indent: int | None = 1) -> None:
        with replacing(path) as temporary:
            temporary.write_text(json.dumps(document, indent=indent, allow_nan=False), encoding="utf-8")

    def status(self) -> dict[str, Any]:
        self.identity()
        try:
            status = json.loads(self.status_file.read_bytes())
        except (OSError, ValueError):
            raise InputError(f"{self.path} has no status yet: it is still loading, or needs ccladder resume") from None
        if status["state"] == "running":
            alive = Holder(**status["controller"]).is_alive()
            if alive is False or (alive is None and time.time() - self.status_file.stat().st_mtime > _STALE):
                status |= {"state": "interrupted", "seconds_left": None}
                status["calculations"]["running"] = 0
                status.get("workers", {})["busy"] = 0
        return status

    def published_results(self) -> Path:
        if not self.results.exists():
            raise InputError(f"{self.path} has no results yet. {self.status()['message']}".strip())
        return self.results
