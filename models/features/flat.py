"""Features of a SMILES string alone, cheap enough for a million molecules."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors

FRAGMENTS = "fragments"
#: For each block: the radius of its Morgan counts, and how many columns they are folded into.
_COUNTS = {"atoms": (0, 128), FRAGMENTS: (1, 384)}
_TOPOLOGY = {
    "rings": rdMolDescriptors.CalcNumRings,
    "aromatic-rings": rdMolDescriptors.CalcNumAromaticRings,
    "saturation": rdMolDescriptors.CalcFractionCSP3,
    "hybridisation": rdMolDescriptors.CalcHallKierAlpha,
    "polar-surface": rdMolDescriptors.CalcTPSA,
    "branching": rdMolDescriptors.CalcKappa2,
}
_ELEMENT = re.compile(r"([A-Z][a-z]?)(\d*)")


def flat_table(strings: Sequence[str | None], flag: str) -> pd.DataFrame:
    """Each block's column `flag` is 1 where the string could be read."""
    size = len(strings)
    generators = {
        block: rdFingerprintGenerator.GetMorganGenerator(radius=radius, fpSize=width)
        for block, (radius, width) in _COUNTS.items()
    }
    counts = {block: np.zeros((size, width), dtype=np.float32) for block, (_, width) in _COUNTS.items()}
    named: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(size, dtype=np.float32))
    read = np.zeros(size, dtype=np.float32)
    with rdBase.BlockLogs():
        for row, smiles in enumerate(strings):
            if not smiles or (molecule := Chem.MolFromSmiles(smiles)) is None:
                continue
            read[row] = 1
            for block, generator in generators.items():
                counts[block][row] = generator.GetCountFingerprintAsNumPy(molecule)
            for name, measure in _TOPOLOGY.items():
                named[f"topology/{name}"][row] = measure(molecule)
            for symbol, count in _ELEMENT.findall(rdMolDescriptors.CalcMolFormula(molecule)):
                named[f"composition/{symbol}"][row] = int(count or 1)
    for block, table in counts.items():
        named |= {f"{block}/{bit}": table[:, bit] for bit in np.flatnonzero(table.any(axis=0))}
    named |= {f"{block}/{flag}": read for block in (*_COUNTS, "topology", "composition")}
    return pd.DataFrame(named)
