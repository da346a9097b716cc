"""What goes into the store and comes out of it."""

from dataclasses import dataclass, field
from typing import Literal

from ccladder.chem.geometry import Geometry

IMPORTED = "imported"


@dataclass(frozen=True)
class StateEnergy:
    charge: int
    multiplicity: int
    energy: float  # Eh
    geometry: Geometry
    diagnostics: dict[str, float] = field(default_factory=dict)
    #: Each atom's electrons, where the level needed them.
    populations: tuple[float, ...] = ()


@dataclass(frozen=True)
class Detail:
    """What came with a value, or why there is none."""

    # By default a NaN is stored as null, and the ledger could then not be read.
    __pydantic_config__ = {"ser_json_inf_nan": "constants"}  # noqa: RUF012

    notes: tuple[str, ...] = ()
    states: tuple[StateEnergy, ...] = ()
    #: Of the attempt that made it fail.
    cause: str | None = None
    #: The value is the user's own.
    imported: bool = False
    #: Named numbers that came with the value.
    extras: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Decision:
    """A row of the ledger. Energies are in kcal/mol."""

    row: int
    level: str
    position: int
    why: str
    #: The forecast and its expected error when the decision was taken.
    predicted: float | None = None
    spread: float | None = None
    state: Literal["open", "done", "failed"] = "open"
    value: float | None = None
    core_seconds: float = 0.0
    detail: Detail = field(default_factory=Detail)


@dataclass(frozen=True)
class Attempt:
    key: str
    name: str
    label: str
    #: The scaling law that applies to it, and the seconds that the law gave.
    family: str
    law_seconds: float
    #: None if it gave a result.
    cause: str | None
    reason: str
    core_seconds: float
    started: float
    ended: float
    peak_memory: int
    host: str
    exit_status: int
    log_tail: str


@dataclass(frozen=True)
class CampaignRecord:
    spec: str
    state: str
    controller_seconds: float
    holder: str | None
    generation: int
    beats: int
    audit_size: int
    audit_start: int
