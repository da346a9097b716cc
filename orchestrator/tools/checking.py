"""How an input is understood."""

import pandas as pd

from ccladder.chem.conformers import building_problem
from ccladder.chem.roster import Roster


def readings(candidates: Roster) -> pd.DataFrame:
    names = ["line", "id", "smiles", "charge", "multiplicity", "low_spin", "high_spin"]
    rows = [
        {name: getattr(c, name) for name in names}
        | {"structures": len(c.frames), "note": "; ".join(c.notes), "reason": c.problem or building_problem(c)}
        for c in candidates
    ]
    return pd.DataFrame(rows).astype(dict.fromkeys(names[3:], "Int64"))
