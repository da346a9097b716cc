"""Commands to a campaign: files in its inbox, which whoever holds the lease applies and then removes.

A controller may die between the two, so applying a command twice must change nothing.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from uuid import uuid4

from pydantic import TypeAdapter

from ccladder.chem.candidates import Candidate
from ccladder.chem.files import replacing
from ccladder.orchestrator.folder import Folder
from ccladder.workers.calculations import Cause


@dataclass(frozen=True)
class Stop:
    command: Literal["stop"]
    now: bool
    #: When the controller that is meant took the lease. A later one ignores this.
    since: float


@dataclass(frozen=True)
class Retry:
    command: Literal["retry"]
    cause: Cause | None


@dataclass(frozen=True)
class Add:
    command: Literal["add"]
    candidates: list[Candidate]
    #: Known reference values in kcal/mol, by position in `candidates`.
    values: dict[int, float]
    #: The same for candidates that are there already, by their row. None: the user's calculation has failed.
    answers: dict[int, float | None] = field(default_factory=dict)


Command = Stop | Retry | Add
log = logging.getLogger(__name__)
_COMMAND: TypeAdapter[Command] = TypeAdapter(Command)


def post(folder: Folder, command: Command) -> None:
    folder.inbox.mkdir(exist_ok=True)
    with replacing(folder.inbox / f"{time.time_ns()}-{uuid4().hex[:8]}.json") as temporary:
        temporary.write_bytes(_COMMAND.dump_json(command))


def waiting(folder: Folder) -> list[Path]:
    return sorted(folder.inbox.glob("[!.]*.json"))


def unapplied_candidates(folder: Folder) -> list[Candidate]:
    found = []
    for path in waiting(folder):
        with suppress(OSError, ValueError):  # it has just been applied, or will be set aside
            if isinstance(command := _COMMAND.validate_json(path.read_bytes()), Add):
                found += command.candidates
    return found


def receive(folder: Folder) -> Iterator[Command]:
    """Each command is removed when the next is asked for."""
    for path in waiting(folder):
        try:
            command = _COMMAND.validate_json(path.read_bytes())
        except ValueError:
            log.error("%s is not a command, and is set aside", path)
            path.rename(path.with_suffix(".unread"))
            continue
        yield command
        path.unlink()
