"""The search for the electronic ground state.

An SCF converges to whichever state lies near its guess, and its lowest solution is often not the lowest once
correlation is added. So several configurations are converged and ranked by MP2. Those that stay close are
returned as rivals, for coupled cluster to tell apart.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ccladder.chem.elements import has_metal
from ccladder.workers.cc.mp2 import hole_energies, mp2
from ccladder.workers.cc.orbitals import ActiveSpace, frozen_count
from ccladder.workers.dft.functionals import solver
from ccladder.workers.failures import ChemistryError
from ccladder.workers.scf import convergence
from ccladder.workers.scf.d_shell import stirred
from ccladder.workers.scf.guides import occupied_of
from ccladder.workers.scf.hartree_fock import Determinant, HartreeFock, occupations_of
from ccladder.workers.workspace import Array, Checkpoint

_HOLES_SCREENED = 7
_MOST_HOLES = 4
_HOLE_WINDOW = 0.03  # Eh above the lowest estimated ionisation energy
_RIVAL_WINDOW = 0.012  # Eh above the lowest
_DAMPING = 0.8
_STIRRINGS = 3
_DEGENERATE = 2e-4  # Eh
_WIDE_GAP = 0.3  # Eh between the highest and the next Hartree-Fock orbital: one configuration is plainly lowest


def search(
    mol: Any, solver: HartreeFock, checkpoint: Checkpoint, guides: Sequence[Array] = (), stir: bool = False
) -> tuple[list[dict[str, Array]], bool]:
    """Each rival's `hf` and `mp2` energies and `occupied` orbitals, the likeliest first; and whether all converged.

    `guides` take the place of the usual configurations. `stir`: look for lower fillings of a metal's d shell too.
    """

    def evaluate(start: Array | Determinant) -> dict[str, Any]:
        found = start if isinstance(start, Determinant) else solver.solve(mol, start, hold=False)
        correlation = mp2(found.half, ActiveSpace.of(found))
        return {"hf": found.energy, "mp2": found.energy + correlation, "occupied": found.occupied}

    states, failure = [], None
    for index, start in enumerate(guides or _configurations(mol, solver, checkpoint / "guess")):
        try:
            states.append((checkpoint / index).once(partial(evaluate, start)))
        except ChemistryError as error:
            failure = error
    if not states:
        try:
            states.append(evaluate(solver.solve(mol, None)))
        except ChemistryError as error:
            raise failure or error from None
    for seed in range(_STIRRINGS * stir):
        best = min(states, key=lambda state: float(state["mp2"]))
        with suppress(ChemistryError):
            if other := _refilled(solver, solver.solve(mol, best["occupied"]), seed):
                states = _with_lower(states, evaluate(other))
    return _rivals(states), failure is None


def _refilled(solver: HartreeFock, found: Determinant, seed: int) -> Determinant | None:
    """The minimum that random d orbitals lead to, if it is another one and not far above."""
    mol = found.mol
    start = stirred(mol, found.orbitals[None], occupations_of(mol, len(found.energies))[None], np.pi / 2, seed)
    other = None if start is None else solver.descend(mol, start[0, :, : mol.nelec[0]])
    if other is None or abs(other.energy - found.energy) < _DEGENERATE or other.energy > found.energy + _RIVAL_WINDOW:
        return None
    return solver.solve(mol, other.occupied, hold=False)


def _with_lower(states: list[dict[str, Array]], new: dict[str, Array]) -> list[dict[str, Array]]:
    """`new` joins them only if MP2 puts it lowest, and then ousts those that Hartree-Fock puts above it too."""
    if any(new["mp2"] > state["mp2"] - _DEGENERATE for state in states):
        return states
    return [new, *(state for state in states if state["hf"] < new["hf"])]


def _rivals(states: list[dict[str, Array]]) -> list[dict[str, Array]]:
    """MP2 flatters a delocalised solution, so a state counts if it is close with all of its correlation or most."""

    def damped(state: dict[str, Array]) -> float:
        return float(state["hf"] + _DAMPING * (state["mp2"] - state["hf"]))

    states = sorted(states, key=damped)
    lowest = min(float(state["mp2"]) for state in states)
    rivals: list[dict[str, Array]] = []
    for state in states:
        repeat = any(max(abs(state[name] - rival[name]) for name in ("hf", "mp2")) < _DEGENERATE for rival in rivals)
        if not repeat and min(float(state["mp2"]) - lowest, damped(state) - damped(states[0])) < _RIVAL_WINDOW:
            rivals.append(state)
    return rivals


def _configurations(mol: Any, solver: HartreeFock, checkpoint: Checkpoint) -> Iterator[Array | Determinant]:
    """A singlet, doublet or triplet comes from a closed shell. Where that is in doubt, DFT proposes one more."""
    plain = False
    if not has_metal(mol.elements) and mol.spin <= 2 and (mol.spin != 1 or mol.charge >= 0):
        closed = mol.copy().set(charge=mol.charge - mol.spin % 2, spin=0).build()
        with suppress(ChemistryError):
            parent = solver.solve(closed, None)
            filled = closed.nelec[0]
            plain = mol.spin < 2 and np.diff(parent.energies[filled - 1 : filled + 1]).min(initial=1) > _WIDE_GAP
            if mol.spin == 0:
                yield parent
            else:
                for hole in _holes(parent):
                    others = [index for index in range(filled) if index != hole]
                    yield parent.orbitals[:, [*others, hole, filled][: mol.nelec[0]]]
    if not plain:
        with suppress(ChemistryError):
            yield checkpoint.once(lambda: {"occupied": occupied_of(by_dft(mol, "b3lyp"))})["occupied"]


def _holes(parent: Determinant) -> list[int]:
    """The orbitals that lose an electron most easily, one from each degenerate set."""
    filled = parent.mol.nelec[0]
    estimates = hole_energies(parent, min(frozen_count(parent.mol), filled - 1), _HOLES_SCREENED)
    holes: list[int] = []
    for depth in np.argsort(estimates):
        hole = filled - 1 - int(depth)
        repeat = any(abs(parent.energies[hole] - parent.energies[other]) < _DEGENERATE for other in holes)
        if not repeat and estimates[depth] < estimates.min() + _HOLE_WINDOW:
            holes.append(hole)
    return holes[:_MOST_HOLES]


def by_dft(mol: Any, functional: str) -> Any:
    """A stable solution, on a coarse grid."""
    field = solver(mol, functional, grid=1).set(conv_tol=1e-6)
    # A d shell has plateaus, on which the energy seems to have settled.
    return convergence.ground_state(field.set(conv_tol=1e-5, conv_tol_grad=5e-4) if has_metal(mol.elements) else field)
