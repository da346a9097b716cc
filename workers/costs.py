"""What a calculation will cost in time and memory, from its size alone."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache, partial
from math import comb

import numpy as np
from rdkit import Chem

from ccladder.chem.elements import NUMBER, has_metal
from ccladder.chem.levels import WAVEFUNCTION, XTB
from ccladder.workers.basis import fitting_count, function_count, replaced_electrons
from ccladder.workers.calculations import Basis, Calculation
from ccladder.workers.dft.functionals import FITTING, traits

BASELINE = 285 * 2**20  # bytes that the libraries take before anything is computed
_MARGIN = 1.2  # on the working memory, when deciding what fits


def gigabytes(size: float) -> str:
    return f"{size / 2**30:,.1f} GB"


@dataclass(frozen=True)
class Demand:
    #: Core-seconds on the processor that the laws were fitted on. `Timings` corrects them.
    seconds: float
    #: Bytes that must be in memory, and bytes that may wait in scratch files.
    working: float
    shelved: float = 0.0

    @property
    def least_memory(self) -> float:
        return BASELINE + _MARGIN * self.working

    def spare(self, memory: int) -> float:
        return np.maximum(memory - self.least_memory, 0)

    def peak(self, memory: int) -> float:
        return BASELINE + self.working + np.minimum(self.shelved, self.spare(memory))


def family(task: Calculation) -> str:
    """The calculations that share a scaling law."""
    if task.is_external:
        return task.method
    method = task.method if task.method in (XTB, *WAVEFUNCTION) else "dft"
    return f"{task.kind} {method} {'closed' if task.multiplicity == 1 else 'open'}"


@lru_cache(16)
def _atoms_of(smiles: str) -> tuple[str, ...]:
    return tuple(atom.GetSymbol() for atom in Chem.AddHs(Chem.MolFromSmiles(smiles)).GetAtoms())


def demand(task: Calculation) -> Demand:
    symbols = tuple(sorted(task.geometry.symbols)) if task.geometry else _atoms_of(str(task.smiles))
    if task.is_external:  # a guess that suits local coupled cluster, which `Timings` corrects
        return Demand(2 + sum(NUMBER[symbol] for symbol in symbols) ** 3 / 128, 0)
    law = partial(_demand, basis=task.basis, symbols=symbols, charge=task.charge, multiplicity=task.multiplicity)
    if task.kind == "casscf":
        size = min(int(task.option("active")), function_count(task.basis, symbols))
        pairs = max(sum(NUMBER[symbol] - 2 * _core(NUMBER[symbol]) for symbol in symbols) - task.charge + 1, 0) // 2
        determinants, base = comb(size, min(size // 2, pairs)) ** 2, law("energy", "mp2", guides=1)
        return Demand(60 * base.seconds + 5e-5 * determinants, 4 * base.working + base.shelved + 300 * determinants)
    if task.method == XTB:
        atoms = len(symbols)
        points = {"conformer": 3 * (10 + atoms), "geometry": 10 + atoms, "frequencies": 6 * atoms}.get(task.kind, 1)
        embedding = 4e-5 * atoms**3 * (task.kind == "conformer")
        seconds = 0.03 + embedding + points * (1e-3 + 1e-5 * atoms**2 + 3e-7 * atoms**3)
        return Demand(seconds, 3e7 + 4e3 * atoms**2 + 300 * atoms**3)
    if task.method not in WAVEFUNCTION:
        kind = "precise" if task.option("precise") and task.kind == "geometry" else task.kind
        return _dft(kind, task.method, task.basis, symbols, task.charge, task.multiplicity)
    method = "uccsd(t)" if task.method == "ccsd(t)" and task.option("uhf") else task.method
    found = law(task.kind, method, guides=len(task.guides))
    # `precise` keeps exact integrals of up to 100 functions.
    stirs = 3.5 if task.option("stirred") else 1
    return Demand(stirs * found.seconds, found.working + 5e8 * bool(task.option("precise")), found.shelved)


def _filled(basis: Basis, symbols: tuple[str, ...], charge: int, multiplicity: int) -> int:
    electrons = sum(symbols.count(each) * (NUMBER[each] - replaced_electrons(name, each)) for each, name in basis)
    return (electrons - charge + multiplicity) // 2


@lru_cache(4096)
def _dft(kind: str, method: str, basis: Basis, symbols: tuple[str, ...], charge: int, multiplicity: int) -> Demand:
    atoms, spins, metal = len(symbols), 1 + (multiplicity > 1), has_metal(symbols)
    size, filled = function_count(basis, symbols), _filled(basis, symbols, charge, multiplicity)
    fitting = function_count(tuple((symbol, FITTING) for symbol, _ in basis), symbols)
    cycles = 15 if metal else 5 + spins  # from a near guess
    # Grid points on each atom, gradients, and SCF iterations at each geometry
    grid, gradients, iterations = {
        "geometry": (3_500, 6 + atoms / 3 if metal else spins * (2 + atoms / 4), cycles + 2 * metal),
        "precise": (11_000, 2, 2 * cycles),
        "frequencies": (11_000, 3 * atoms * (1.6 if metal else 1.1), cycles + 1 + 10 * metal),
        "state": (3_500, 0, 35),
        "smeared": (3_500, 0, 3 * cycles),
        "solvation": (3_500, 0, 11 * cycles),
    }.get(kind, (7_500 if metal else 11_000, 0, cycles + 4))
    integrals, points, (hybrid, quick) = fitting * size**2, grid * atoms, traits(method)
    on_grid = points * (1 if quick else 4)
    once = integrals * (3e-8 + 6e-12 * fitting) + 1.5e-8 * on_grid * size
    iteration = 3e-3 + spins * (integrals * (1e-9 + 8.5e-11 * filled * hybrid) + on_grid * (3e-7 + 5e-9 * size))
    gradient = (8e-8 * integrals + 3.5e-8 * on_grid * size) * bool(gradients)
    seconds = 0.1 + max(gradients, 1) * (once + iterations * iteration + gradient)
    # The integrals and the grid may take half of the memory, so the rest must fit in the other half.
    working = 8.0 * fitting * (2 * fitting + bool(gradients) * (4 * fitting + spins * filled**2 / 2))
    working += 1e6 * atoms**2 * (kind == "solvation") + 4.0 * integrals * (not quick)
    return Demand(seconds, 1e8 + 5e7 * bool(gradients) + 1.7 * working, 4.0 * integrals + 12.0 * points * size)


@lru_cache(4096)
def _demand(
    kind: str, method: str, basis: Basis, symbols: tuple[str, ...], charge: int, multiplicity: int, guides: int
) -> Demand:
    is_open, filled = multiplicity > 1, _filled(basis, symbols, charge, multiplicity)
    size, fitting = function_count(basis, symbols), fitting_count(basis, symbols, generous="ccsd" in method)
    integrals = 4.0 * fitting * size**2
    core = sum(symbols.count(each) * _core(NUMBER[each]) for each, name in basis if not replaced_electrons(name, each))
    o, v = max(filled - core, 1), max(size - filled, 1)
    scf = 0.05 + integrals * (4e-9 + 1.2e-10 * filled)
    mp2 = 1.5e-11 * o**2 * v**2 * fitting * (1 + 2 * is_open) * (method != "hf")
    working = 6e7 + 8.0 * fitting * (2.5 * filled * size + fitting)
    if kind == "state":
        by_dft = multiplicity > 2 and not guides
        searched = _dft(kind, "b3lyp", basis, symbols, charge, multiplicity) if by_dft else Demand(0, 0)
        seconds = (scf + mp2) * (1 + 1.5 * is_open) + searched.seconds
        return Demand(seconds, working + searched.working, integrals)
    if "ccsd" not in method:
        return Demand(scf + mp2, working, integrals)
    cluster = _coupled_cluster(o, (v + 1) // 2 if "fno" in method else v, fitting, is_open, "(t)" in method)
    if method == "uccsd(t)" and is_open:  # its spins have different occupied orbitals
        cluster = Demand(1.3 * cluster.seconds, 1.8 * cluster.working, 1.2 * cluster.shelved)
    seconds = (scf + mp2 * ("fno" in method) + cluster.seconds) * max(guides, 1)
    return Demand(seconds, working + cluster.working, integrals + cluster.shelved)


def _core(number: int) -> int:
    """About how many of an atom's orbitals are frozen."""
    return max(orbitals for above, orbitals in [(0, 0), (4, 1), (12, 5), (30, 9), (48, 18)] if number > above)


def _coupled_cluster(o: int, v: int, fitting: int, is_open: bool, with_triples: bool) -> Demand:
    n, doubles = o + v, 4.0 * o**2 * v**2
    iteration = (0.5 * o**2 * n**4 + 8 * o**3 * v**3 + 12 * o**2 * n**3) * (3.2 if is_open else 1)
    triples = o**3 * v**3 * (n * (5 if is_open else 1.1) + 150) * with_triples
    seconds = 0.05 + 7e-12 * (fitting * n**4 / 3 + 9 * iteration + triples)
    working = 4.0 * o * n**3 + max(
        20.0 * fitting * n**2,
        4.0 * o**2 * n**2 * (16 if is_open else 9) + doubles * (42 if is_open else 14),
        4.0 * o * v**2 * n * (4.2 if is_open else 3.3) * with_triples + doubles * (20 if is_open else 6),
    )
    return Demand(seconds, working, n**4 + 12 * doubles * (3 if is_open else 1))


class Timings:
    """Corrects each family's law by a power law, fitted to the calculations that have been timed.

    Until a family has timings of its own it shares the others' mean factor, which stands for the processor.
    """

    _DOUBT = np.diag([0.3, 3.0])  # the weight of "no correction" to the factor and the power, in timings

    def __init__(self) -> None:
        self._moments: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((3, 3)))

    def record(self, name: str, law: float, seconds: float) -> None:
        point = np.array([1.0, np.log(law), np.log(max(seconds, 1e-3) / law)])
        self._moments[name] += np.outer(point, point)

    def seconds(self, name: str, law: np.ndarray) -> np.ndarray:
        everything = sum(self._moments.values(), np.diag([1.0, 0, 0]))
        shared = everything[0, 2] / everything[0, 0]
        own = self._moments[name]
        centre = own[0, 1] / max(own[0, 0], 1)
        shift = np.array([[1, 0, 0], [-centre, 1, 0], [-shared, 0, 1]])
        own = shift @ own @ shift.T
        factor, power = np.linalg.solve(own[:2, :2] + self._DOUBT, own[:2, 2])
        return law * np.exp(shared + factor + power * (np.log(law) - centre))
