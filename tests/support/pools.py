"""Small pools of our own making."""

from pathlib import Path

import numpy as np
import pandas as pd

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = "C N O F CC C=C C#C CN C=N C#N CO C=O NN N=N NO OO".split()  # noqa: SIM905
#: Real coupled cluster that takes a fraction of a second.
QUICK = ["--property", "vertical-ip", "--reference", "ccsd(t)/6-31g//xtb", "--workers", "2"]


def table(size=120, seed=0):
    """Chains with two end groups, and made-up values in eV that follow from them."""
    rng = np.random.default_rng(seed)
    ends = {"C": 0.0, "O": -0.5, "N": -1.2, "F": 0.6, "Cl": 0.1, "S": -1.5}
    rows = [(a + "C" * n + b, n, ends[a] + ends[b]) for n in range(1, 7) for a in ends for b in ends if a <= b]
    smiles, length, shift = zip(*(rows[i] for i in rng.permutation(len(rows))[:size]), strict=True)
    cheap = 10 + np.array(shift) + 2 / np.array(length) + rng.normal(0, 0.2, size)
    exact = cheap + 0.4 - 0.1 * np.array(shift) + rng.normal(0, 0.01, size)
    return pd.DataFrame({"id": [f"m{i}" for i in range(size)], "smiles": smiles, "dft": cheap, "cc": exact})
