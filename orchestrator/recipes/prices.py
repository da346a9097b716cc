"""What each level will cost for each candidate, before anything is computed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ccladder.chem.candidates import Candidate
from ccladder.chem.errors import CcladderError
from ccladder.chem.geometry import Geometry
from ccladder.chem.roster import Roster
from ccladder.orchestrator.cache import extended
from ccladder.orchestrator.filling.fillers import Obstacle
from ccladder.orchestrator.recipes import Recipe
from ccladder.workers.calculations import Calculation, Orbitals, Result
from ccladder.workers.costs import Demand, Timings, demand, family, gigabytes


def _rehearse(recipe: Recipe, candidate: Candidate) -> dict[str, Calculation] | CcladderError:
    """The calculations that a recipe would ask for, found by answering each with a stand-in."""
    if recipe.level.parts:  # its exclusions differ within a kind, and the fragments that a pool shares cost little
        recipe = replace(recipe, level=recipe.level.parts[1])
    tasks, rest = {}, tuple((9.0 * atom, 0.0, 0.0) for atom in range(1, len(candidate.symbols)))

    def pretend(task: Calculation) -> Result:
        tasks[task.key] = task
        first = (int(task.key[:8], 16) * 1e-12, 0.0, 0.0)  # each calculation ends at a geometry of its own
        geometry = None if task.kind == "frequencies" else Geometry(candidate.symbols, (first, *rest))
        return Result(defaultdict(float), geometry, (Orbitals(task.basis, ""),))

    outcome = recipe.evaluate(candidate, pretend)
    return outcome if isinstance(outcome, CcladderError) else tasks


def _needs(candidate: Candidate, recipes: dict[str, Recipe], shared: Sequence[str]) -> list[dict[str, Any]]:
    """A row for each calculation of each level, or one with the reason why the level is refused."""
    rows, paid = [], set[str]()
    for column, (level, recipe) in enumerate(recipes.items()):
        row = {"column": column, "geometry": recipe.geometry_name(candidate), "refusal": "", "family": ""}
        tasks = _rehearse(recipe, candidate)
        if isinstance(tasks, CcladderError):
            rows.append(row | vars(Demand(0.0, 0.0)) | {"refusal": str(tasks)})
            continue
        rows += [
            row | vars(demand(task)) | {"family": "" if key in paid else family(task)} for key, task in tasks.items()
        ]
        paid |= tasks.keys() if level in shared else set()
    return rows


class Prices:
    def __init__(
        self, roster: Roster, recipes: dict[str, Recipe], shared: Sequence[str], memory: int, cache: Path | None = None
    ) -> None:
        """Later levels do not pay again for the calculations of the `shared` ones, which every candidate climbs."""
        self._levels, self._memory = list(recipes), memory
        self._kind, kinds = roster.table["kind"].factorize()
        examples = np.unique(self._kind, return_index=True)[1].tolist()

        def missing(known: pd.DataFrame) -> list[pd.DataFrame]:
            first = int(known["kind"].max()) + 1 if len(known) else 0  # kinds are numbered as they first appear
            rows = ((k, _needs(roster[examples[k]], recipes, shared)) for k in range(first, len(kinds)))
            new = [row | {"kind": k} for k, found in rows for row in found]
            return [pd.DataFrame(new)] if new else []

        self._needs = needs = extended(cache, missing)
        sizes = Demand(*(needs[name].to_numpy() for name in ("seconds", "working", "shelved")))
        by_level = needs.assign(least=sizes.least_memory, peak=sizes.peak(memory)).groupby(["kind", "column"])
        self._least, self._peaks = (by_level[name].max().unstack().to_numpy() for name in ("least", "peak"))
        self._refusals, self._geometries = (by_level[n].first().unstack().to_numpy() for n in ("refusal", "geometry"))

    def obstacle(self, row: int, level: str) -> Obstacle | None:
        place = self._kind[row], self._levels.index(level)
        if self._refusals[place]:
            return Obstacle(self._refusals[place])
        if self._least[place] <= self._memory:
            return None
        needed, given = gigabytes(self._least[place]), gigabytes(self._memory)
        return Obstacle(f"{level} needs about {needed} of memory, and a worker has {given}", predictable=True)

    def geometries(self, level: str) -> pd.Categorical:
        return pd.Categorical(self._geometries[:, self._levels.index(level)])[self._kind]

    def alone(self, level: str) -> np.ndarray:
        """The core-seconds of a level by the laws, if no other level had paid for any of its calculations."""
        own = self._needs[self._needs["column"] == self._levels.index(level)]
        return own.groupby("kind")["seconds"].sum().to_numpy()[self._kind]

    def peaks(self) -> pd.DataFrame:
        return pd.DataFrame(self._peaks[self._kind], columns=self._levels)

    def seconds(self, timings: Timings | None = None) -> pd.DataFrame:
        """Predicted core-seconds, by candidate and level. Infinite where there is an obstacle."""
        table = np.where((self._refusals != "") | (self._least > self._memory), np.inf, 1e-3)
        for name, laws in self._needs[self._needs["family"] != ""].groupby("family"):
            corrected = (timings or Timings()).seconds(str(name), laws["seconds"].to_numpy())
            np.add.at(table, (laws["kind"].to_numpy(), laws["column"].to_numpy()), corrected)
        return pd.DataFrame(table[self._kind], columns=self._levels)
