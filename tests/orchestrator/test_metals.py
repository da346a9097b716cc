from dataclasses import replace

import numpy as np
import pytest
from chemistry import atoms_of, evaluate, given, recording, run
from pyscf import gto, mp, scf

from ccladder.chem.levels import parse_level
from ccladder.chem.properties import PROPERTIES
from ccladder.orchestrator.recipes import Recipe
from ccladder.workers import dft
from ccladder.workers.basis import dunning, molecule, resolve
from ccladder.workers.functionals import solver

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


def test_a_solution_with_a_deep_hole_is_known_for_an_excited_one():
    mol = molecule(given("Zn 0 0 0").frames[0].geometry, 2, 1, resolve("6-31g", ["Zn"]))
    field = dft.converge(solver(mol, "pbe", grid=1), None)
    assert not dft._is_excited(field)
    field.mo_occ[[8, 14]] = 0, 2
    assert dft._is_excited(field)
