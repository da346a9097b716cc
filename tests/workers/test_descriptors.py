from dataclasses import replace

import numpy as np
import pytest
from chemistry import run
from pyscf import gto, scf
from scipy.spatial.transform import Rotation

from ccladder.chem.candidates import Candidate
from ccladder.chem.geometry import Geometry
from ccladder.chem.levels import parse_level
from ccladder.chem.readers.inputs import read_candidates
from ccladder.orchestrator.recipes.catalysts import CatalystRecipe, spin_states
from ccladder.workers.calculations import Result
from ccladder.workers.dft.descriptors import bond_orders, describe
from ccladder.workers.dft.kohn_sham import natural_populations


def solved(geometry, spin=0):
    mol = gto.M(atom=list(zip(geometry.symbols, geometry.coordinates, strict=True)), basis="sto-3g", spin=spin)
    return scf.HF(mol).run(verbose=0, conv_tol=1e-11)


@pytest.mark.parametrize(("symbol", "length", "spin", "order"), [("N", 1.1, 0, 3), ("O", 1.21, 2, 2)])
def test_mayer_orders_of_diatomics(symbol, length, spin, order):
    field = solved(Geometry.of([symbol] * 2, [[0, 0, 0], [0, 0, length]]), spin)
    assert bond_orders(field)[0, 1] == pytest.approx(order, abs=0.02)


def test_descriptors_do_not_depend_on_orientation_or_the_orbitals_signs():
    def described(positions, sign):
        field = solved(geometry := Geometry.of(["N", "Cl", "H", "H"], positions))
        field.mo_coeff[:, ::2] *= sign
        return describe(field, geometry, field.mol.atom_charges() - natural_populations(field))

    chloramine = np.array([[0, 0, 0], [1.75, 0, 0], [-0.25, 0.8, 0.58], [-0.25, -0.8, 0.58]])
    found = described(chloramine, 1)
    assert found == pytest.approx(described(Rotation.random(random_state=0).apply(chloramine), -1), rel=5e-3)
    assert (found["min_valency_Cl"], found["min_bond_order_H"]) == pytest.approx((1, 1), abs=0.1)
    assert 0 < found["reactivity_index_N"] < 1 / (found["lumo"] - found["homo"])
    assert found["RNCS"] > 0


@pytest.mark.parametrize(
    ("smiles", "stated", "expected"),
    [
        ("Cl[Fe]Cl", {}, [5, 3, 1]),
        ("Cl[Co]Cl", {}, [4, 2]),
        ("Cl[Fe](Cl)Cl", {}, [6, 4, 2]),
        ("Cl[Zn]Cl", {}, [1]),
        ("Cl[Fe]Cl", {"low_spin": 3, "high_spin": 5}, [5, 3]),
    ],
)
def test_every_spin_state_of_the_d_electrons_is_tried(smiles, stated, expected):
    symbols = (smiles[3:5], *["Cl"] * smiles.count("Cl"))
    states = spin_states(Candidate("x", smiles=smiles, charge=0, symbols=symbols, **stated))
    assert [state.multiplicity for state in states] == expected


@pytest.mark.parametrize(("stated", "expected", "gap"), [(None, 3, 0.01), (5, 5, -0.01)])
def test_the_lowest_spin_state_is_described_unless_one_is_stated(stated, expected, gap):
    def lookup(task):
        """The triplet is lowest, and the singlet of the complex fails."""
        if task.kind != "descriptors":
            return run(task)
        if "Fe" in task.geometry.symbols and task.multiplicity == 1:
            return "no convergence"
        orbitals = {"homo": -0.1 * task.multiplicity, "lumo": 0.05}
        return Result({"pbe": 0.01 * (task.multiplicity == 5)}, diagnostics=orbitals)

    candidate = replace(read_candidates("Cl[Fe]Cl")[0], multiplicity=stated)
    value = CatalystRecipe.of(parse_level("pbe/3-21g"), electronic=True).evaluate(candidate, lookup)
    found = value.states[0].diagnostics
    assert (found["multiplicity"], found["spin_gap"]) == pytest.approx((expected, 627.509 * gap), rel=1e-5)
    gaps = [0.05 + 0.1, 0.05 + 0.1 * expected]
    assert [found["ethylene_gap_1"], found["ethylene_gap_2"]] == pytest.approx(27.2114 * np.array(gaps), rel=1e-5)
    assert 250 < found["highest_frequency"] < 600
    assert any("a spin state failed" in note for note in value.notes)


def test_the_effective_charge_is_the_metals_less_the_difference_of_its_halides():
    field = solved(geometry := Geometry.of(["Zn", "F", "Cl"], [[0, 0, 0], [0, 0, 1.75], [0, 0, -2.08]]))
    assert describe(field, geometry, np.array([1.3, -0.8, -0.5]))["effective_charge"] == pytest.approx(1.0)


def test_the_recipe_on_real_dft_gives_ethylene_its_own_gap_twice():
    value = CatalystRecipe.of(parse_level("pbe/sto-3g"), electronic=True).evaluate(read_candidates("C=C")[0], run)
    found = value.states[0].diagnostics
    assert [found["ethylene_gap_1"], found["ethylene_gap_2"]] == pytest.approx([found["lumo"] - found["homo"]] * 2)
    assert 5 < found["ethylene_gap_1"] < 8
    assert 3000 < found["highest_frequency"] < 3300
    assert "spin_gap" not in found
