"""Units of energy, and quantities as users type them."""

import math
import re

from ccladder.chem.errors import InputError

KCAL_PER_HARTREE = 627.5094740631  # CODATA 2018
BOLTZMANN = 3.166811563e-6  # Eh/K

#: kcal/mol in one of each unit.
_KCAL = {
    "kcal/mol": 1.0,
    "kJ/mol": 1 / 4.184,
    "eV": KCAL_PER_HARTREE / 27.211386245988,
    "meV": KCAL_PER_HARTREE / 27211.386245988,
    "V": KCAL_PER_HARTREE / 27.211386245988,  # for one electron
    "mV": KCAL_PER_HARTREE / 27211.386245988,
    "Eh": KCAL_PER_HARTREE,
    "mEh": KCAL_PER_HARTREE / 1000,
    "cm-1": KCAL_PER_HARTREE / 219474.6313632,
}
_SPELLINGS = {name.lower(): name for name in _KCAL} | {
    "kcal": "kcal/mol", "kcalmol-1": "kcal/mol", "kj": "kJ/mol", "kjmol-1": "kJ/mol", "hartree": "Eh",
    "hartrees": "Eh", "ha": "Eh", "au": "Eh", "a.u.": "Eh", "1/cm": "cm-1", "volt": "V", "volts": "V",
}  # fmt: skip
NUMBER = r"[-+−]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def unit(text: str) -> str:
    """The standard spelling of a unit."""
    name = _SPELLINGS.get(re.sub(r"[\s^]", "", text).lower())
    if name is None:
        raise InputError(f"{text!r} is not a unit of energy; use one of {', '.join(_KCAL)}")
    return name


def kcal_per(name: str) -> float:
    return _KCAL[unit(name)]


def energy(text: str) -> float:
    """'0.05 eV' in kcal/mol. A bare number is refused: it is a guess by a factor of 23 or 627."""
    match = re.fullmatch(rf"\s*({NUMBER})\s*(.*?)\s*", text)
    if not match or not math.isfinite(value := float(match[1].replace("−", "-"))):
        raise InputError(f"{text!r} is not an energy such as '1 kcal/mol'")
    if not match[2]:
        raise InputError(f"{text!r} needs a unit, as in '{match[1]} kcal/mol' or '{match[1]} eV'")
    return value * kcal_per(match[2])
