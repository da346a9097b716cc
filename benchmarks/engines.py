"""One frozen-core CCSD(T) by one program, in a process of its own. `peers.py` and `flagship.py` call it.

Reads a job as JSON on standard input, and prints the energy and the seconds after the SCF. Psi4's Python runs this
file too, so only the engine that is chosen imports anything.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

Job = dict[str, Any]


def timed(work: Callable[[], float]) -> dict[str, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    energy = work()
    return {"energy": float(energy), "wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}


def ours(job: Job) -> dict[str, float]:
    from ccladder.workers.runtime import load_libraries

    load_libraries()
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from ccladder.chem.geometry import Geometry
    from ccladder.workers.basis import molecule, resolve
    from ccladder.workers.cc import algebra
    from ccladder.workers.cc.energies import coupled_cluster
    from ccladder.workers.cc.orbitals import ActiveSpace
    from ccladder.workers.fitting import Factors
    from ccladder.workers.scf.hartree_fock import HartreeFock
    from ccladder.workers.workspace import Workspace

    geometry, room = Geometry.of(job["symbols"], job["positions"]), Workspace()
    basis = resolve("cc-pvdz", geometry.symbols)
    mol = molecule(geometry, job["charge"], job["multiplicity"], basis)
    field = _pyscf_field(job, "cc-pvdz")
    guide = field.mo_coeff[:, (-field.mo_occ).argsort(kind="stable")[: mol.nelec[0]]]
    determinant = HartreeFock(mol, Factors(mol, basis, room.shelf, generous=True)).solve(mol, guide)

    def correlate(solve: Any = coupled_cluster) -> float:
        """The peers make their integrals after the SCF, so ours are made again."""
        factors = Factors(mol, basis, room.shelf, generous=True)
        return determinant.energy + solve(ActiveSpace.of(determinant), factors, Workspace(), True)["ccsd(t)"]

    found = timed(correlate) | {"functions": mol.nao, "frozen": mol.nelec[0] - ActiveSpace.of(determinant).holes}
    if job.get("count_flops"):
        square = torch.rand(2000, 2000)
        found["peak"] = max(16e9 / timed(lambda: algebra.inner(square, square)[0, 0])["wall"] for _ in range(5))
        algebra._ONEDNN = False  # the counter does not know oneDNN's product
        with FlopCounterMode(display=False) as counter:
            correlate(coupled_cluster.__wrapped__)  # nor does it see into inference mode
        found["flops"] = counter.get_total_flops()
    return found


def _pyscf_field(job: Job, basis: str, guess: Any = None, fitted: bool = False) -> Any:
    from pyscf import gto, scf

    atoms = list(zip(job["symbols"], job["positions"], strict=True))
    mol = gto.M(atom=atoms, basis=basis, charge=job["charge"], spin=job["multiplicity"] - 1, max_memory=8000, verbose=0)
    field = scf.RHF(mol).density_fit() if fitted else scf.RHF(mol)
    field.init_guess = "atom"  # the default does not converge for MnF2
    return field.run(guess and scf.addons.project_dm_nr2nr(guess.mol, guess.make_rdm1(), mol))


def _semicanonical(field: Any) -> tuple[Any, int]:
    import numpy as np
    from pyscf.data.elements import chemcore

    frozen = chemcore(field.mol)
    if not field.mol.spin:
        return field, frozen
    field = field.to_uhf()
    orbitals, focks = [spin.copy() for spin in field.mo_coeff], field.get_fock()
    for spin, fock, count in zip(orbitals, focks, field.mol.nelec, strict=True):
        for block in (spin[:, frozen:count], spin[:, count:]):
            block[:] = block @ np.linalg.eigh(block.T @ fock @ block)[1]
    field.mo_coeff = orbitals
    field.mo_energy = [np.einsum("mp,mp->p", spin, fock @ spin) for spin, fock in zip(orbitals, focks, strict=True)]
    return field, frozen


def _pyscf_cluster(field: Any) -> float:
    """Converged no more tightly than ours."""
    from pyscf import cc

    solver = cc.CCSD(*_semicanonical(field)).run(conv_tol=3e-6, conv_tol_normt=1e-3)
    return solver.e_tot + solver.ccsd_t()


def wheel(job: Job) -> dict[str, float]:
    field = _pyscf_field(job, "cc-pvdz")
    return timed(lambda: _pyscf_cluster(field))


def pyscf_mkl(job: Job) -> dict[str, float]:
    from ccladder.workers.runtime import load_libraries

    load_libraries()
    return wheel(job)


def wheel_composite(job: Job) -> dict[str, float]:
    """The steps of ccsd(t)/cbs, SCFs included, with density fitting in the large bases and no search for the state."""
    from pyscf import mp

    def steps() -> float:
        small = _pyscf_field(job, "cc-pvdz")
        for basis in ("cc-pvtz", "cc-pvqz"):
            mp.MP2(*_semicanonical(_pyscf_field(job, basis, small, fitted=True))).kernel(with_t2=False)
        return _pyscf_cluster(small)

    return timed(steps)


def psi4(job: Job) -> dict[str, float]:
    import psi4

    psi4.core.be_quiet()
    psi4.set_memory("8 GB", quiet=True)
    psi4.set_num_threads(job["threads"], quiet=True)
    atoms = "".join(f"{s} {x} {y} {z}\n" for s, (x, y, z) in zip(job["symbols"], job["positions"], strict=True))
    psi4.geometry(f"{job['charge']} {job['multiplicity']}\n{atoms}")
    is_open = job["multiplicity"] > 1
    psi4.set_options({"basis": "cc-pvdz", "scf_type": "pk", "reference": "rohf" if is_open else "rhf"})
    psi4.set_options({"num_frozen_docc": job["frozen"], "qc_module": job["module"]})
    for module in ("ccenergy", "fnocc"):
        psi4.set_options({f"{module}__e_convergence": 3e-6, f"{module}__r_convergence": 1e-3})
    reference = psi4.energy("scf", return_wfn=True)[1]
    return timed(lambda: psi4.energy("ccsd(t)", ref_wfn=reference))


if __name__ == "__main__":
    engines = {engine.__name__: engine for engine in (ours, wheel, pyscf_mkl, wheel_composite, psi4)}
    print(json.dumps(engines[sys.argv[1]](json.load(sys.stdin))))
