"""Functionals by name, and the PySCF solver for each: restricted for closed shells, unrestricted for open ones."""

import re
import warnings
from functools import cache
from typing import Any

import numpy as np
from dftd3.interface import DispersionModel, RationalDampingParam
from pyscf import dft, lib, scf

from ccladder.chem.errors import InputError
from ccladder.chem.geometry import BOHR, Geometry
from ccladder.workers.dft.fitted_field import FittedField
from ccladder.workers.dft.quadrature import Quadrature, by_atom
from ccladder.workers.workspace import Array

FITTING = "def2-universal-jkfit"
#: "b3lyp" changed meaning in PySCF 2.3, so the Gaussian form is named outright.
_FUNCTIONALS = {"b3lyp": "b3lypg", "m06-2x": "m062x"}


def _parts(name: str) -> tuple[str, bool]:
    """The functional's name in PySCF, and whether D3(BJ) is added to it."""
    bare = re.sub(r"-?d3\(?bj\)?$", "", name)
    return _FUNCTIONALS.get(bare, bare), bare != name


def _damping(name: str) -> Any:
    return RationalDampingParam(method=re.sub(r"^b3lyp.$", "b3lyp", _parts(name)[0]))


def check_functional(name: str) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            functional, _, other = scf.dispersion.parse_dft(_parts(name)[0])
            dft.libxc.parse_xc(functional)
    except (KeyError, ValueError, IndexError):
        raise InputError(f"{name!r} is neither a method of ccladder nor a functional that PySCF knows") from None
    except NotImplementedError:
        other = True
    if other:
        raise InputError(f"{name!r} needs a dispersion correction other than -d3(bj), the only one supported")
    try:
        _parts(name)[1] and _damping(name)
    except RuntimeError:
        raise InputError(f"D3(BJ) has no parameters for {_parts(name)[0]}") from None


@cache
def traits(method: str) -> tuple[bool, bool]:
    """Whether it has exact exchange, and whether `Quadrature` can integrate it."""
    code = scf.dispersion.parse_dft(_parts(method)[0])[0]
    return bool(dft.libxc.is_hybrid_xc(code)), dft.libxc.xc_type(code) == "GGA" and not dft.libxc.is_nlc(code)


def dispersion(geometry: Geometry, method: str) -> tuple[float, Array]:
    """The energy and gradient of D3(BJ) (Grimme, Ehrlich and Goerigk, 2011), if the method has it."""
    if not _parts(method)[1]:
        return 0.0, np.zeros((len(geometry.symbols), 3))
    found = DispersionModel(geometry.numbers, geometry.positions / BOHR).get_dispersion(_damping(method), grad=True)
    return float(found["energy"]), found["gradient"]


def solver(mol: Any, method: str, grid: int = 3, fitted: bool = True) -> Any:
    field = (dft.UKS if mol.spin else dft.RKS)(mol, xc=_parts(method)[0])
    field = field.sfx2c1e() if mol.relativistic else field
    field = field.density_fit(with_df=FittedField(mol, FITTING)) if fitted else field
    field.grids.level, field.conv_tol, field.conv_check, field.chkfile = grid, 1e-7, False, None
    if fitted:
        field.with_df.build()
    if traits(method)[1]:
        field._numint = Quadrature(field.grids, 1e6 * (mol.max_memory - lib.current_memory()[0]))
    return field


def nuclear_gradient(field: Any) -> Array:
    """Of a converged solver. PySCF's own serves for what is not a fitted GGA or global hybrid."""
    theirs, mol = field.nuc_grad_method(), field.mol
    omega, _, exact_share = field._numint.rsh_and_hybrid_coeff(field.xc)
    if omega or not isinstance(field._numint, Quadrature) or not hasattr(field, "with_df"):
        return theirs.kernel()
    densities = np.reshape(np.asarray(field.make_rdm1()), (-1, mol.nao, mol.nao))
    weighted = np.reshape(theirs.make_rdm1e(), densities.shape).sum(0)
    overlap = by_atom(mol, np.vecdot(theirs.get_ovlp(), weighted))
    core, total = theirs.hcore_generator(), densities.sum(0)
    gradient = theirs.grad_nuc() - 2 * overlap + [np.tensordot(core(atom), total) for atom in range(mol.natm)]
    try:
        gradient += field.with_df.nuclear_gradient(densities, exact_share)
    except np.linalg.LinAlgError:  # the fitting set is linearly dependent, so PySCF has factorised it another way
        return theirs.kernel()
    return gradient + field._numint.nuclear_gradient(field.xc, densities)
