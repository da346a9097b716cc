"""Numbers as users type them."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ccladder.chem.errors import InputError
from ccladder.chem.readers.entries import plain
from ccladder.chem.units import NUMBER

_BLANK = {"", "nan", "na", "n/a", "#n/a", "n.a.", "n.d.", "nd", "none", "null", "-", "--", "–", "—", "?"}
_YES = {"yes", "y", "true", "t", "1"}
_SPINS = ("singlet", "doublet", "triplet", "quartet", "quintet", "sextet", "septet", "octet")


def is_blank(text: str) -> bool:
    return text.strip().lower() in _BLANK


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


def yes(text: str, name: str) -> bool:
    spelling = text.strip().lower()
    if spelling not in _YES | _BLANK | {"no", "n", "false", "f", "0"}:
        raise InputError(f"its {name} is {text!r}, which is neither yes nor no")
    return spelling in _YES


def column(table: pd.DataFrame, name: str, lines: pd.Series) -> NDArray[np.float64]:
    """A column of text as numbers. A blank is NaN."""
    matches = [name] if name in table else [other for other in table if plain(other) == plain(name)]
    if len(matches) != 1:
        raise InputError(f"the input has no column {name!r}; it has {', '.join(table) or 'none'}")
    cells = table[matches[0]].str.replace("−", "-")
    # 8,123 could be either. The rest of its column has to show that commas mark decimals.
    decimal = ~cells[cells.str.contains(",", regex=False)].str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}")
    commas = decimal.any() and not cells.str.contains(r"\d\.|\.\d").any()
    spellings = cells.str.replace(",", ".") if commas else cells
    values = spellings.where(spellings.str.fullmatch(NUMBER.replace(r"\d", "[0-9]"))).astype(float).to_numpy(copy=True)
    for row in np.flatnonzero(~np.isfinite(values) & ~cells.str.lower().isin(_BLANK)):
        where = f"line {lines.iat[row]}: {matches[0]} is {cells.iat[row]!r}"
        raise InputError(f"{where}; write a plain number such as 1234.5, or leave it blank")
    return values
