"""The candidates that the reference will not be asked for."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ccladder.chem.roster import Roster
from ccladder.orchestrator.filling.fillers import Obstacle
from ccladder.orchestrator.settings.spec import Spec


def out_of_reach(
    spec: Spec, candidates: Roster, prices: pd.Series, why: Callable[[int, str], Obstacle | None]
) -> dict[int, Obstacle]:
    """By row. `prices` are the reference's, infinite where `why` knows of an obstacle."""
    found = {}
    if spec.max_heavy_atoms:
        sizes = (len(candidate.symbols) - candidate.symbols.count("H") for candidate in candidates)
        reason = f"heavy atoms, and the reference is kept to {spec.max_heavy_atoms}"
        found = {row: Obstacle(f"it has {n} {reason}", True) for row, n in enumerate(sizes) if n > spec.max_heavy_atoms}
    blocked = np.flatnonzero(np.isinf(prices)).tolist()
    found |= {row: obstacle for row in blocked if (obstacle := why(row, spec.reference))}
    return dict(sorted(found.items()))
