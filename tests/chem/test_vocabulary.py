"""Levels, units, properties and bond graphs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccladder.chem.conformers import low_conformers
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry, same_bonds
from ccladder.chem.levels import parse_level, split_levels
from ccladder.chem.properties import find_property
from ccladder.chem.readers.inputs import read_candidates
from ccladder.chem.units import energy


@pytest.mark.parametrize(
    ("typed", "standard"),
    [
        ("CCSD(T) / CBS // B3LYP/def2-SVP", "ccsd(t)/cbs//b3lyp/def2-svp"),
        ("ROHF/6-31G(d,p)//xtb", "hf/6-31g(d,p)//gfn2-xtb"),
    ],
)
def test_a_level_has_one_spelling(typed, standard):
    assert str(parse_level(typed)) == standard
    assert split_levels(f"xtb, {typed}") == ["xtb", typed]


@pytest.mark.parametrize("typed", ["", "mp2", "b3lyp/cbs", "xtb/cc-pvdz", "hf/sto-3g//mp2/sto-3g", "hf/../basis"])
def test_a_malformed_level_is_refused(typed):
    with pytest.raises(InputError):
        parse_level(typed)


def test_energies_are_converted_and_need_a_unit():
    assert [energy(text) for text in ("1 eV", "4.184kJ/mol", "−1e-3 Hartree")] == pytest.approx(
        [23.06055, 1, -0.6275095]
    )
    with pytest.raises(InputError, match="needs a unit"):
        energy("1")


@pytest.mark.parametrize(
    ("smiles", "name", "expected"),
    [
        ("O", "vertical-ip", [(-1, [(0, 1)]), (1, [(1, 2)])]),
        ("[CH3]", "Adiabatic IP", [(-1, [(0, 2)]), (1, [(1, 1), (1, 3)])]),
        ("[OH-]", "vertical-spin-splitting", [(-1, [(-1, 1)]), (1, [(-1, 3)])]),
        ("O", "energy", [(1, [(0, 1)])]),
    ],
)
def test_a_property_is_a_signed_sum_of_states(smiles, name, expected):
    terms = find_property(name).terms(read_candidates(smiles)[0])
    assert [(term.sign, [(s.charge, s.multiplicity) for s in term.states]) for term in terms] == expected


@given(st.permutations(range(9)))
def test_a_bond_graph_ignores_the_order_of_atoms_but_tells_isomers_apart(order):
    ethanol, ether = low_conformers("CCO")[0], low_conformers("COC")[0]
    shuffled = Geometry.of(np.array(ethanol.symbols)[order], ethanol.positions[order])
    assert same_bonds(ethanol, shuffled)
    assert not same_bonds(ether, shuffled)


@pytest.mark.parametrize(("length", "kept"), [(1.95, True), (2.2, False)])
def test_a_one_electron_bond_is_long_but_not_broken(length, kept):
    short, long = (Geometry.of(["C", "C"], [[0, 0, 0], [0, 0, z]]) for z in (1.53, length))
    assert same_bonds(short, long) == same_bonds(long, short) == kept


def test_the_first_conformer_of_butane_is_anti():
    first, second = (geometry.distances()[0, 3] for geometry in low_conformers("CCCC")[:2])
    assert first > 3.8 > 3.3 > second
