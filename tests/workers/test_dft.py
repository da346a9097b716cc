import numpy as np
import pytest
from pyscf import dft

from ccladder.chem.geometry import Geometry
from ccladder.workers.basis import molecule, resolve
from ccladder.workers.dft.functionals import nuclear_gradient, solver
from ccladder.workers.dft.quadrature import Quadrature

WATER = Geometry.of(list("OHH"), [[0, 0, 0.12], [0.1, 0.79, -0.47], [0.02, -0.75, -0.48]])
HYDROGEN = Geometry.of(list("HH"), [[0, 0, 0], [0.1, 0.3, 0.9]])
IODIDE = Geometry.of(list("IH"), [[0, 0, 0], [0.1, 0.3, 1.5]])  # has a core potential


def ours_and_pyscfs(geometry, functional, charge):
    mol = molecule(geometry, charge, 1 + charge, resolve("def2-svp", geometry.symbols))
    ours = solver(mol, functional, grid=1).run(conv_tol=1e-11)
    theirs = dft.KS(mol, xc=ours.xc).density_fit("def2-universal-jkfit")
    theirs.grids.level = 1
    assert isinstance(ours._numint, Quadrature)
    assert ours.converged
    return ours, theirs.run(ours.make_rdm1(), conv_tol=1e-11)


@pytest.mark.parametrize(
    ("geometry", "functional", "charge"),
    [
        (WATER, "b3lyp", 0),
        (WATER, "b3lyp", 1),
        (WATER, "pbe", 1),
        (WATER, "wb97x", 0),
        (HYDROGEN, "b3lyp", 1),
        (IODIDE, "pbe0", 0),
    ],
)
def test_our_integrals_give_pyscfs_energy_and_gradient(geometry, functional, charge):
    ours, theirs = ours_and_pyscfs(geometry, functional, charge)
    assert ours.e_tot == pytest.approx(theirs.e_tot, abs=2e-6)
    np.testing.assert_allclose(nuclear_gradient(ours), theirs.nuc_grad_method().kernel(), atol=5e-6)


@pytest.mark.parametrize("charge", [0, 1])
def test_our_integrals_give_pyscfs_orbital_hessian(charge):
    fields = ours_and_pyscfs(WATER, "b3lyp", charge)
    (_, ours, diagonal), (_, theirs, _) = (f.newton().gen_g_hop(fields[0].mo_coeff, fields[0].mo_occ) for f in fields)
    turn = np.random.default_rng(0).normal(size=len(diagonal))
    np.testing.assert_allclose(ours(turn), theirs(turn), atol=1e-4)
