"""A catalyst's electronic descriptors (Sadiq et al., 2024), from a converged DFT calculation."""

from typing import Any

import numpy as np
from pyscf import lo

from ccladder.chem.geometry import Geometry
from ccladder.chem.surfaces import HALOGENS, accessible_area, first_metal
from ccladder.workers.calculations import Calculation, Result
from ccladder.workers.dft.functionals import dispersion
from ccladder.workers.dft.kohn_sham import natural_populations, solved_field
from ccladder.workers.workspace import Array, Workspace

_LEAST_ORDER = 0.1  # of a bond to hydrogen


def descriptors(task: Calculation, mol: Any, guides: list[Array], workspace: Workspace) -> Result:
    assert task.geometry is not None
    field = solved_field(task, mol, guides)
    energy = float(field.e_tot) + dispersion(task.geometry, task.method)[0]
    found = describe(field, task.geometry, mol.atom_charges() - natural_populations(field))
    return Result({task.method: energy}, diagnostics=found)


def bond_orders(field: Any) -> Array:
    """Mayer's, between atoms."""
    density, starts = field.make_rdm1(), field.mol.aoslice_by_atom()[:, 2]
    spins = (density if field.mol.spin else np.array([density, density]) / 2) @ field.get_ovlp()
    by_orbital = 2 * np.einsum("smn,snm->mn", spins, spins)
    orders = np.add.reduceat(np.add.reduceat(by_orbital, starts), starts, axis=1)
    np.fill_diagonal(orders, 0)
    return orders


def _frontier(field: Any) -> tuple[Array, Array]:
    """The energies of the HOMO and the LUMO, of either spin, and each atom's share of them."""
    energies, filled = np.ravel(field.mo_energy), np.ravel(field.mo_occ) > 0
    chosen = [np.where(filled, energies, -np.inf).argmax(), np.where(filled, np.inf, energies).argmin()]
    orbitals = (np.hstack(field.mo_coeff) if field.mol.spin else field.mo_coeff)[:, chosen]
    weights = (lo.orth_ao(field, "nao").T @ field.get_ovlp() @ orbitals) ** 2
    return energies[chosen], np.add.reduceat(weights, field.mol.aoslice_by_atom()[:, 2]).T


def describe(field: Any, geometry: Geometry, charges: Array) -> dict[str, float]:
    """In atomic units, but for an area in Å². One that needs an atom that is not there is left out."""
    symbols, orders = np.array(geometry.symbols), bond_orders(field)
    (homo, lumo), shares = _frontier(field)
    found = {"homo": homo, "lumo": lumo}
    if (metal := first_metal(geometry.symbols)) is not None:
        halides = charges[geometry.bonds()[metal] & np.isin(symbols, HALOGENS)]
        found["effective_charge"] = charges[metal] - (np.ptp(halides) if len(halides) else 0)
    if (most := charges.min()) < 0:
        found["RNCS"] = accessible_area(geometry, int(charges.argmin())) * most / charges[charges < 0].sum()
    if "N" in symbols and lumo > homo:
        # The paper's sum of coefficients changes with the orbitals' signs and the molecule's orientation.
        found["reactivity_index_N"] = np.sqrt(shares.prod(axis=0))[symbols == "N"].mean() / (lumo - homo)
    if "Cl" in symbols:
        found["min_valency_Cl"] = orders[symbols == "Cl"].sum(axis=1).min()
    if (bonds := orders[(symbols == "H")[:, None] & (orders > _LEAST_ORDER)]).size:
        found["min_bond_order_H"] = bonds.min()
    return {name: float(value) for name, value in found.items()}
