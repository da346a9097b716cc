"""Asking for one molecule's calculations, each in the same electronic state."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ccladder.chem.elements import has_metal
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.levels import CBS, CBS_DK, DEFAULT_GEOMETRY, DZ, XTB, Level
from ccladder.chem.properties import State
from ccladder.workers.basis import dunning, function_count, is_diffuse, is_relativistic, resolve
from ccladder.workers.calculations import Calculation, Kind, Result
from ccladder.workers.failures import ChemistryError

T = TypeVar("T")
#: A calculation's result, the reason why it failed, or None if it has not been run.
Lookup = Callable[[Calculation], Result | str | None]

_LARGEST_TIE_BREAK = 160  # basis functions, for a level that is cheaper than the tie-break itself


class Needs(Exception):
    def __init__(self, calculations: list[Calculation]) -> None:
        self.calculations = calculations


def together(steps: Iterable[Callable[[], T]]) -> list[T]:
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


def search_basis(name: str, symbols: Sequence[str]) -> str:
    """Where electronic states are compared: double zeta, unless `name` is smaller or alone has these elements."""
    double = dunning("d", is_diffuse(name))
    try:
        own, usual = (function_count(resolve(option, symbols), symbols) for option in (name, double))
    except InputError:
        return name
    return double if usual < own else name


@dataclass(frozen=True)
class Steps:
    lookup: Lookup
    #: The level that is being worked towards.
    level: Level
    #: MP2 may choose between close states.
    rough: bool = False
    #: Some state is an anion, so all get diffuse functions.
    anionic: bool = False
    all_electron: bool = False
    #: Search a metal's d shell for its lowest filling. Results from before that search have other keys.
    stirred: bool = True
    notes: dict[str, None] = field(default_factory=dict)

    def note(self, text: str) -> None:
        self.notes[text] = None

    def run(self, task: Calculation) -> Result:
        result = self.lookup(task)
        if result is None:
            raise Needs([task])
        if isinstance(result, str):
            raise ChemistryError(f"{task.label} at charge {task.charge}, multiplicity {task.multiplicity}: {result}")
        self.notes.update(dict.fromkeys(result.notes))
        return result

    def basis_name(self, name: str) -> str:
        return dunning("d", self.anionic, name == CBS_DK) if name in (CBS, CBS_DK, DZ) else name

    def task(self, kind: Kind, state: State, geometry: Geometry, method: str, basis: str | None) -> Calculation:
        resolved = resolve(self.basis_name(basis), geometry.symbols) if basis else ()
        task = Calculation(kind, state.charge, state.multiplicity, method, resolved, geometry)
        return task.having(x2c=is_relativistic(resolved))

    def dft(self, kind: Kind, state: State, geometry: Geometry, level: Level, **options: str | bool | None) -> Result:
        """Or GFN2-xTB. By itself DFT may find an excited state of an open shell, so it is guided."""
        task = self.task(kind, state, geometry, level.method, level.basis).having(**options)
        metal = has_metal(geometry.symbols)
        if level.method == XTB or (kind == "geometry" if metal else state.multiplicity == 1):
            return self.run(task.having(stirred=self.stirred and metal and level.method != XTB))
        if metal:
            source, result = self._d_shell(state, geometry)
            return self.run(replace(task, guided_by=source.key, guides=result.orbitals[-2:]))
        usual = self.task(kind, state, geometry, level.method, DZ).basis
        smaller = function_count(task.basis, geometry.symbols) < function_count(usual, geometry.symbols)
        searched = level if smaller else replace(level, basis=DZ)
        return self.run(_guided(task, *self._ground_state(state, geometry, searched)))

    def wavefunction(
        self, state: State, geometry: Geometry, method: str, basis: str, kind: Kind = "energy", **options: str | bool
    ) -> Result:
        task = self.task(kind, state, geometry, method, basis).having(all_electron=self.all_electron, **options)
        source, result = self._ground_state(state, geometry, self.level)
        alike = source.basis == task.basis and source.having(stirred=True).options == task.having(stirred=True).options
        if alike and method in result.energies:
            return result
        return self.run(_guided(task, source, result))

    def _d_shell(self, state: State, geometry: Geometry) -> tuple[Calculation, Result]:
        """Every level of a metal starts from B3LYP's solution (Duan, Chu, Nandy and Kulik, 2022)."""
        try:
            task = self.task("state", state, geometry, DEFAULT_GEOMETRY.method, DEFAULT_GEOMETRY.basis)
        except InputError:
            task = self.task("state", state, geometry, DEFAULT_GEOMETRY.method, self.level.basis)
        task = task.having(stirred=self.stirred)
        return task, self.run(task)

    def _ground_state(self, state: State, geometry: Geometry, level: Level) -> tuple[Calculation, Result]:
        """The calculation that chose the electronic state, and its result."""
        basis = search_basis(self.basis_name(level.basis or DZ), geometry.symbols)
        search = self.task("state", state, geometry, "mp2", basis)
        if has_metal(geometry.symbols):
            search = _guided(search.having(stirred=self.stirred), *self._d_shell(state, geometry))
        result = self.run(search)
        if len(result.orbitals) == 1 or (self.rough and not level.is_coupled_cluster):
            return search, result
        if function_count(search.basis, geometry.symbols) > _LARGEST_TIE_BREAK and not self.level.is_coupled_cluster:
            self.note("another electronic state lies close, and may be the lower")
            return search, result
        tie_break = replace(search, kind="energy", method="fno-ccsd(t)", guided_by=search.key, guides=result.orbitals)
        return tie_break, self.run(tie_break)


def _guided(task: Calculation, source: Calculation, result: Result) -> Calculation:
    return replace(task, guided_by=source.key, guides=result.orbitals[:1])
