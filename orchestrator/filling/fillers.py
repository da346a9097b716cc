"""What fills a row of the ledger. The controller's loop is the same for each."""

from dataclasses import dataclass, field
from typing import Protocol

import pandas as pd

from ccladder.db.records import Detail


@dataclass(frozen=True)
class Filled:
    row: int
    level: str
    #: kcal/mol, or None with the reason among the notes.
    value: float | None
    core_seconds: float
    detail: Detail = field(default_factory=Detail)


@dataclass(frozen=True)
class Obstacle:
    reason: str
    #: The level would make sense for the candidate, so it may be predicted.
    predictable: bool = False


class Filler(Protocol):
    #: Whether time passes while the controller thinks.
    live: bool

    @property
    def slots(self) -> int: ...

    def obstacle(self, row: int, level: str) -> Obstacle | None:
        """Why this cannot be requested."""

    def prices(self) -> pd.DataFrame:
        """Predicted core-seconds by candidate and level, infinite where there is an obstacle."""

    def has_room(self) -> bool: ...

    def start(self, row: int, level: str) -> None: ...

    def collect(self, timeout: float) -> list[Filled]: ...

    def counts(self) -> dict[str, int]:
        """Calculations done, running and failed, and attempts."""

    def core_seconds(self) -> float: ...
