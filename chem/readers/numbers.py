"""Numbers as users type them."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ccladder.chem.candidates import Candidate
from ccladder.chem.errors import InputError
from ccladder.chem.readers.entries import plain
from ccladder.chem.units import NUMBER

_BLANK = {"", "nan", "na", "n/a", "#n/a", "none", "null", "-", "--", "–", "—", "?"}
_SPINS = ("singlet", "doublet", "triplet", "quartet", "quintet", "sextet", "septet", "octet")


def integer(text: str | None, name: str) -> int | None:
    """2, +2, 2+, 2.0 or, for a spin, doublet."""
    spelling = (text or "").strip().lower().replace("−", "-")
    if spelling in _BLANK:
        return None
    if spelling in _SPINS and name not in ("charge", "oxidation_state"):
        return _SPINS.index(spelling) + 1
    match = re.fullmatch(r"([-+]?)(\d{1,3})(?:[.,]0*)?([-+]?)", spelling)
    if not match or (match[1] and match[3]):
        raise InputError(f"its {name} is {text!r}, which is not a whole number")
    return int(match[1] + match[3] + match[2])


def column(candidates: Sequence[Candidate], name: str) -> NDArray[np.float64]:
    """One of the input's columns as numbers. A blank is NaN."""
    names = list(dict.fromkeys(key for candidate in candidates for key in candidate.columns))
    matches = [name] if name in names else [other for other in names if plain(other) == plain(name)]
    if len(matches) != 1:
        raise InputError(f"the input has no column {name!r}; it has {', '.join(names) or 'none'}")
    cells = [candidate.columns.get(matches[0], "").replace("−", "-") for candidate in candidates]
    # 8,123 could be either. The rest of its column has to show that commas mark decimals.
    commas = any("," in cell and not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for cell in cells)
    commas = commas and not any("." in cell for cell in cells)
    values = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells):
        spelling = cell.replace(",", ".") if commas else cell
        if re.fullmatch(NUMBER, spelling) and np.isfinite(number := float(spelling)):
            values[row] = number
        elif cell.lower() not in _BLANK:
            where = f"line {candidates[row].line}: {matches[0]} is {cell!r}"
            raise InputError(f"{where}; write a plain number such as 1234.5, or leave it blank")
    return values
