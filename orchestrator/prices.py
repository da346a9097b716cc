"""What each level will cost for each candidate, before anything is computed."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from ccladder.chem.candidates import Candidate
from ccladder.chem.conformers import building_problem
from ccladder.chem.errors import CcladderError, InputError
from ccladder.chem.geometry import Geometry
from ccladder.orchestrator.fillers import Obstacle
from ccladder.orchestrator.recipes import Recipe
from ccladder.workers.calculations import Calculation, Orbitals, Result
from ccladder.workers.costs import Timings, demand, family, gigabytes


def rehearse(recipe: Recipe, candidate: Candidate) -> dict[str, Calculation] | CcladderError:
    """The calculations that a recipe would ask for, found by answering each with a stand-in."""
    tasks = {}

    def pretend(task: Calculation) -> Result:
        tasks[task.key] = task
        positions = np.arange(3.0 * len(candidate.symbols)) * 9 + int(task.key[:6], 16)
        energies = dict.fromkeys(["hf", "mp2", task.method], 0.0)
        return Result(energies, Geometry.of(candidate.symbols, positions), (Orbitals(task.basis, ""),))

    outcome = recipe.evaluate(candidate, pretend)
    return outcome if isinstance(outcome, CcladderError) else tasks


def _likeness(recipe: Recipe, candidate: Candidate) -> Hashable:
    """Candidates that are alike in this need the same calculations."""
    if problem := candidate.problem or building_problem(candidate):
        return problem
    try:
        terms = recipe.prop.terms(candidate)
    except InputError as error:
        return str(error)
    frames = tuple((frame.charge, frame.multiplicity) for frame in candidate.frames)
    return tuple(sorted(candidate.symbols)), terms, frames


class Prices:
    def __init__(
        self, candidates: Sequence[Candidate], recipes: dict[str, Recipe], shared: Sequence[str], memory: int
    ) -> None:
        """Later levels do not pay again for the calculations of the `shared` ones, which every candidate climbs."""
        self._levels, self._recipes = list(recipes), recipes
        reference, kinds = recipes[self._levels[-1]], dict[Hashable, tuple[int, Candidate]]()
        self._kind = np.array([kinds.setdefault(_likeness(reference, c), (len(kinds), c))[0] for c in candidates])
        self._examples = [candidate for _, candidate in kinds.values()]
        self._obstacles: dict[tuple[int, str], Obstacle] = {}
        self._peaks = np.zeros((len(kinds), len(recipes)))
        laws = []
        for kind, candidate in kinds.values():
            paid: set[str] = set()
            for column, (level, recipe) in enumerate(recipes.items()):
                tasks = rehearse(recipe, candidate)
                if isinstance(tasks, CcladderError):
                    self._obstacles[kind, level] = Obstacle(str(tasks))
                    continue
                demands = {key: demand(task) for key, task in tasks.items()}
                self._peaks[kind, column] = max(need.peak(memory) for need in demands.values())
                laws += [(kind, column, family(tasks[key]), demands[key].seconds) for key in tasks.keys() - paid]
                paid |= tasks.keys() if level in shared else set()
                if (least := max(need.least_memory for need in demands.values())) > memory:
                    reason = f"{level} needs about {gigabytes(least)} of memory, and a worker has {gigabytes(memory)}"
                    self._obstacles[kind, level] = Obstacle(reason, predictable=True)
        self._laws = pd.DataFrame(laws, columns=["kind", "column", "family", "law"])

    def obstacle(self, row: int, level: str) -> Obstacle | None:
        return self._obstacles.get((self._kind[row], level))

    def geometries(self, level: str) -> list[str]:
        names = [self._recipes[level].geometry_name(candidate) for candidate in self._examples]
        return [names[kind] for kind in self._kind]

    def peaks(self) -> pd.DataFrame:
        return pd.DataFrame(self._peaks[self._kind], columns=self._levels)

    def seconds(self, timings: Timings | None = None) -> pd.DataFrame:
        """Predicted core-seconds, by candidate and level. Infinite where there is an obstacle."""
        table = np.full(self._peaks.shape, 1e-3)
        for name, laws in self._laws.groupby("family"):
            corrected = (timings or Timings()).seconds(str(name), laws["law"].to_numpy())
            np.add.at(table, (laws["kind"].to_numpy(), laws["column"].to_numpy()), corrected)
        for kind, level in self._obstacles:
            table[kind, self._levels.index(level)] = np.inf
        return pd.DataFrame(table[self._kind], columns=self._levels)
