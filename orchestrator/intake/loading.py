"""A new campaign's folder and status while its candidates are read, which takes minutes for a million."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd

from ccladder.chem.errors import InputError
from ccladder.db.connection import without_password
from ccladder.db.holder import Holder
from ccladder.db.store import HEARTBEAT
from ccladder.orchestrator.folder import Folder, Identity
from ccladder.orchestrator.settings.spec import Spec
from ccladder.orchestrator.snapshots.results import status_document


def touch(folder: Folder) -> None:
    """The heartbeat that a watcher on another host sees."""
    with suppress(OSError):
        os.utime(folder.status_file)


@contextmanager
def loading(folder: Folder, spec: Spec, db: str | None) -> Iterator[None]:
    """If loading fails, what was made here is taken away again."""
    made = [] if folder.identity_file.exists() else _claim(folder, db)
    over = threading.Event()

    def beat() -> None:
        while not over.wait(HEARTBEAT):
            touch(folder)

    try:
        folder.write(folder.status_file, _status(spec, "running", "It is loading its candidates."))
        threading.Thread(target=beat, daemon=True).start()
        yield
    except BaseException:
        folder.status_file.unlink(missing_ok=True)
        # Once the candidates are being stored, repeating the command finishes that.
        for path in () if folder.roster.exists() else made:
            with suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
        raise
    finally:
        over.set()


def mark_unstarted(folder: Folder, spec: Spec) -> None:
    folder.write(folder.status_file, _status(spec, "paused", "It has not been started."))


def loader_since(folder: Folder, holder: Holder) -> float | None:
    """What `stop` knew this process by while it was loading."""
    with suppress(InputError):
        earlier = folder.status()["controller"]
        return earlier["since"] if (earlier["host"], earlier["pid"]) == (holder.host, holder.pid) else None
    return None


def _status(spec: Spec, state: str, message: str) -> dict[str, Any]:
    nobody = pd.DataFrame(columns=["source", "hit"])
    return (
        {"state": state, "message": message}
        | status_document(spec, nobody, None, pd.Categorical([]))
        | {
            "calculations": dict.fromkeys(["done", "running", "failed", "attempts"], 0),
            "core_seconds": 0.0,
            "seconds_left": None,
            "controller": asdict(Holder.this_process()),
        }
    )


def _claim(folder: Folder, db: str | None) -> list[Path]:
    """Returns the paths that are new, innermost first."""
    ours = {path.name for path in vars(folder).values()} | {"attempts"}
    if clash := sorted(path.name for path in folder.path.glob("*") if path.name in ours):
        raise InputError(f"{folder.path} is not a campaign, and its {clash[0]} would be overwritten; use another --dir")
    new = [path for path in (folder.path, *folder.path.parents) if not path.exists()]
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"the folder {folder.path} cannot be made: {error.strerror}") from None
    folder.write(folder.identity_file, asdict(Identity(uuid4().hex, db and without_password(db), "")))
    return [folder.identity_file, folder.start_model, *new]
