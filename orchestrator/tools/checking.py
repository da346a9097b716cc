"""How an input is understood."""

import pandas as pd

from ccladder.chem.conformers import building_problem
from ccladder.chem.roster import INPUT, Roster


def readings(candidates: Roster) -> pd.DataFrame:
    names = ["line", "id", "smiles", "charge", "multiplicity", "low_spin", "high_spin"]
    rows = [
        {name: getattr(c, name) for name in names}
        | {"structures": len(c.frames), "note": "; ".join(c.notes), "reason": c.problem or building_problem(c)}
        for c in candidates
    ]
    table = pd.DataFrame(rows).astype(dict.fromkeys(names[3:], "Int64"))
    table.attrs["columns"] = _sources(candidates.table)
    return table


def _sources(table: pd.DataFrame) -> dict[str, str]:
    """The user's columns that the ids and SMILES came from."""
    own, found = table.filter(regex=f"^{INPUT}"), {}
    for field in ("id", "smiles"):
        matches = (own.eq(table[field], axis=0) & (own != "")).sum()
        if matches.any():
            found[field] = str(matches.idxmax()).removeprefix(INPUT)
    return found
