"""Commands to a campaign: files in its inbox, which whoever holds the lease applies and then removes.

A controller may die between the two, so applying a command twice must change nothing.
"""

import math
import re
import time
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal
from uuid import uuid4

from pydantic import TypeAdapter

from ccladder.chem.candidates import NO_STRUCTURE, Candidate
from ccladder.chem.errors import InputError
from ccladder.chem.files import replacing
from ccladder.chem.readers.numbers import column
from ccladder.chem.units import kcal_per, unit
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
_COMMAND: TypeAdapter[Command] = TypeAdapter(Command)


def addition(spec: Spec, candidates: list[Candidate], values: str | None, units: str | None) -> Add:
    """Whatever is wrong with the rows is found now, while the user is there to hear it."""
    if values and not units:
        raise InputError("units: say in which units the values are, as in --units eV")
    if not values and all(c.unusable_in_replay if spec.replay else c.problem for c in candidates):
        raise InputError(f"no candidate can be used; line {candidates[0].line}: {candidates[0].problem}")
    if units and spec.cheap and unit(units) != spec.units:
        raise InputError(f"units: this campaign's input columns are in {spec.units}, so added ones must be too")
    if any(candidate.problem != NO_STRUCTURE for candidate in candidates):
        read_columns(spec, candidates, [*spec.cheap, *((*(spec.ladder or ()), spec.reference) if spec.replay else ())])
    known = (column(candidates, values) * kcal_per(str(units))).tolist() if values else []
    return Add("add", candidates, {row: float(value) for row, value in enumerate(known) if not math.isnan(value)})


def post(folder: Folder, command: Command) -> None:
    folder.inbox.mkdir(exist_ok=True)
    with replacing(folder.inbox / f"{time.time_ns()}-{uuid4().hex[:8]}.json") as temporary:
        temporary.write_bytes(_COMMAND.dump_json(command))


def waiting(folder: Folder) -> list[Path]:
    return sorted(folder.inbox.glob("[!.]*.json"))


def receive(folder: Folder) -> Iterator[Command]:
    """Each command is removed when the next is asked for."""
    for path in waiting(folder):
        yield _COMMAND.validate_json(path.read_bytes())
        path.unlink()


def _is_unnamed(candidate: Candidate) -> bool:
    return bool(re.fullmatch(r"row-\d+", candidate.id))


def _identity(c: Candidate) -> Hashable:
    return None if _is_unnamed(c) else c.id, c.smiles, c.frames, c.charge, c.multiplicity, c.low_spin, c.high_spin


def place(present: Sequence[Candidate], added: Sequence[Candidate]) -> tuple[list[int], list[Candidate]]:
    """The row of each added candidate, and those that are new. A row with no structure is matched by its id."""
    rows = {key: row for row, c in reversed(list(enumerate(present))) for key in (_identity(c), c.id)}
    places, new = [], list[Candidate]()
    for candidate in added:
        key = candidate.id if candidate.problem == NO_STRUCTURE and candidate.id in rows else _identity(candidate)
        if key not in rows:
            rows[key] = len(present) + len(new)
            new.append(replace(candidate, id=f"row-{rows[key] + 1}") if _is_unnamed(candidate) else candidate)
        places.append(rows[key])
    return places, new
