"""Test values are MultirefPredict's, or were computed with PySCF."""

import json
import subprocess
import sys

import numpy as np
import pytest
from chemistry import atoms_of, evaluate, given, run
from hypothesis import given as forall
from hypothesis import strategies as st
from pyscf import cc, gto, mp, scf

from ccladder.chem.dissociation import pieces
from ccladder.chem.elements import SYMBOLS, hund_multiplicity
from ccladder.chem.errors import InputError
from ccladder.chem.levels import Level
from ccladder.chem.multireference import verdict
from ccladder.chem.properties import Property, State, own_states, spin_problem
from ccladder.orchestrator import Campaign, diagnose
from ccladder.orchestrator.tools.diagnosis import Diagnosis
from ccladder.workers.casscf import active_range

WATER = "O 0 0 -0.068516246 H 0 0.790689889 0.543701278 H 0 -0.790689889 0.543701278"


def diagnostics(candidate, basis, *depths, active=(), all_electron=True):
    prop, level = Property("diagnostics", "Eh", own_states), Level("ccsd(t)", basis)
    value = Diagnosis(prop, level, depths=depths, active=active, all_electron=all_electron).evaluate(candidate, run)
    assert not [note for note in value.notes if "missing" in note]
    return value.states[0].diagnostics


def test_water_has_the_published_amplitude_diagnostics():
    found = diagnostics(given(WATER), "cc-pvdz", "ccsd(t)")
    expected = {"t1": 0.0059035, "d1": 0.0129656, "d2": 0.1288543, "largest_t1": 0.00933}
    expected |= {"n_homo_mp2": 1.96625, "n_lumo_mp2": 0.02529}
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=2e-5)
    assert found["pct_ecorr"] == pytest.approx(98.512, abs=0.002)
    frozen = diagnostics(given(WATER), "cc-pvdz", "ccsd(t)", all_electron=False)
    assert frozen["t1"] == pytest.approx(0.006621, abs=1e-5)


def test_water_has_the_published_atomisation_diagnostics():
    found = diagnostics(given(WATER), "6-31g", "dft", "ccsd(t)")
    assert [found[name] for name in ("b1", "a25_pbe", "pct_tae")] == pytest.approx([3.975, 0.1627, 0.282], abs=0.002)


def test_stretched_hydrogen_has_the_expected_occupation_diagnostics():
    found = diagnostics(given("H 0 0 0 H 0 0 2.0"), "cc-pvdz", "dft", "casscf", active=(2,))
    expected = {"i_nd_pbe": 0.0980, "r_nd_pbe": 0.443, "i_nd_b3lyp": 0.1563, "r_nd_b3lyp": 0.559}
    expected |= {"c0_squared": 0.7744, "n_lumo_cas": 0.4512}
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert verdict(found, False, 1).startswith(("Multireference", "Borderline"))


def test_an_open_shell_has_all_but_d2_and_agrees_with_pyscf():
    radical = given("O 0 0 0 H 0 0 0.97", multiplicity=2)
    found = diagnostics(radical, "6-31g", "dft", "ccsd(t)", "casscf", active=(4, 6))
    assert "d2" not in found
    assert {"b1", "a25_pbe", "i_nd_pbe", "n_lumo_mp2", "d1", "pct_tae", "c0_squared", "n_homo_cas"} < found.keys()
    field = scf.ROHF(gto.M(atom=atoms_of(radical.frames[0].geometry), basis="6-31g", spin=1, verbose=0)).run()
    alpha, beta = cc.UCCSD(field).run().t1
    blocks = [(alpha[:4] + beta[:, 1:]) / 2, beta[:, :1] / 2**0.5, alpha[4:] / 2**0.5]
    assert found["t1"] == pytest.approx((sum((b**2).sum() for b in blocks) / 9) ** 0.5, abs=3e-5)
    assert found["d1"] == pytest.approx(max(np.linalg.norm(b, 2) for b in blocks), abs=1e-4)
    unrestricted = np.linalg.eigvalsh(sum(mp.UMP2(field.to_uhf()).run().make_rdm1()))[::-1]
    assert found["n_lumo_mp2"] == pytest.approx(unrestricted[5], abs=2e-3)  # its orbitals are not semicanonical


def test_unequal_multireference_character_is_a_column_and_a_warning():
    even = evaluate("O", "vertical-ip", "ccsd(t)/6-31g//xtb")
    uneven = evaluate(given("Be 0 0 0 O 0 0 1.33"), "vertical-spin-splitting", "ccsd(t)/6-31g")
    assert even.extras["mr_imbalance"] < 2 < uneven.extras["mr_imbalance"]
    assert [any("differ in multireference" in note for note in v.notes) for v in (even, uneven)] == [False, True]


def test_a_diagnosed_rung_gives_sums_and_differences():
    value = evaluate("O", "vertical-ip", "b3lyp+diagnostics/6-31g//xtb")
    first, last = (state.diagnostics["b1"] for state in value.states)
    assert len(value.extras) == 12
    assert (value.extras["b1_sum"], value.extras["b1_difference"]) == pytest.approx((first + last, last - first))


@pytest.mark.parametrize(
    ("atoms", "charge", "oxidation_state", "expected"),
    [
        ("Fe 0 0 0 C 0 0 1.9 O 0 0 3.03 He 0 2 0", 2, 2, {"Fe": (2, 5), "C": (0, 3), "O": (0, 3), "He": (0, 1)}),
        ("Co 0 0 0 N 0 0 1.8 H 0.8 0 2.4 H -0.8 0 2.4", 2, None, {"Co": (3, 5), "N": (-1, 3), "H": (0, 2)}),
        ("Mn 0 0 0 O 0 0 1.6", 1, None, {"Mn": (3, 5), "O": (-2, 1)}),
        ("O 0 0 0 H 0 0 0.97", -1, None, {"O": (-1, 2), "H": (0, 2)}),
    ],
)
def test_a_metal_leaves_as_its_ion_and_a_ligand_keeps_its_charge(atoms, charge, oxidation_state, expected):
    found = pieces(given(atoms).frames[0].geometry, charge, oxidation_state)
    assert dict(found.keys()) == {symbol: State(*state) for symbol, state in expected.items()}


@forall(st.sampled_from(SYMBOLS[2:86]), st.integers(-1, 3))
def test_hunds_rule_gives_a_possible_spin(symbol, charge):
    assert spin_problem([symbol], State(charge, hund_multiplicity(symbol, charge))) is None


@forall(st.integers(1, 8), st.integers(0, 5), st.integers(2, 14), st.integers(0, 99))
def test_an_active_space_holds_every_unpaired_electron_and_is_no_larger_than_asked(paired, unpaired, size, seed):
    shares = np.sort(np.random.default_rng(seed).uniform(0, 0.1, (2, 20)))
    occupations = np.concatenate([2 - shares[0, :paired], np.ones(unpaired), shares[1, ::-1]])
    active = active_range(occupations, paired + unpaired, paired, size)
    assert active.start <= paired <= paired + unpaired <= active.stop
    assert len(active) <= max(size, unpaired) or paired in (active.start, active.stop - unpaired)


def test_metals_have_cutoffs_of_their_own():
    found = {"t1": 0.04, "d1": 0.1}
    assert [verdict(found, metal, 1).split(":")[0] for metal in (False, True)] == ["Multireference", "Single-reference"]


def test_the_command_prints_a_list_with_a_reason_for_each_failure(tmp_path):
    (tmp_path / "in.smi").write_text("O water\nC(C broken\n")
    arguments = ["diagnose", tmp_path / "in.smi", "--basis", "6-31g//xtb", "--json", "--workers", "1"]
    done = subprocess.run([sys.executable, "-m", "ccladder.orchestrator", *arguments], capture_output=True, check=True)
    water, broken = json.loads(done.stdout)
    assert all(water["diagnostics"][name] > 0 for name in ("t1", "d1", "d2", "b1", "a25_pbe", "pct_tae", "pct_ecorr"))
    assert water["verdict"].startswith("Single-reference")
    assert broken["diagnostics"]["t1"] is None
    assert "SMILES" in broken["note"]


@pytest.mark.parametrize("options", [{"up_to": "fci"}, {"active": "10,40"}, {"basis": "nonsense"}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options)).replace("_", "-")):
        diagnose("O", **options)


def test_a_campaign_teaches_the_dearer_diagnostics_of_new_states(tmp_path):
    def hydrogens(name, lengths):
        (tmp_path / name).write_text("".join(f"2\nid=h{r} multiplicity=1\nH 0 0 0\nH 0 0 {r}\n" for r in lengths))
        return tmp_path / name

    options = {"property": "energy", "reference": "ccsd(t)/6-31g", "ladder": "paper-dft", "target": "none"}
    Campaign.run(hydrogens("known.xyz", np.arange(7, 17) / 10), dir=tmp_path / "c", workers=1, **options)
    (row,) = diagnose(hydrogens("new.xyz", [1.25]), learned=tmp_path / "c", workers=1).to_dict("records")
    computed = diagnostics(given("H 0 0 0 H 0 0 1.25"), "6-31g", "ccsd(t)")
    assert "t1" in row["predicted"].split() and "rests on predictions" in row["verdict"]
    assert [row["t1"], row["d2"]] == pytest.approx([computed["t1"], computed["d2"]], rel=0.1)
