"""Recipes: from a candidate, a level and the stored results to a value, a reason, or the calculations needed next.

A recipe reads like a script that runs its calculations in turn. Where a result is missing it stops with
`Needs`, and it is run again from the top once that result is stored.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from ccladder.chem.candidates import Candidate
from ccladder.chem.conformers import building_problem, canonical
from ccladder.chem.elements import has_metal
from ccladder.chem.errors import CcladderError, InputError
from ccladder.chem.geometry import Geometry, same_bonds
from ccladder.chem.levels import CBS, DEFAULT_GEOMETRY, DZ, XTB, Level
from ccladder.chem.properties import Property, State, given_geometries, given_geometry
from ccladder.chem.units import KCAL_PER_HARTREE
from ccladder.db.records import StateEnergy
from ccladder.workers.basis import dunning, function_count, is_diffuse, resolve
from ccladder.workers.calculations import Calculation, Result
from ccladder.workers.failures import BONDS_CHANGED, ChemistryError

T = TypeVar("T")
#: A calculation's result, the reason why it failed, or None if it has not been run.
Lookup = Callable[[Calculation], Result | str | None]

_FNO = "fno-ccsd(t)"
_LARGEST_TIE_BREAK = 160  # basis functions, for a level that is cheaper than the tie-break itself
#: Above these a single determinant is in doubt (Lee and Taylor, 1989; Jiang, DeYonker and Wilson, 2012).
_T1_CLOSED, _T1_OPEN, _T1_METAL, _LARGEST_T2 = 0.02, 0.045, 0.05, 0.25


class Needs(Exception):
    def __init__(self, calculations: list[Calculation]) -> None:
        self.calculations = calculations


@dataclass(frozen=True)
class Value:
    kcal: float
    states: tuple[StateEnergy, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Recipe:
    prop: Property
    level: Level
    #: A rung below the reference: GFN2-xTB geometries will do, and MP2 may choose between close states.
    rough: bool = False

    def geometry_level(self, candidate: Candidate) -> Level | None:
        """None: the input's geometries, as given."""
        if self.level.geometry is None and given_geometries(candidate, self.prop):
            return None
        return self.level.geometry or (Level(XTB) if self.rough else DEFAULT_GEOMETRY)

    def geometry_name(self, candidate: Candidate) -> str:
        try:
            return "" if candidate.problem else str(self.geometry_level(candidate) or "as given")
        except InputError:
            return ""

    def evaluate(self, candidate: Candidate, lookup: Lookup) -> Value | Needs | CcladderError:
        try:
            return _Evaluation(self, candidate, lookup).value()
        except (Needs, InputError, ChemistryError) as stop:  # a fault of the database is not the candidate's
            return stop


def search_basis(name: str, symbols: Sequence[str]) -> str:
    """Where electronic states are compared: double zeta, unless `name` is smaller or alone has these elements."""
    double = dunning("d", is_diffuse(name))
    try:
        own, usual = (function_count(resolve(option, symbols), symbols) for option in (name, double))
    except InputError:
        return name
    return double if usual < own else name


def _together(steps: Iterable[Callable[[], T]]) -> list[T]:
    """Steps that do not wait for each other, so that their calculations can run side by side."""
    results, needed = [], []
    for step in steps:
        try:
            results.append(step())
        except Needs as needs:
            needed += needs.calculations
    if needed:
        raise Needs(needed)
    return results


class _Evaluation:
    def __init__(self, recipe: Recipe, candidate: Candidate, lookup: Lookup) -> None:
        self.recipe, self.candidate, self.lookup = recipe, candidate, lookup
        if problem := candidate.problem or building_problem(candidate):
            raise InputError(problem)
        self.terms = recipe.prop.terms(candidate)
        self.states = [state for term in self.terms for state in term.states]
        self.anionic = any(state.charge < 0 for state in self.states)
        self.metal = has_metal(candidate.symbols)
        self.optimiser = recipe.geometry_level(candidate)
        self.notes: dict[str, None] = {}

    def value(self) -> Value:
        for level in (self.recipe.level, self.optimiser):  # a missing element is found before anything is run
            if level and level.basis:
                resolve(self._basis_name(level.basis), self.candidate.symbols)
        found = dict(zip(self.states, _together(partial(self._state, s) for s in self.states), strict=True))
        lowest = [min((found[s] for s in term.states), key=lambda s: s.energy) for term in self.terms]
        first, last = lowest[0].geometry, lowest[-1].geometry
        if first != last and not same_bonds(first, last):
            self.notes[BONDS_CHANGED] = None
        total = sum(term.sign * state.energy for term, state in zip(self.terms, lowest, strict=True))
        return Value(total * KCAL_PER_HARTREE, tuple(lowest), tuple(self.notes))

    def _run(self, task: Calculation) -> Result:
        result = self.lookup(task)
        if result is None:
            raise Needs([task])
        if isinstance(result, str):
            raise ChemistryError(f"{task.label} at charge {task.charge}, multiplicity {task.multiplicity}: {result}")
        self.notes |= dict.fromkeys(result.notes)
        return result

    def _basis_name(self, name: str) -> str:
        return dunning("d", self.anionic) if name in (CBS, DZ) else name

    def _task(self, state: State, geometry: Geometry, method: str, basis: str | None) -> Calculation:
        resolved = resolve(self._basis_name(basis), geometry.symbols) if basis else ()
        return Calculation("energy", state.charge, state.multiplicity, method, resolved, geometry)

    def _state(self, state: State) -> StateEnergy:
        geometry = self._geometry(state if self.recipe.prop.adiabatic else self.states[0])
        return StateEnergy(state.charge, state.multiplicity, self._energy(state, geometry), geometry)

    def _geometry(self, state: State) -> Geometry:
        starting, level = state == self.states[0], self.optimiser
        start = given_geometry(self.candidate, state, starting)
        if level is None:
            assert start is not None
            return start
        if start is None and not starting:
            start = self._geometry(self.states[0])
        elif start is None and self.candidate.frames:
            start = self.candidate.frames[0].geometry
        elif start is None:
            smiles = canonical(str(self.candidate.smiles))
            start = self._run(Calculation("conformer", state.charge, state.multiplicity, XTB, smiles=smiles)).geometry
            assert start is not None
            if level.method == XTB:
                return start
        task = replace(self._task(state, start, level.method, level.basis), kind="geometry")
        optimised = self._run(self._guided(task, state, level)).geometry
        assert optimised is not None
        if starting and not same_bonds(start, optimised):
            self.notes[BONDS_CHANGED] = None
        return optimised

    def _energy(self, state: State, geometry: Geometry) -> float:
        level = self.recipe.level
        if level.method == XTB or level.is_dft:
            task = self._guided(self._task(state, geometry, level.method, level.basis), state, level)
            return self._run(task).energies[level.method]
        energies = partial(self._wavefunction, state, geometry)
        if level.basis != CBS:
            return energies(level.method, str(level.basis))[level.method]
        steps = [partial(energies, "mp2", dunning(zeta, self.anionic)) for zeta in "qt"]
        if level.method != "mp2":
            steps.insert(0, partial(energies, level.method, DZ))
        *small, quadruple, triple = _together(steps)
        # X⁻³ extrapolation of the correlation energy (Helgaker, Klopper, Koch and Noga, 1997)
        limit = (64 * (quadruple["mp2"] - quadruple["hf"]) - 27 * (triple["mp2"] - triple["hf"])) / 37
        return quadruple["hf"] + limit + sum(part[level.method] - part["mp2"] for part in small)

    def _wavefunction(self, state: State, geometry: Geometry, method: str, basis: str) -> dict[str, float]:
        task = self._task(state, geometry, method, basis)
        source, result = self._ground_state(state, geometry, self.recipe.level)
        if source.basis != task.basis or method not in result.energies:
            result = self._run(replace(task, guided_by=source.key, guides=result.orbitals[:1]))
        t1, t2 = result.diagnostics.get("t1", 0), result.diagnostics.get("largest_t2", 0)
        if t1 > (_T1_METAL if self.metal else _T1_OPEN if state.multiplicity > 1 else _T1_CLOSED) or t2 > _LARGEST_T2:
            where = f"charge {state.charge}, multiplicity {state.multiplicity}"
            self.notes[f"multireference character at {where} (T1 {t1:.3f}, largest T2 {t2:.2f})"] = None
        return result.energies

    def _guided(self, task: Calculation, state: State, level: Level) -> Calculation:
        """DFT by itself may find an excited state of an open shell. For a metal it does better than the search."""
        if level.method == XTB or state.multiplicity == 1 or self.metal:
            return task
        assert task.geometry is not None
        source, result = self._ground_state(state, task.geometry, replace(level, basis=DZ))
        return replace(task, guided_by=source.key, guides=result.orbitals[:1])

    def _ground_state(self, state: State, geometry: Geometry, level: Level) -> tuple[Calculation, Result]:
        """The calculation that chose the electronic state, and its result."""
        search = replace(
            self._task(state, geometry, "mp2", search_basis(self._basis_name(str(level.basis)), geometry.symbols)),
            kind="state",
        )
        result = self._run(search)
        if len(result.orbitals) == 1 or (self.recipe.rough and not level.is_coupled_cluster):
            return search, result
        size = function_count(search.basis, geometry.symbols)
        if size > _LARGEST_TIE_BREAK and not self.recipe.level.is_coupled_cluster:
            self.notes["another electronic state lies close, and may be the lower"] = None
            return search, result
        tie_break = replace(search, kind="energy", method=_FNO, guided_by=search.key, guides=result.orbitals)
        return tie_break, self._run(tie_break)
