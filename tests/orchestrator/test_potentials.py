import pytest
from chemistry import atoms_of, evaluate, given, run
from pyscf import dft, gto

from ccladder.chem.electrodes import electrode
from ccladder.chem.errors import InputError
from ccladder.chem.levels import parse_level
from ccladder.chem.units import KCAL_PER_HARTREE, kcal_per
from ccladder.orchestrator.recipes.ladder import configured
from ccladder.orchestrator.recipes.values import UNBOUND, Recipe

LEVEL = "mp2/dz//xtb"


def solvation(state, basis):
    mol = gto.M(atom=atoms_of(state.geometry), basis=basis, charge=state.charge, spin=state.multiplicity - 1, verbose=0)
    gas = dft.KS(mol, xc="b3lypg").run()
    return (gas.SMD("acetonitrile").kernel(gas.make_rdm1()) - gas.e_tot) * KCAL_PER_HARTREE


@pytest.mark.parametrize(
    ("smiles", "prop", "gas", "basis", "sign"),
    [
        ("N", "oxidation-potential", "adiabatic-ip", "def2-svp", 1),
        ("[OH]", "reduction-potential", "adiabatic-ea", "def2-svpd", -1),
    ],
)
def test_a_potential_is_the_gas_value_plus_pyscfs_solvent_term(smiles, prop, gas, basis, sign):
    value = evaluate(smiles, prop, LEVEL, solvent="MeCN", electrode="Li/Li+")
    start, ion = (solvation(state, basis) for state in value.states)
    assert value.extras["solvent_term"] == pytest.approx(sign * (ion - start), abs=0.1)
    expected = evaluate(smiles, gas, LEVEL).kcal + value.extras["solvent_term"] - 1.24 * kcal_per("V")
    assert value.kcal == pytest.approx(expected)


def test_the_solvent_term_is_the_same_at_every_level():
    terms = {
        evaluate("N", "oxidation-potential", level, solvent="MeCN").extras["solvent_term"]
        for level in (LEVEL, "xtb//xtb")
    }
    assert len(terms) == 1


def test_an_electron_affinity_is_positive_for_a_bound_anion_and_flagged_otherwise():
    bound, unbound = evaluate("[OH]", "adiabatic-ea", "ccsd(t)/cbs//xtb"), evaluate("O", "vertical-ea", LEVEL)
    assert bound.kcal / kcal_per("eV") == pytest.approx(1.83, abs=0.12)
    assert unbound.kcal < 0
    assert (UNBOUND in bound.notes, UNBOUND in unbound.notes) == (False, True)


def test_a_rung_does_not_call_an_anion_unbound():
    value = Recipe(configured("adiabatic-ea"), parse_level("hf/dz"), rough=True).evaluate(given("O 0 0 0", 0, 3), run)
    assert value.kcal < 0
    assert value.notes == ()


@pytest.mark.parametrize(("text", "volts"), [("she", 4.28), ("Fc+/Fc", 4.91), ("Li+/Li", 1.24), ("4.44 V", 4.44)])
def test_electrodes_as_chemists_write_them(text, volts):
    name, found = electrode(text)
    assert found == pytest.approx(volts)
    assert electrode(name) == (name, found)


@pytest.mark.parametrize(
    ("prop", "settings", "reason"),
    [
        ("oxidation-potential", {}, "needs one"),
        ("oxidation-potential", {"solvent": "acetonitril"}, "did you mean acetonitrile"),
        ("oxidation-potential", {"solvent": "water", "electrode": "gold"}, "not one of"),
        ("vertical-ip", {"solvent": "water"}, "for potentials"),
    ],
)
def test_bad_settings_are_named(prop, settings, reason):
    with pytest.raises(InputError, match=reason):
        configured(prop, **settings)
