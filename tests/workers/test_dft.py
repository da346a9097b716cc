import numpy as np
import pytest
from pyscf.dft import numint

from ccladder.chem.geometry import Geometry
from ccladder.workers.basis import molecule, resolve
from ccladder.workers.functionals import solver
from ccladder.workers.quadrature import Quadrature, nuclear_gradient

WATER = Geometry.of(list("OHH"), [[0, 0, 0.12], [0.1, 0.79, -0.47], [0.02, -0.75, -0.48]])


@pytest.mark.parametrize(("functional", "charge"), [("b3lyp", 0), ("b3lyp", 1), ("pbe", 1), ("wb97x", 0)])
def test_our_quadrature_gives_pyscfs_energy_and_gradient(functional, charge):
    mol = molecule(WATER, charge, 1 + charge, resolve("def2-svp", WATER.symbols))
    ours, theirs = (solver(mol, functional, grid=1).set(conv_tol=1e-11) for _ in range(2))
    theirs._numint = numint.NumInt()
    assert isinstance(ours._numint, Quadrature)
    assert ours.kernel() == pytest.approx(theirs.kernel(), abs=1e-8)
    np.testing.assert_allclose(nuclear_gradient(ours), theirs.nuc_grad_method().kernel(), atol=1e-6)
