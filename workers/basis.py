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
from ccladder.workers.calculations import Basis

_ZETAS = "dtq5"
_DEF2 = {"d": "def2-svp", "t": "def2-tzvpp", "q": "def2-qzvpp"}


def dunning(zeta: str, diffuse: bool) -> str:
    """cc-pVXZ where it exists; for heavier elements its -PP form, or else the matching def2 set."""
    return f"{'aug-' * diffuse}cc-pv{zeta}z(-pp)"


def is_diffuse(name: str) -> bool:
    return bool(re.search(r"aug|\+|^ma-?def2|^def2.*pd$", name))


@cache
def _shells(name: str, symbol: str) -> list[Any]:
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
        return ["cc-pvtz" if symbol in METALS or symbol in ("P", "S") else "cc-pvdz"]
    if match := re.fullmatch(r"((aug-)?cc-pv([dtq])z)\(-pp\)", name):
        return [match[1], f"{match[1]}-pp", _DEF2[match[3]] + "d" * bool(match[2])]
    return [name]


def _choose(name: str, symbol: str) -> str | None:
    return next((option for option in _options(name, symbol) if _shells(option, symbol)), None)


def check_basis(name: str) -> None:
    if not any(_choose(name, symbol) for symbol in SYMBOLS):
        raise InputError(f"PySCF has no basis set called {name!r}")


def resolve(name: str, symbols: Iterable[str]) -> Basis:
    chosen = []
    for symbol in sorted(set(symbols)):
        if (option := _choose(name, symbol)) is None:
            raise InputError(f"the basis {name.removesuffix('(-pp)')} has no functions for {symbol}")
        chosen.append((symbol, option))
    return tuple(chosen)


def _count(shells: list[Any]) -> int:
    return sum((2 * shell[0] + 1) * (len(shell[-1]) - 1) for shell in shells)


def function_count(basis: Basis, symbols: Iterable[str]) -> int:
    counts = {symbol: _count(_shells(name, symbol)) for symbol, name in basis}
    return sum(counts[symbol] for symbol in symbols)


def replaced_electrons(name: str, symbol: str) -> int:
    potential = _core_potential(name, symbol)
    return potential[0] if potential else 0


def molecule(geometry: Geometry, charge: int, multiplicity: int, basis: Basis) -> Any:
    return gto.M(
        atom=list(zip(geometry.symbols, geometry.coordinates, strict=True)),
        basis={symbol: _shells(name, symbol) for symbol, name in basis},
        ecp={symbol: potential for symbol, name in basis if (potential := _core_potential(name, symbol))},
        charge=charge,
        spin=multiplicity - 1,
        verbose=0,
    )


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
    counts = {symbol: _count(shells) for symbol, shells in fitting_basis(basis, generous).items()}
    return sum(counts[symbol] for symbol in symbols)
