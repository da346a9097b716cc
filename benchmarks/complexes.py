"""The octahedral checks and the builder against spin2125: python benchmarks/complexes.py [DATA]"""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from ccladder.chem.complexes.checks import octahedral_problems
from ccladder.chem.complexes.ligands import find_ligand
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.readers.xyz import read_xyz
from ccladder.orchestrator.tools.building import build

#: The data set's names that are not ours.
SPELLINGS = {"pyr": "py", "hydrogensulfide": "H2S", "hydrogenisocyanide": "CNH", "hydroxyl": "OH"}


def distorted(geometry: Geometry, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    """Copies with one fault each. The metal is the first atom."""
    bonds, centred = geometry.bonds(), geometry.positions - geometry.positions[0]
    donors = np.argsort(np.where(bonds[0], np.linalg.norm(centred, axis=1), np.inf))[:6]
    donor = rng.choice(donors)
    labels = connected_components(bonds[1:, 1:], directed=False)[1]
    ligand = np.r_[False, labels == labels[donor - 1]]
    outwards = centred[donor] / np.linalg.norm(centred[donor])
    beside = min(donors, key=lambda other: abs(centred[other] @ outwards))
    axis = np.cross(outwards, centred[beside])
    turned = Rotation.from_rotvec(45 * axis / np.linalg.norm(axis), degrees=True).apply(centred)
    yield "one ligand pulled out by 1.5 Å", centred + 1.5 * outwards * ligand[:, None]
    yield "one ligand swung by 45°", np.where(ligand[:, None], turned, centred)
    yield "the metal moved by 0.9 Å", centred + 0.9 * outwards * (np.arange(len(centred)) == 0)[:, None]
    yield "every atom shaken by 0.3 Å", centred + rng.normal(0, 0.3, centred.shape)


def mean_bond(geometry: Geometry) -> float:
    return np.sort(geometry.distances()[0][geometry.bonds()[0]])[:6].mean()


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data") / "spin2125"
    frames = {entry.known["id"]: entry.frames for entry in read_xyz(folder / "structures.xyz")}
    geometries = [frame.geometry for pair in frames.values() for frame in pair]
    began = time.process_time()
    passed = sum(not octahedral_problems(geometry) for geometry in geometries)
    print(f"{passed} of {len(geometries)} pass, {1000 * (time.process_time() - began) / len(geometries):.1f} ms each")
    rng, caught, sample = np.random.default_rng(0), Counter(), geometries[::7]
    for geometry in sample:
        for fault, positions in distorted(geometry, rng):
            caught[fault] += bool(octahedral_problems(Geometry.of(geometry.symbols, positions), geometry))
    print(f"Of {len(sample)} copies, these fail: {dict(caught)}")

    errors, began = [], time.process_time()
    with tempfile.TemporaryDirectory() as scratch:
        for row in pd.read_csv(folder / "candidates.csv").itertuples():
            name, *others = set(row.description.split("_")[2:])
            try:
                ligand = None if others else find_ligand(SPELLINGS.get(name, name))
            except InputError:
                continue
            if ligand is None or not name.isalpha():
                continue
            ion = {"metals": row.metal, "oxidation_states": row.oxidation_state}
            build(f"{scratch}/one.xyz", ligands=ligand.name, spins=[row.low_spin, row.high_spin], **ion)
            ours, theirs = read_xyz(Path(scratch, "one.xyz"))[0].frames, frames[row.id]
            if sorted(ours[0].geometry.symbols) == sorted(theirs[0].geometry.symbols):
                errors += [mean_bond(a.geometry) - mean_bond(b.geometry) for a, b in zip(ours, theirs, strict=True)]
    errors = np.array(errors)
    print(f"Mean M-L of {len(errors)} homoleptic states against DFT, in Å: mean error {errors.mean():+.3f},")
    print(f"MAE {abs(errors).mean():.3f}, worst {abs(errors).max():.2f}; {time.process_time() - began:.0f} s")


if __name__ == "__main__":
    main()
