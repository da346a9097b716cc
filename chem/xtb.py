"""GFN2-xTB single points (Bannwarth, Ehlert and Grimme, 2019), through tblite."""

from typing import Any

from tblite.exceptions import TBLiteRuntimeError, TBLiteValueError
from tblite.interface import Calculator

from ccladder.chem.errors import CcladderError
from ccladder.chem.geometry import BOHR, Geometry

HEAVIEST = 86  # GFN2-xTB has parameters up to radon
_BOLTZMANN = 3.166811563e-6  # Eh/K


class XtbError(CcladderError):
    """GFN2-xTB has no answer for this structure."""


def single_point(geometry: Geometry, charge: int, multiplicity: int) -> Any:
    """tblite's result, in atomic units. A small gap that stalls the charges gets a warmer start."""
    try:
        calculator = Calculator("GFN2-xTB", geometry.numbers, geometry.positions / BOHR, charge, multiplicity - 1)
        calculator.set("verbosity", 0)
        try:
            return calculator.singlepoint()
        except TBLiteRuntimeError:
            calculator.set("mixer-damping", 0.1)
            calculator.set("temperature", 5000 * _BOLTZMANN)
            warm = calculator.singlepoint()
            calculator.set("temperature", 300 * _BOLTZMANN)
            return calculator.singlepoint(warm)
    except (TBLiteRuntimeError, TBLiteValueError) as error:
        raise XtbError(f"GFN2-xTB failed: {error}") from error
