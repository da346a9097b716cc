"""How often `target-met` is true, on random parts of the public pools, also under hostile conditions."""

from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from learning_pools import IP_ONE, IP_THREE, SPIN, Table, parser, record
from reliability_simulation import World, simulate

from ccladder.models.adviser import Adviser
from ccladder.models.records import Floats, Goal, Pool, Request

CONDITIONS = ("plain", "worst are slowest", "worst fail", "labels shuffled")
#: Targets in kcal/mol: for the true labels, and for shuffled ones, whose errors are far larger.
TARGETS = {IP_ONE: ((1, 1.5), (8, 13)), IP_THREE: ((0.5, 1), (8, 13)), SPIN: ((1, 2), (10, 17))}
_SIZES = (150, 300, 600)
_SLOTS = 8
_features = cache(Table.features)


def hardness(pool: Pool, truth: Floats) -> Floats:
    """Each row's rank, from 0 to 1, by its error under a model that learned from the other half of the pool."""
    errors = np.zeros(len(truth))
    for half in (0, 1):
        requests = [Request(row, "imported", "done", truth[row]) for row in range(half, len(truth), 2)]
        forecast = Adviser("default", pool, Goal(), 0).advise(requests, budget_left=0).forecast
        assert forecast
        errors[1 - half :: 2] = np.abs(forecast.mean - truth)[1 - half :: 2]
    return errors.argsort().argsort() / len(errors)


def trial(data: Path, table: Table, condition: str, strictness: int, seed: int) -> dict[str, Any]:
    rng = np.random.default_rng([seed, CONDITIONS.index(condition), strictness, len(table.cheap)])
    values = table.values(data)
    rows = rng.permutation(len(values))[: _SIZES[seed % len(_SIZES)]]
    features, values = (frame.iloc[rows].reset_index(drop=True) for frame in (_features(table, data), values))
    pool = Pool(features, values[list(table.cheap)], np.ones(len(rows), dtype=bool))
    truth = values[table.reference].to_numpy()
    world = World(truth)
    if condition == "worst are slowest":  # by up to 100 times
        world = World(truth, durations=100 ** (hardness(pool, truth) ** 3))
    elif condition == "worst fail":  # half of the worst fifth
        world = World(truth, fails=(hardness(pool, truth) >= 0.8) & (rng.random(len(rows)) < 0.5))
    elif condition == "labels shuffled":
        world = World(rng.permutation(truth))
    target = TARGETS[table][condition == "labels shuffled"][strictness]
    outcome = simulate(Adviser("default", pool, Goal(target), seed), world, slots=_SLOTS)
    return {
        "pool": str(table),
        "size": len(rows),
        "condition": condition,
        "target": target,
        "seed": seed,
        "met": outcome.advice.met,
        "labels": len(outcome.requests),
        "bound": outcome.advice.claim.upper_bound,
        "error": outcome.error,
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=9)
    options = arguments.parse_args()
    torch.set_num_threads(1)
    cases = product(TARGETS, CONDITIONS, (0, 1), range(1, options.seeds + 1))
    runs = record("reliability", [trial(options.data, *case) for case in cases]).query("met")
    runs = runs.assign(
        false=runs.error > runs.target, labelled=runs.labels / runs["size"], used=runs.error / runs.target
    )
    summary = {"runs": ("false", "size"), "false": ("false", "sum")}
    summary |= {name: (name, "median") for name in ("labelled", "used")}
    for group in ("condition", "pool"):
        print(runs.groupby(group).agg(**summary).round(2), end="\n\n")


if __name__ == "__main__":
    main()
