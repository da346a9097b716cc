"""Basis sets by element, with their effective core potentials and fitting sets."""

import re
import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any

from pyscf import df, gto
from pyscf.lib.exceptions import BasisNotFoundError

from ccladder.chem.elements import METALS, NUMBER, SYMBOLS
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.workers import g4_basis
from ccladder.workers.calculations import Basis, Calculation

_ZETAS = "dtq5"
_DEF2 = {"d": "def2-svp", "t": "def2-tzvpp", "q": "def2-qzvpp"}


def dunning(zeta: str, diffuse: bool, relativistic: bool = False) -> str:
    """cc-pVXZ where it exists; for heavier elements its -PP form, or else the matching def2 set.

    `relativistic`: the -DK forms, with core-valence functions on metals. A molecule with an element beyond krypton
    keeps its ECPs instead, which X2C cannot be joined with.
    """
    return f"{'aug-' * diffuse}cc-pv{zeta}z({'-dk' if relativistic else '-pp'})"


def is_relativistic(basis: Basis) -> bool:
    """Whether a basis was contracted for a scalar-relativistic Hamiltonian, and so is wrong without one."""
    return any(re.search(r"-?dk[h3]?$", name) for _, name in basis)


def is_diffuse(name: str) -> bool:
    return bool(re.search(r"aug|\+|^g4-(xp|t|q)$|^ma-?def2|^def2.*pd$", name))


@cache
def _shells(name: str, symbol: str) -> list[Any]:
    if name in g4_basis.FILES:
        return g4_basis.shells(name, symbol)
    try:
        with warnings.catch_warnings(action="ignore"):  # PySCF advertises another package
            return gto.basis.load(name, symbol)
    except (BasisNotFoundError, FileNotFoundError, KeyError):  # a misspelt Pople set raises the last two
        return []


@cache
def _core_potential(name: str, symbol: str) -> list[Any]:
    if not re.search(r"def2|-?pp$|lanl|stuttgart|crenb|sbkjc|ecp|bfd", name):
        return []
    return gto.basis.load_ecp(name.removeprefix("aug-"), symbol)


def _options(name: str, symbol: str) -> list[str]:
    if name == "tz-dz":  # Duan, Chu, Nandy and Kulik (2022)
        return _options(dunning("t" if symbol in METALS or symbol in ("P", "S") else "d", False), symbol)
    if name == "tz-dz-dk":
        return _options(dunning("t" if symbol in METALS else "d", False, True), symbol)
    if name == "lacvp*":
        return ["lanl2dz"] if symbol in METALS else ["6-31g*", "lanl2dz"]
    if match := re.fullmatch(r"((aug-)?cc-pv([dtq])z)\(-pp\)", name):
        return [match[1], f"{match[1]}-pp", _DEF2[match[3]] + "d" * bool(match[2])]
    if match := re.fullmatch(r"((aug-)?cc-pv([dtq])z)\(-dk\)", name):
        return [f"cc-pwcv{match[3]}z-dk"] if symbol in METALS else [f"{match[1]}-dk"]
    return [name]


def _choose(name: str, symbol: str) -> str | None:
    return next((option for option in _options(name, symbol) if _shells(option, symbol)), None)


def check_basis(name: str) -> None:
    if not any(_choose(name, symbol) for symbol in SYMBOLS):
        raise InputError(f"PySCF has no basis set called {name!r}")


def resolve(name: str, symbols: Iterable[str]) -> Basis:
    return _resolve(name, tuple(sorted(set(symbols))))


@cache
def _resolve(name: str, symbols: tuple[str, ...]) -> Basis:
    chosen = []
    if name.endswith("(-dk)") and not all(NUMBER[symbol] <= 36 and _choose(name, symbol) for symbol in symbols):
        name = name.replace("(-dk)", "(-pp)")
    for symbol in symbols:
        if (option := _choose(name, symbol)) is None:
            raise InputError(f"the basis {name.removesuffix('(-pp)')} has no functions for {symbol}")
        chosen.append((symbol, option))
    return tuple(chosen)


@cache
def _counts(basis: Basis, fitting: bool, generous: bool = False) -> dict[str, int]:
    shells = fitting_basis(basis, generous) if fitting else {symbol: _shells(name, symbol) for symbol, name in basis}
    return {symbol: sum((2 * shell[0] + 1) * (len(shell[-1]) - 1) for shell in own) for symbol, own in shells.items()}


def function_count(basis: Basis, symbols: Iterable[str]) -> int:
    return sum(map(_counts(basis, False).__getitem__, symbols))


def replaced_electrons(name: str, symbol: str) -> int:
    potential = _core_potential(name, symbol)
    return potential[0] if potential else 0


def molecule(geometry: Geometry, charge: int, multiplicity: int, basis: Basis) -> Any:
    mol = gto.M(
        atom=list(zip(geometry.symbols, geometry.coordinates, strict=True)),
        basis={symbol: _shells(name, symbol) for symbol, name in basis},
        ecp={symbol: potential for symbol, name in basis if (potential := _core_potential(name, symbol))},
        charge=charge,
        spin=multiplicity - 1,
        verbose=0,
    )
    mol.relativistic = mol.all_electron = False
    return mol


def molecule_of(task: Calculation) -> Any:
    assert task.geometry is not None
    try:
        mol = molecule(task.geometry, task.charge, task.multiplicity, task.basis)
        if mol.nelec[0] <= mol.nao:
            mol.cart, mol.relativistic, mol.all_electron = (
                bool(task.option(name)) for name in ("cartesian", "x2c", "all_electron")
            )
            return mol
    except (RuntimeError, AssertionError):  # PySCF's word that an ECP left too few electrons for this spin
        pass
    raise InputError(f"multiplicity {task.multiplicity} at charge {task.charge} does not fit in this basis")


@cache
def _fitting_shells(name: str, symbol: str, generous: bool) -> list[Any]:
    shells = _shells(name, symbol)
    cardinal = max(shell[0] for shell in shells) + (NUMBER[symbol] <= 2) - (symbol in METALS)
    zeta = _ZETAS[min(max(cardinal + generous, 3), 5) - 2]
    diffuse = is_diffuse(name)
    if not _core_potential(name, symbol) and (fitted := _shells(f"{'aug-' * diffuse}cc-pv{zeta}z-jkfit", symbol)):
        return fitted
    larger = _choose(dunning(min(zeta, "q", key=_ZETAS.index), diffuse), symbol)
    if larger and replaced_electrons(larger, symbol) == replaced_electrons(name, symbol):
        shells = sorted(shells + _shells(larger, symbol), key=lambda shell: shell[0])
    return df.autoaux(gto.M(atom=[(symbol, (0, 0, 0))], basis={symbol: shells}, spin=None, verbose=0))[symbol]


def fitting_basis(basis: Basis, generous: bool) -> dict[str, list[Any]]:
    """One set for SCF and correlation alike: Weigend's JKFIT, at least triple-zeta, or else AutoAux.

    Coupled cluster also needs products of two virtuals, so it takes a `generous` set, one zeta larger.
    """
    return {symbol: _fitting_shells(name, symbol, generous) for symbol, name in basis}


def fitting_count(basis: Basis, symbols: Iterable[str], generous: bool) -> int:
    return sum(map(_counts(basis, True, generous).__getitem__, symbols))
