"""G4(MP2), zero-point energy, dispersion and the fragment correction."""

import pytest
from chemistry import atoms_of, evaluate, given, recording, run
from pyscf import dft, gto

from ccladder.chem.errors import InputError
from ccladder.chem.levels import Level, parse_level, split_levels
from ccladder.chem.units import KCAL_PER_HARTREE, kcal_per
from ccladder.orchestrator.recipes.ladder import configured, recipes
from ccladder.orchestrator.settings.spec import make_spec
from ccladder.workers.calculations import Calculation
from ccladder.workers.dft.kohn_sham import natural_populations

CBH = "cbh2(mp2/6-31g//xtb:xtb//xtb)"


def test_g4mp2_gives_the_published_energies():
    assert evaluate("O", "energy", "g4mp2").states[0].energy == pytest.approx(-76.355852, abs=2e-5)
    assert evaluate("[O]", "energy", "g4mp2").states[0].energy == pytest.approx(-75.002483, abs=2e-5)


def test_g4mp2_refuses_other_elements_before_anything_runs():
    assert "not P" in str(evaluate("P", "energy", "g4mp2", lambda task: pytest.fail("it ran")))


def test_zero_point_energy_is_added_only_when_asked():
    plain, whole = (evaluate("O", "adiabatic-ip", "mp2/6-31g//b3lyp/6-31g", zpe=zpe) for zpe in (False, True))
    assert "zpe_change" not in plain.extras
    assert whole.kcal - plain.kcal == pytest.approx(whole.extras["zpe_change"])
    assert -2.5 < whole.extras["zpe_change"] < -1  # from the measured frequencies, −1.6
    with pytest.raises(InputError, match="zpe"):
        configured("vertical-ip", zpe=True)


def test_a_saddle_point_is_found_and_left():
    flat = given("N 0 0 0 H 0 0.99 0 H 0.8574 -0.495 0 H -0.8574 -0.495 0").frames[0].geometry
    found = run(Calculation("frequencies", 0, 1, "gfn2-xtb", geometry=flat))
    assert len(found.arrays["frequencies"]) == 6
    assert found.arrays["frequencies"][0] < -500
    assert abs(found.geometry.positions[:, 2]).max() == pytest.approx(0.15)


def test_a_linear_molecule_has_one_more_frequency():
    geometry = evaluate("O=C=O", "energy", "xtb//xtb").states[0].geometry
    assert len(run(Calculation("frequencies", 0, 1, "gfn2-xtb", geometry=geometry)).arrays["frequencies"]) == 4


def test_dispersion_binds_argon_by_the_published_coefficient():
    pair = given("Ar 0 0 0 Ar 0 0 12")
    plain, corrected = (evaluate(pair, "energy", f"{name}/6-31g").kcal for name in ("b3lyp", "B3LYP-D3BJ"))
    assert (plain - corrected) / KCAL_PER_HARTREE * (12 / 0.529177) ** 6 == pytest.approx(64.6, rel=0.15)


def test_formaldehyde_loses_its_electron_from_oxygen():
    value = evaluate("C=O", "vertical-ip", "xtb//xtb")
    mols = [
        gto.M(atom=atoms_of(value.states[0].geometry), basis="cc-pvdz", charge=q, spin=q, verbose=0) for q in (0, 1)
    ]
    before, after = (natural_populations(dft.KS(mol, xc="b3lypg").density_fit().run()) for mol in mols)
    assert (before - after)[:2] == pytest.approx([0.05, 0.53], abs=0.03)


def test_a_fragment_corrects_the_low_level_and_is_shared():
    keys = []
    for smiles in ("CCCN", "CCCCN"):
        tasks = []
        value = evaluate(smiles, "adiabatic-ip", CBH, recording(tasks))
        keys.append({task.key for task in tasks if task.method == "mp2"})
    whole, high, low = (
        evaluate(s, "adiabatic-ip", level).kcal
        for s, level in [("CCCCN", "xtb//xtb"), ("CN", "mp2/6-31g//xtb"), ("CN", "xtb//xtb")]
    )
    assert value.kcal == pytest.approx(whole + high - low)
    assert value.kcal / kcal_per("eV") == pytest.approx(8.2, abs=0.8)
    assert "corrected by the fragment CN" in value.notes
    assert keys[0] == keys[1] != set()


def test_an_excluded_molecule_has_a_reason():
    assert "no fragment correction" in str(evaluate("CCC[N+](=O)[O-]", "adiabatic-ip", CBH))


def test_a_fragment_correction_is_never_the_reference():
    with pytest.raises(InputError, match="only an estimate"):
        recipes(make_spec({"property": "adiabatic-ip", "reference": CBH}))


@pytest.mark.parametrize(
    "text", ["cbh2(ccsd(t)/6-31g(d,p):b3lyp-d3(bj)/6-31g(2df,p)//gfn2-xtb)", "g4mp2", "b3lyp+diagnostics/tz-dz"]
)
def test_levels_read_back_as_written(text):
    assert [str(parse_level(part)) for part in split_levels(f"hf/dz, {text},xtb")] == ["hf/dz", text, "gfn2-xtb"]
    assert parse_level("G4(MP2)") == Level("g4mp2")
