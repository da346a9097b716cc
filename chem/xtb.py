"""GFN2-xTB single points (Bannwarth, Ehlert and Grimme, 2019), through tblite."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccladder.chem.blas import prefer_mkl
from ccladder.chem.elements import NUMBER
from ccladder.chem.errors import CcladderError
from ccladder.chem.geometry import BOHR, Geometry
from ccladder.chem.units import BOLTZMANN

HEAVIEST = 86  # GFN2-xTB has parameters up to radon


class XtbError(CcladderError):
    """GFN2-xTB has no answer for this structure."""


def _calculator(numbers: NDArray[np.int64], bohrs: NDArray[np.float64], charge: int = 0, unpaired: int = 0) -> Any:
    prefer_mkl()  # only if it comes before tblite is loaded
    from tblite.interface import Calculator

    calculator = Calculator("GFN2-xTB", numbers, bohrs, charge, unpaired)
    calculator.set("verbosity", 0)
    return calculator


def single_point(geometry: Geometry, charge: int, multiplicity: int, near: Any = None, kelvin: float = 300) -> Any:
    """tblite's result, in atomic units. A small gap that stalls the charges gets a warmer start.

    `near` is an earlier result for the same atoms in the same order. Starting from its charges saves cycles.
    `kelvin` is the electrons' temperature.
    """
    try:
        calculator = _calculator(geometry.numbers, geometry.positions / BOHR, charge, multiplicity - 1)
        calculator.set("temperature", kelvin * BOLTZMANN)
        for guess in (near, None) if near else (None,):
            with suppress(RuntimeError):
                return calculator.singlepoint(guess, copy=True)
        calculator.set("mixer-damping", 0.1)
        calculator.set("temperature", 5000 * BOLTZMANN)
        warm = calculator.singlepoint()
        calculator.set("temperature", kelvin * BOLTZMANN)
        return calculator.singlepoint(warm)
    except (RuntimeError, ValueError) as error:  # the bases of tblite's own
        raise XtbError(f"GFN2-xTB failed: {error}") from error


def orbital_labels(symbols: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The atom and the angular momentum of each basis function."""
    momenta = [_momenta(symbol) for symbol in symbols]
    return np.repeat(np.arange(len(symbols)), [len(own) for own in momenta]), np.concatenate(momenta)


@cache
def _momenta(symbol: str) -> NDArray[np.int64]:
    atom = _calculator(np.array([NUMBER[symbol]]), np.zeros((1, 3)))
    return atom.get("angular-momenta")[atom.get("orbital-map")]
