"""Recipes on real calculations, run in this process."""

from dataclasses import replace

import numpy as np
import pytest
from chemistry import atoms_of, evaluate, given, run
from pyscf import cc, gto, mp, scf

from ccladder.chem.errors import InputError
from ccladder.chem.units import KCAL_PER_HARTREE, kcal_per
from ccladder.db.connection import DatabaseError
from ccladder.orchestrator.recipes import Needs
from ccladder.workers.failures import BONDS_CHANGED


def eom_ip(geometry):
    """The lowest ionisation energy by a method that needs no choice of state."""
    mol = gto.M(atom=atoms_of(geometry), basis="cc-pvdz", verbose=0)
    solver = cc.CCSD(scf.RHF(mol).run()).set_frozen().run(conv_tol=1e-5)
    return solver.eomip_method().set(conv_tol=1e-5).kernel(nroots=3)[0].min() * KCAL_PER_HARTREE


@pytest.mark.parametrize("smiles", ["C", "CC", "NC=O", "N#N", "CF"])
def test_the_cation_is_in_its_ground_state(smiles):
    """A plain SCF fails on these, or finds a state that is 7 kcal/mol or more too high."""
    value = evaluate(smiles, "vertical-ip", "ccsd/cc-pvdz//xtb")
    assert value.kcal == pytest.approx(eom_ip(value.states[0].geometry), abs=5)


def test_the_lowest_scf_solution_of_the_ethane_cation_is_passed_over():
    turn = np.radians([0, 120, 240])
    ring = np.c_[1.0205 * np.cos(turn), 1.0205 * np.sin(turn), [1.164] * 3]
    positions = np.array([[0, 0, 0.765], [0, 0, -0.765], *ring, *-ring])
    positions += np.random.default_rng(1).normal(0, 1e-4, positions.shape)
    ethane = given(" ".join(f"{s} {x} {y} {z}" for s, (x, y, z) in zip("CCHHHHHH", positions, strict=True)))
    assert evaluate(ethane, "vertical-ip", "ccsd(t)/cc-pvdz").kcal == pytest.approx(289.3, abs=0.6)


def test_the_composite_is_what_pyscf_gives_piece_by_piece():
    atoms = "F 0 0 0\nH 0 0 0.92"
    fields = {z: scf.RHF(gto.M(atom=atoms, basis=f"cc-pv{z}z", verbose=0)).run() for z in "dtq"}
    second = {z: mp.MP2(field, frozen=1).run().e_corr for z, field in fields.items()}
    cluster = cc.CCSD(fields["d"], frozen=1).run()
    limit = fields["q"].e_tot + (4**3 * second["q"] - 3**3 * second["t"]) / (4**3 - 3**3)
    expected = limit + cluster.e_corr + cluster.ccsd_t() - second["d"]
    assert evaluate(given(atoms), "energy", "ccsd(t)/cbs").states[0].energy == pytest.approx(expected, abs=4e-4)


@pytest.mark.parametrize(
    ("smiles", "prop", "measured", "within"),
    [
        ("O", "adiabatic-ip", 12.62, 0.15),
        ("[OH-]", "vertical-ip", 1.83, 0.15),  # 3 eV too low without diffuse functions
        ("[CH3]", "adiabatic-ip", 9.84, 0.15),  # the singlet cation, not the triplet
        ("I", "vertical-ip", 10.6, 0.25),  # with an ECP; averaged over spin-orbit states
        ("[CH2]", "adiabatic-spin-splitting", -0.41, 0.08),
    ],
)
def test_the_default_reference_agrees_with_experiment(smiles, prop, measured, within):
    assert evaluate(smiles, prop, "ccsd(t)/cbs").kcal / kcal_per("eV") == pytest.approx(measured, abs=within)


def test_restricted_and_unrestricted_references_nearly_agree():
    restricted, free = (
        evaluate("CO", "vertical-ip", f"{method}/cc-pvdz//xtb").kcal for method in ("ccsd(t)", "uccsd(t)")
    )
    assert 0.001 < abs(restricted - free) < 0.3


def test_the_ethylene_cation_leaves_its_planar_saddle_point():
    neutral, cation = evaluate("C=C", "adiabatic-ip", "b3lyp/6-31g//b3lyp/6-31g").states
    thickness = [np.linalg.svd(s.geometry.positions - s.geometry.positions.mean(0))[1][2] for s in (neutral, cation)]
    assert thickness[0] < 0.03 < 0.2 < thickness[1]


def test_a_fault_of_the_database_does_not_fail_the_candidate():
    def away(task):
        raise DatabaseError("it is away")

    with pytest.raises(DatabaseError):
        evaluate("O", "energy", "hf/sto-3g", away)


def test_a_molecule_that_falls_apart_is_flagged():
    assert BONDS_CHANGED in evaluate("CCl", "adiabatic-spin-splitting", "xtb//xtb").notes


def test_a_stretched_bond_is_flagged_as_multireference():
    assert "multireference" in evaluate(given("H 0 0 0 H 0 0 2.2"), "energy", "ccsd/cc-pvdz").notes[0]
    assert evaluate(given("H 0 0 0 H 0 0 0.74"), "energy", "ccsd/cc-pvdz").notes == ()


def test_calculations_that_do_not_wait_for_each_other_are_asked_for_together():
    water = given("O 0 0 0.12 H 0 0.76 -0.47 H 0 -0.76 -0.47")
    first = evaluate(water, "vertical-ip", "ccsd(t)/cbs", lambda task: None)
    second = evaluate(water, "vertical-ip", "ccsd(t)/cbs", lambda task: run(task) if task.kind == "state" else None)
    assert isinstance(first, Needs)
    assert [len({task.key for task in needs.calculations}) for needs in (first, second)] == [2, 6]


@pytest.mark.parametrize(
    ("candidate", "level", "reason"),
    [
        ("I", "mp2/cc-pvdz", "no functions for I"),
        ("[Na+].[Cl-]", "mp2/cc-pvdz", "several molecules"),
        ("Cl[Fe]Cl", "mp2/cc-pvdz", "spin is unknown"),
        (replace(given("Fe 0 0 0"), multiplicity=None), "mp2/cc-pvdz", "spin is unknown"),
    ],
)
def test_a_hopeless_candidate_is_refused_before_anything_runs(candidate, level, reason):
    outcome = evaluate(candidate, "vertical-ip", level, lambda task: pytest.fail("a calculation was asked for"))
    assert isinstance(outcome, InputError)
    assert reason in str(outcome)


def test_a_calculation_keeps_the_key_under_which_the_first_release_stored_it():
    task = evaluate(given("H 0 0 0 H 0 0 0.74"), "energy", "mp2/cc-pvdz", lambda task: None).calculations[0]
    assert task.key == "853349f296a952188908e693428ae977"
    assert task.having(x2c=True).key != task.key
