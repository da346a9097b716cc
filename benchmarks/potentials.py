"""A live campaign of oxidation potentials, and its solvent terms beside plain PySCF: python benchmarks/potentials.py"""

import tempfile
from pathlib import Path

from ccladder.workers.runtime import load_libraries

load_libraries()

from pyscf import dft, gto

from ccladder.chem.units import KCAL_PER_HARTREE, kcal_per
from ccladder.db.records import StateEnergy
from ccladder.orchestrator import Campaign
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.stored import open_store

POOL = "O N S CO CN CF C=O C=C C#C C#N NN NO OO CS C=N CC#N CC=O COC CCN NC=O".split()  # noqa: SIM905
CHECKED = ["O", "N", "S", "C=O", "C=C", "CN"]


def solvation(state: StateEnergy) -> float:
    """With PySCF's own grids and exact integrals, in V."""
    atoms = list(zip(state.geometry.symbols, state.geometry.coordinates, strict=True))
    mol = gto.M(atom=atoms, basis="def2-svp", charge=state.charge, spin=state.multiplicity - 1, verbose=0)
    gas = dft.KS(mol, xc="b3lypg").run()
    return (gas.SMD("acetonitrile").kernel(gas.make_rdm1()) - gas.e_tot) * KCAL_PER_HARTREE / kcal_per("V")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        options = {"solvent": "acetonitrile", "electrode": "Fc/Fc+", "reference": "ccsd(t)/cbs//xtb", "target": "0.1 V"}
        campaign = Campaign.run(POOL, property="oxidation-potential", dir=Path(folder, "c"), workers=1, **options)
        table, status = campaign.results().set_index("id"), campaign.status()
        print(table[["value", "solvent_term", "source", "note"]].round(3).to_string())
        print(f"{status['state']}, {status['core_seconds']:.0f} core-seconds", flush=True)
        with open_store(Folder(campaign.dir)) as store:
            states = {POOL[d.row]: d.detail.states for d in store.decisions() if d.level == "hf/dz"}
    for smiles in CHECKED:
        plain = solvation(states[smiles][1]) - solvation(states[smiles][0])
        print(f"{smiles}: {table['solvent_term'][smiles] - plain:+.4f} V from plain PySCF", flush=True)


if __name__ == "__main__":
    main()
