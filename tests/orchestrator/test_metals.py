from dataclasses import replace

import numpy as np
import pytest
from chemistry import atoms_of, evaluate, given, recording, run
from pyscf import gto, mp, scf

from ccladder.chem.levels import parse_level
from ccladder.chem.properties import PROPERTIES
from ccladder.orchestrator.recipes import Recipe
from ccladder.workers.basis import dunning, molecule, resolve
from ccladder.workers.cc.orbitals import ActiveSpace
from ccladder.workers.dft.functionals import solver
from ccladder.workers.failures import ChemistryError
from ccladder.workers.fitting import Factors
from ccladder.workers.scf import convergence
from ccladder.workers.scf.hartree_fock import HartreeFock
from ccladder.workers.scf.states import by_dft, search
from ccladder.workers.workspace import Checkpoint, Shelf

FLUORIDE = replace(given("Mn 0 0 0 F 0 0 1.95 He 0 2.1 0 He 2.1 0 0", 1, 6), unrefined=True, oxidation_state=2)


def test_the_metal_and_helium_stay_put_while_the_ligand_relaxes():
    (task,) = evaluate(FLUORIDE, "energy", "hf/6-31g", lambda task: None).calculations
    assert dict(task.basis) == {"Mn": "lanl2dz", "F": "6-31g*", "He": "6-31g*"}
    found = run(replace(task, method="gfn2-xtb", basis=())).geometry
    moved = np.linalg.norm(found.positions - FLUORIDE.frames[0].geometry.positions, axis=1)
    assert moved[[0, 2, 3]].max() == 0
    assert moved[1] > 0.1


def test_every_level_of_a_metal_starts_from_one_b3lyp_state():
    ion, tasks = given("Mn 0 0 0 He 0 0 2.1", 2, 6), []
    for level in ("pbe/6-31g", "mp2/6-31g"):
        evaluate(ion, "energy", level, recording(tasks))
    (source,) = {task.key for task in tasks if task.method == "b3lyp"}
    assert {task.guided_by for task in tasks if task.method != "b3lyp"} == {source}


def test_a_dk_basis_brings_scalar_relativity():
    ion = given("Zn 0 0 0", 2, 1)
    field = scf.RHF(gto.M(atom=atoms_of(ion.frames[0].geometry), basis="cc-pvdz-dk", charge=2, verbose=0))
    expected = mp.MP2(field.sfx2c1e().run()).set_frozen().run().e_tot
    assert evaluate(ion, "energy", "mp2/cc-pvdz-dk").states[0].energy == pytest.approx(expected, abs=2e-4)


def test_the_papers_basis_reaches_heavy_elements():
    assert dict(resolve("tz-dz", ["Ru", "I", "S"])) == {"Ru": "cc-pvtz-pp", "I": "cc-pvdz-pp", "S": "cc-pvtz"}


def test_a_heavy_element_keeps_the_whole_molecule_on_core_potentials():
    name = dunning("t", False, relativistic=True)
    assert dict(resolve(name, ["Fe", "Cl"])) == {"Fe": "cc-pwcvtz-dk", "Cl": "cc-pvtz-dk"}
    assert dict(resolve(name, ["Fe", "I"])) == {"Fe": "cc-pvtz", "I": "cc-pvtz-pp"}


def test_a_metals_rungs_share_the_references_geometry():
    rung = Recipe(PROPERTIES["energy"], parse_level("pbe/6-31g"), rough=True)
    organic = replace(given("H 0 0 0 F 0 0 1"), unrefined=True)
    assert [rung.geometry_name(candidate) for candidate in (FLUORIDE, organic)] == ["b3lyp/lacvp*", "gfn2-xtb"]


def test_the_search_finds_a_lower_d_shell_than_the_saddle_point_that_it_is_given():
    mol = molecule(given("Mn 0 0 0").frames[0].geometry, 3, 1, resolve("6-31g", ["Mn"]))
    field = scf.RHF(mol.copy().set(symmetry="D2h").build())
    lowest = field.set(irrep_nelec={"Ag": 8, "B1g": 2}).kernel()  # z² and xy
    saddle = field.reset().set(irrep_nelec={"Ag": 6, "B2g": 2, "B3g": 2}).run()
    assert saddle.e_tot > lowest + 0.03
    solver = HartreeFock(mol, Factors(mol, resolve("6-31g", ["Mn"]), Shelf()))
    guide = saddle.mo_coeff[:, saddle.mo_occ > 0]
    (stuck,), (found,) = (search(mol, solver, Checkpoint(), [guide], stir)[0] for stir in (False, True))
    assert (stuck["hf"], found["hf"]) == pytest.approx((saddle.e_tot, lowest), abs=1e-4)


@pytest.mark.parametrize("multiplicity", [1, 3])
def test_a_metals_dft_state_is_a_stable_solution_of_pyscfs(multiplicity):
    mol = molecule(given("Mn 0 0 0 He 0 0 1.9").frames[0].geometry, 3, multiplicity, resolve("6-31g", ["Mn", "He"]))
    found = convergence.ground_state(solver(mol, "b3lyp", grid=1))
    gradient, curvature, _ = found.newton().gen_g_hop(found.mo_coeff, found.mo_occ)
    assert found.energy_tot() == pytest.approx(found.e_tot, abs=1e-8)
    assert np.linalg.norm(gradient) < 1e-3
    assert np.linalg.eigvalsh([curvature(unit) for unit in np.eye(len(gradient))])[0] > -2e-3


def test_an_excited_determinant_gets_no_correlation_energy():
    mol = molecule(given("Zn 0 0 0").frames[0].geometry, 2, 1, resolve("6-31g", ["Zn"]))
    solver = HartreeFock(mol, Factors(mol, resolve("6-31g", ["Zn"]), Shelf()))
    ground = solver.solve(mol, None)
    excited = solver.solve(mol, ground.orbitals[:, [*range(13), 14]])
    with pytest.raises(ChemistryError, match="excited state"):
        ActiveSpace.of(excited)


def test_a_stored_campaign_keeps_the_search_that_it_began_with():
    ion, recipe = given("Mn 0 0 0 He 0 0 2.1", 2, 6), Recipe(PROPERTIES["energy"], parse_level("mp2/6-31g"))
    old, new = [], []
    replace(recipe, revision=2).evaluate(ion, recording(old)), recipe.evaluate(ion, recording(new))
    assert [(task.kind, task.options) for task in old] == [("state", ())] * 2
    assert [task.options for task in new] == [(("stirred", "True"),)] * 2


def test_spin_outside_the_d_shell_leaves_no_saddle_point_either():
    geometry = given("Zn 0 0 0 H 0 0 1.7 H 0 0 -1.7").frames[0].geometry
    found = by_dft(molecule(geometry, 0, 3, resolve("lacvp*", geometry.symbols)), "b3lyp")
    lower = found.newton().run(found.stability()[0], found.mo_occ)
    assert lower.e_tot == pytest.approx(found.e_tot, abs=2e-4)
