"""A replayed campaign with awkward names, a bad SMILES and a missing value."""

import numpy as np
from hostile import HOSTILE
from pools import table

from ccladder.orchestrator import Campaign

ROWS = table(60)
ROWS.loc[:7, "id"] = [*HOSTILE, "twin", "twin", "bell\a\x1b[2J"]
ROWS.loc[7, "smiles"], ROWS.loc[8, "cc"] = "C1CC", np.nan


def replay(folder, **options):
    settings = {"cheap": "dft", "units": "eV", "costs": "dft=1,cc=100", "budget": 20, "target": "1 meV"}
    return Campaign.replay(ROWS, "cc", dir=folder, **settings | options)
