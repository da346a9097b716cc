"""Our coupled cluster against PySCF's, which is the oracle."""

import numpy as np
import pytest
from pyscf import cc, scf

from ccladder.chem.geometry import Geometry
from ccladder.chem.units import KCAL_PER_HARTREE
from ccladder.workers.basis import molecule, resolve
from ccladder.workers.cc.energies import DOUBLE, SINGLE, coupled_cluster
from ccladder.workers.cc.mp2 import mp2
from ccladder.workers.cc.orbitals import ActiveSpace, frozen_count
from ccladder.workers.failures import ChemistryError
from ccladder.workers.fitting import Factors
from ccladder.workers.scf.hartree_fock import HartreeFock
from ccladder.workers.scf.unrestricted import solve as solve_uhf
from ccladder.workers.workspace import Checkpoint, Shelf, Workspace

WATER = Geometry.of(list("OHH"), [[0, 0, 0.12], [0, 0.76, -0.47], [0.02, -0.75, -0.48]])
METHYLENE = Geometry.of(list("CHH"), [[0, 0, 0.1], [0, 0.99, -0.32], [0, -0.98, -0.33]])
HYDROGEN = Geometry.of(list("HH"), [[0, 0, 0], [0, 0, 0.9]])
METHANOL = Geometry.of(
    list("COHHHH"),
    [[-0.05, 0.66, 0], [-0.05, -0.76, 0], [-1.09, 0.98, 0], [0.44, 1.08, 0.89], [0.44, 1.08, -0.89], [0.86, -1.06, 0]],
)


def atom(symbol):
    return Geometry.of([symbol], [[0, 0, 0]])


def solve(geometry, charge, multiplicity, name="cc-pvdz", exact=True, shelf=None):
    basis = resolve(name, geometry.symbols)
    mol = molecule(geometry, charge, multiplicity, basis)
    factors = Factors(mol, basis, shelf or Shelf(), generous=True, exact=exact)
    return HartreeFock(mol, factors).solve(mol, None, 1e-8), factors


def ours(determinant, factors, precision=DOUBLE, workspace=None):
    found = coupled_cluster(ActiveSpace.of(determinant), factors, workspace or Workspace(), True, precision)
    return {method: determinant.energy + found[method] for method in ("mp2", "ccsd", "ccsd(t)")}


def oracle(determinant):
    """PySCF's exact-integral energies, with the core frozen and the rest made semicanonical."""
    mol, frozen = determinant.mol, frozen_count(determinant.mol)
    field = scf.ROHF(mol).set(conv_tol=1e-12)
    alpha, beta = (determinant.orbitals[:, :count] for count in mol.nelec)
    field.kernel(np.array([alpha @ alpha.T, beta @ beta.T]))
    unrestricted = field.to_uhf()
    orbitals = [field.mo_coeff.copy(), field.mo_coeff.copy()]
    for spin, fock, count in zip(orbitals, unrestricted.get_fock(), mol.nelec, strict=True):
        for block in (spin[:, frozen:count], spin[:, count:]):
            block[:] = block @ np.linalg.eigh(block.T @ fock @ block)[1]
    unrestricted.mo_coeff = orbitals
    solver = cc.UCCSD(unrestricted, frozen=frozen).run(conv_tol=1e-10, conv_tol_normt=1e-7)
    return {"ccsd": solver.e_tot, "ccsd(t)": solver.e_tot + solver.ccsd_t()}


@pytest.mark.parametrize(
    ("geometry", "charge", "multiplicity"),
    [(WATER, 0, 1), (WATER, 1, 2), (METHYLENE, 0, 3), (atom("N"), 0, 4)],
    ids=["singlet", "doublet", "triplet", "quartet"],
)
def test_totals_equal_pyscf_in_double_precision(geometry, charge, multiplicity):
    determinant, factors = solve(geometry, charge, multiplicity)
    found, expected = ours(determinant, factors), oracle(determinant)
    assert found["ccsd"] == pytest.approx(expected["ccsd"], abs=1e-7)
    assert found["ccsd(t)"] == pytest.approx(expected["ccsd(t)"], abs=1e-7)
    assert determinant.energy + mp2(determinant.half, ActiveSpace.of(determinant)) == pytest.approx(
        found["mp2"], abs=1e-6
    )


@pytest.mark.parametrize(("geometry", "charge", "multiplicity"), [(WATER, 1, 2), (METHYLENE, 0, 3)])
def test_an_unrestricted_reference_equals_pyscf_too(geometry, charge, multiplicity):
    determinant, factors = solve(geometry, charge, multiplicity)
    field = solve_uhf(determinant.mol, determinant.occupied, factors).run(conv_tol=1e-13)
    solver = cc.UCCSD(field, frozen=1).run(conv_tol=1e-10, conv_tol_normt=1e-7)
    found = coupled_cluster(ActiveSpace.of_unrestricted(field), factors, Workspace(), True, DOUBLE)
    assert found["ccsd(t)"] == pytest.approx(solver.e_corr + solver.ccsd_t(), abs=1e-7)


def test_fitted_integrals_in_low_precision_keep_an_ionisation_energy():
    def ionisation(exact, precision):
        neutral, cation = (ours(*solve(METHANOL, q, q + 1, exact=exact), precision)["ccsd(t)"] for q in (0, 1))
        return (cation - neutral) * KCAL_PER_HARTREE

    assert 0 < abs(ionisation(False, SINGLE) - ionisation(True, DOUBLE)) < 0.05


@pytest.mark.parametrize(
    ("geometry", "charge", "multiplicity", "basis"),
    [(HYDROGEN, 1, 2, "cc-pvdz"), (atom("He"), 0, 1, "sto-3g"), (atom("C"), 4, 1, "6-31g"), (atom("C"), 3, 2, "6-31g")],
    ids=["one electron", "no virtuals", "core only", "one valence electron"],
)
def test_nothing_to_correlate_gives_the_hartree_fock_energy(geometry, charge, multiplicity, basis):
    determinant, factors = solve(geometry, charge, multiplicity, basis)
    assert ours(determinant, factors)["ccsd(t)"] == pytest.approx(scf.RHF(determinant.mol).kernel(), abs=1e-8)


def test_no_beta_electrons_gives_the_full_ci_energy():
    from pyscf import fci

    determinant, factors = solve(HYDROGEN, 0, 3)
    exact = fci.FCI(scf.RHF(determinant.mol).run()).kernel()[0]
    assert ours(determinant, factors)["ccsd(t)"] == pytest.approx(exact, abs=1e-8)


def test_arrays_on_disk_give_the_same_energy(tmp_path):
    shelf = Shelf(0, tmp_path)
    spilled = ours(*solve(WATER, 1, 2, shelf=shelf), workspace=Workspace(shelf))
    assert spilled == pytest.approx(ours(*solve(WATER, 1, 2)), abs=1e-9)


@pytest.mark.parametrize(("stage", "after"), [("amplitudes", 5), ("total", 7)], ids=["CCSD", "(T)"])
def test_an_interrupted_calculation_goes_on_from_its_checkpoint(tmp_path, monkeypatch, stage, after):
    steps, keep = [], Checkpoint.keep

    def counted(self, **arrays):
        keep(self, **arrays)
        steps.extend([stage] * (stage in arrays))
        if len(steps) == stop:
            raise KeyboardInterrupt

    def attempt(name, *earlier):
        steps.clear()
        checkpoint = Checkpoint.open(tmp_path / name, [tmp_path / other for other in earlier], interval=0)
        return ours(*solve(WATER, 1, 2), workspace=Workspace(checkpoint=checkpoint))

    monkeypatch.setattr(Checkpoint, "keep", counted)
    stop = None
    whole, steps_in_all = attempt("whole"), len(steps)
    stop = after
    with pytest.raises(KeyboardInterrupt):
        attempt("first")
    stop = None
    (tmp_path / "cut short").write_bytes((tmp_path / "first").read_bytes()[:500])
    assert attempt("second", "first", "cut short") == pytest.approx(whole, abs=1e-8)
    assert len(steps) < steps_in_all


def test_a_reference_that_another_determinant_outweighs_is_refused():
    ground, factors = solve(Geometry.of(list("HH"), [[0, 0, 0], [0, 0, 2.2]]), 0, 1, "sto-3g")
    antibonding = HartreeFock(ground.mol, factors).solve(ground.mol, ground.orbitals[:, 1:])
    with pytest.raises(ChemistryError, match="outweighs the reference"):
        ours(antibonding, factors)
