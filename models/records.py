"""What the controller tells the models, and what they answer. Energies are in kcal/mol throughout."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ccladder.chem.geometry import Geometry

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Strategy = Literal["default", "paper", "random", "delta-ml", "delta-ml+", "ensemble"]
#: The strategies whose candidates are to be described with `graphs=True`.
GRAPH_STRATEGIES = ("delta-ml", "delta-ml+", "ensemble")
SKELETON, CONTACTS = "skeleton", "contacts"  # the blocks of features that hold the graphs
EXTRAS = "extras"  # the block of other numbers that the cheap levels give
REFERENCE = "reference"
AUDIT = "audit"


@dataclass(frozen=True)
class StateView:
    """One term of the property's signed sum. Whatever is not known is None."""

    sign: int
    charge: int | None
    multiplicity: int | None
    geometry: Geometry | None


@dataclass(frozen=True)
class Subject:
    """What may be known of a candidate before any level is computed."""

    smiles: str | None
    #: The starting state first: the neutral, or the low spin. A vertical property repeats one geometry.
    states: tuple[StateView, ...]
    oxidation_state: int | None = None


@dataclass(frozen=True)
class Pool:
    """One row per candidate."""

    features: pd.DataFrame
    #: One column per cheap level, named after it, and any of `extras_table`. There may be none, and a blank is NaN.
    cheap: pd.DataFrame
    #: False where the reference is known not to fit. Such rows are predicted, but lie outside the claim.
    reachable: Mask
    #: Rows with one number are validated together. See `series_numbers`.
    series: Indices | None = None


@dataclass(frozen=True)
class WidePool:
    """A pool whose features are too many to hold at once."""

    #: Parquet files of features in row order, each with its number of rows.
    parts: Sequence[tuple[Path | str, int]]
    cheap: pd.DataFrame
    reachable: Mask
    #: Like `map` over one list, wherever there are cores. The function and the items can be pickled.
    spread: Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]] = map
    series: Indices | None = None


def extras_table(extras: Mapping[str, Sequence[Mapping[str, float]]]) -> pd.DataFrame:
    """Columns to put beside the cheap values, from each level's named numbers for each row."""
    tables = [pd.DataFrame(list(rows), dtype=float).add_prefix(f"{EXTRAS}/{level}/") for level, rows in extras.items()]
    return pd.concat(tables, axis=1) if tables else pd.DataFrame()


def series_numbers(names: Iterable[str | None]) -> Indices | None:
    """A number for each row's series. A row without a name is alone in its own. None if every row is alone."""
    numbers = pd.factorize(pd.Series(list(names), dtype=object).replace("", None))[0]
    alone = numbers < 0
    numbers[alone] = numbers.max(initial=0) + 1 + np.arange(alone.sum())
    return numbers if len(np.unique(numbers)) < len(numbers) else None


@dataclass(frozen=True)
class Request:
    """A row of the ledger at the reference level."""

    row: int
    #: "seed": a random draw before there is a model. "audit": a random draw that tests the model.
    why: str
    state: Literal["open", "done", "failed"]
    value: float | None = None
    #: The forecast at the moment of the request.
    predicted: float | None = None
    spread: float | None = None
    #: Open, in the user's hands, and overtaken by later requests. It may never come back.
    overdue: bool = False
    #: A guard found that the value may belong to another electronic state. It is scored, but not learned from.
    doubted: bool = False
    #: Failed, by the word of a user who computes the reference by hand.
    given_up: bool = False


@dataclass(frozen=True)
class Ladder:
    """The rungs between the cheap levels and the reference, which only some candidates climb.

    Each table has a row per candidate and a column per rung, cheapest first.
    """

    #: NaN where the rung has no value.
    values: pd.DataFrame
    #: True where the rung cannot be requested (again): it is open, done, failed or too large.
    taken: pd.DataFrame
    #: The predicted core-seconds of each rung, and in a last column, REFERENCE, of the reference. NaN: unknown.
    seconds: pd.DataFrame


@dataclass(frozen=True)
class Hits:
    """The candidates wanted: those within a window, or the `count` lowest or highest."""

    low: float = -np.inf
    high: float = np.inf
    count: int | None = None
    highest: bool = False


@dataclass(frozen=True)
class Goal:
    """When to stop. Every part that is set must hold; with none set, the goal is never met."""

    target: float | None = None  # the pool's mean absolute error
    tolerance: float | None = None  # the largest half-width of any 90% interval
    find: Hits | None = None


@dataclass(frozen=True)
class Forecast:
    """The model's view of every row."""

    mean: Floats
    lower: Floats  # 90% interval
    upper: Floats
    spread: Floats  # the expected absolute error
    distance: Floats  # to the labelled candidates, in the latent space
    outside: Mask  # beyond the model's domain
    #: The nearest labels, and -1 for none. A model gives their places among its labels, and advice gives rows.
    nearest: Indices

    def among(self, rows: Indices) -> "Forecast":
        """With the neighbours renumbered as `rows`. Any beyond those, such as an earlier campaign's, become -1."""
        return replace(self, nearest=np.append(rows, -1)[np.minimum(self.nearest, len(rows))])


@dataclass(frozen=True)
class Atlas:
    """Some of the rows, on the latent space's two principal axes."""

    rows: Indices
    places: Floats
    #: The share of the latent variance that each axis shows.
    shares: Floats


@dataclass(frozen=True)
class Pick:
    row: int
    why: str
    #: A column of the ladder, or None for the reference.
    rung: str | None = None


@dataclass(frozen=True)
class Claim:
    """The pool's mean absolute error, with reference values counting as zero. None: not known yet."""

    covers: int
    estimate: float | None = None
    upper_bound: float | None = None
    #: The estimate for the predicted rows alone.
    rest: float | None = None


@dataclass(frozen=True)
class Screening:
    probability: Floats
    hit: Mask
    expected_missed: float
    expected_false: float


@dataclass(frozen=True)
class Advice:
    #: What to request next, best first. Empty only when no reachable row or no budget is left.
    picks: tuple[Pick, ...]
    #: Ask again once this many more requests have ended. `picks` has enough to keep every slot busy till then.
    batch: int
    claim: Claim
    met: bool
    forecast: Forecast | None = None
    screening: Screening | None = None
    #: Rows whose reference value is so far from the model's that it is in doubt.
    suspects: tuple[int, ...] = field(default=())
    #: A rough count of further labels before the goal is met, for the estimate of the time left.
    labels_left: int | None = None
    #: Works out a map of the latent space, on any thread.
    atlas: Callable[[], Atlas] | None = field(default=None, compare=False)
