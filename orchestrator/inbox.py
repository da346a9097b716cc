"""Commands to a campaign: files in its inbox, which whoever holds the lease applies and then removes.

A controller may die between the two, so applying a command twice must change nothing.
"""

import logging
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from uuid import uuid4

from pydantic import TypeAdapter

from ccladder.chem.candidates import NO_STRUCTURE, Candidate
from ccladder.chem.errors import InputError
from ccladder.chem.files import replacing
from ccladder.chem.roster import Roster
from ccladder.chem.units import kcal_per, unit
from ccladder.orchestrator.creation import check_usable
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.replay import read_columns
from ccladder.orchestrator.spec import Spec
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


Command = Stop | Retry | Add
log = logging.getLogger(__name__)
_COMMAND: TypeAdapter[Command] = TypeAdapter(Command)


def addition(spec: Spec, present: Roster, roster: Roster, values: str | None, units: str | None) -> Add:
    """Whatever is wrong with the rows is found now, while the user is there to hear it."""
    if values and not units:
        raise InputError("units: say in which units the values are, as in --units eV")
    if not values:
        check_usable(spec, roster)
    if (roster.table["problem"] != NO_STRUCTURE).any():
        columns = [*spec.cheap, *((*(spec.ladder or ()), spec.reference) if spec.replay else ())]
        read_columns(spec, roster, columns)
        read_columns(spec, present.joined(roster)[0], columns)
        if columns and units and unit(units) != spec.units:
            raise InputError(f"units: this campaign's input columns are in {spec.units}, so added ones must be too")
    known = (roster.numbers(values) * kcal_per(str(units))).tolist() if values else []
    return Add("add", list(roster), {row: value for row, value in enumerate(known) if not math.isnan(value)})


def post(folder: Folder, command: Command) -> None:
    folder.inbox.mkdir(exist_ok=True)
    with replacing(folder.inbox / f"{time.time_ns()}-{uuid4().hex[:8]}.json") as temporary:
        temporary.write_bytes(_COMMAND.dump_json(command))


def waiting(folder: Folder) -> list[Path]:
    return sorted(folder.inbox.glob("[!.]*.json"))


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
