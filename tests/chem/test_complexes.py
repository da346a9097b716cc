import json
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from ccladder.chem.complexes import library
from ccladder.chem.complexes.checks import octahedral_problems
from ccladder.chem.complexes.ions import Ion
from ccladder.chem.complexes.ligands import find_ligand, ligand_names
from ccladder.chem.complexes.shapes import OCTAHEDRON, angles
from ccladder.chem.conformers import building_problem, canonical, low_conformers
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.properties import PROPERTIES, given_geometries
from ccladder.chem.readers.inputs import read_candidates
from ccladder.orchestrator.cli import app
from ccladder.orchestrator.tools.building import build

PDI = "CC1=[N+](c2ccccc2C)[Fe-3]2(Cl)(Cl)[N+](c3ccccc3C)=C(C)c3cccc1[n+]32"


@pytest.fixture
def made(tmp_path):
    def maker(**options):
        build(tmp_path / "out.xyz", **options)
        return list(read_candidates(tmp_path / "out.xyz"))

    return maker


def donors(geometry, symbol):
    """From the metal to its donors of one element."""
    return geometry.positions[geometry.bonds()[0] & (np.array(geometry.symbols) == symbol)] - geometry.positions[0]


def lengths(geometry, symbol):
    return np.linalg.norm(donors(geometry, symbol), axis=1)


def spans(geometry, symbol):
    between = angles(donors(geometry, symbol))
    return np.sort(between[np.triu_indices(len(between), 1)])


def test_the_helium_series_has_the_papers_states_shapes_and_distances(made):
    pool = made(helium=True, ligands="CO")
    assert len(pool) == 14 * 4 * 7
    assert len({(c.columns["metal"], c.charge, f.multiplicity) for c in pool for f in c.frames}) == 22
    assert len({c.columns["series"] for c in pool}) == 14 * 4
    for c in pool[::5]:
        assert (c.problem, c.unrefined, c.high_spin - c.low_spin) == (None, True, 2)
        for geometry in given_geometries(c, PROPERTIES["adiabatic-spin-splitting"]).values():
            np.testing.assert_allclose(lengths(geometry, "He"), float(c.columns["he_distance"]))
            assert octahedral_problems(geometry, geometry) == []
            if c.id.startswith(("cis", "trans")):
                assert spans(geometry, "C") == pytest.approx([90 if c.id.startswith("cis") else 180], abs=8)


def test_every_monodentate_ligand_takes_its_place_among_helium(made):
    names = [name for name in ligand_names() if find_ligand(name).denticity == 1 and name != "PPh3"]
    pool = made(helium=True, ligands=names, metals="Fe", oxidation_states="II", spins="low,is", distances=2.7)
    assert [c.problem for c in pool] == [None] * (1 + 3 * len(names))


def test_an_ip_pairs_spins_that_differ_by_one(made):
    pool = made(helium=True, metals="Mn", property="adiabatic-ip", distances=1.9)
    states = [[(s.charge, s.multiplicity) for t in PROPERTIES["adiabatic-ip"].terms(c) for s in t.states] for c in pool]
    assert states == [[(2, low), (3, high)] for low, high in [(2, 1), (2, 3), (4, 3), (4, 5), (6, 5)]]


def test_tris_bipyridine_iron_is_like_its_crystals_in_both_spins(made):
    (complex_,) = made(metals="fe", oxidation_states=2, spins=[1, 5], ligands="bipy")
    assert (complex_.charge, len(complex_.symbols)) == (2, 61)
    for frame, length, bite in zip(complex_.frames, (1.97, 2.17), (81, 75), strict=True):
        assert octahedral_problems(frame.geometry) == []
        np.testing.assert_allclose(lengths(frame.geometry, "N"), length, atol=0.08)
        np.testing.assert_allclose(spans(frame.geometry, "N")[:3], bite, atol=4)


@pytest.mark.parametrize(
    ("ligands", "labels"),
    [
        ("4 NH3,2 Cl", ["cis", "trans"]),
        ("3 NH3,3 Cl", ["fac", "mer"]),
        ("2 [NH2:1]CC[NH2:2] mine,2 Cl", ["cis", "trans"]),
        ("3 acac", [""]),
        ("1 tpy,3 Cl", [""]),
    ],
)
def test_each_isomer_is_made_once_and_its_smiles_rebuilds_it(made, ligands, labels):
    pool = made(metals="Co", oxidation_states=3, spins=1, property="energy", ligands=ligands)
    assert sorted(c.id.partition("Co(")[0].strip("-") for c in pool) == labels
    for c in (c for c in pool if not c.id.startswith("Co")):
        for geometry in (c.frames[0].geometry, low_conformers(canonical(c.smiles), 1)[0]):
            assert (spans(geometry, "Cl").max() > 160) == c.id.startswith(("trans", "mer"))


def test_the_command_mixes_ligands_and_says_what_it_skips(tmp_path):
    words = ["build", "--metals", "Ni,Zn", "--oxidation-states", "2", "--ligands", "water,F", "--isomers", "cis,fac"]
    report = json.loads(CliRunner().invoke(app, [*words, "-o", str(tmp_path / "ni.xyz"), "--json"]).stdout)
    assert sorted(row["charge"] for row in report["candidates"]) == [-4, -3, -2, -1, 0, 1, 2]
    assert [row["id"] for row in report["skipped"]] == ["Zn(II)"]
    assert [c.id for c in read_candidates(tmp_path / "ni.xyz")] == [row["id"] for row in report["candidates"]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ligands": "watre"}, "did you mean water"),
        ({"ligands": "CCN"}, "no lone pair"),
        ({"ligands": "2 bpy,1 Cl"}, "5 donor atoms"),
        ({"ligands": "[N]=O"}, "radical"),
        ({"ligands": "bpy", "helium": True}, "one donor"),
        ({"ligands": "water", "metals": "Mg"}, "d block"),
        ({"ligands": "water", "spins": "7"}, "too few"),
        ({"ligands": "water", "distances": "2"}, "--helium"),
        ({"ligands": ligand_names()[:30], "mix": 6}, "over"),
    ],
)
def test_a_bad_order_names_its_cause_and_leaves_the_file_alone(tmp_path, options, cause):
    (tmp_path / "out.xyz").write_text("mine")
    with pytest.raises(InputError, match=cause):
        build(tmp_path / "out.xyz", **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_bis_iminopyridine_iron_chloride_is_five_coordinate():
    (geometry,) = low_conformers(PDI, 1, multiplicity=5)
    assert geometry.bonds()[0].sum() == 5
    np.testing.assert_allclose(spans(geometry, "N"), [73, 73, 143], atol=5)
    np.testing.assert_allclose(lengths(geometry, "N"), 2.17, atol=0.08)
    np.testing.assert_allclose(lengths(geometry, "Cl"), 2.3, atol=0.08)
    assert 100 < spans(geometry, "Cl")[0] < 125


@pytest.mark.parametrize(
    ("smiles", "multiplicity", "donor", "expected"),
    [
        ("N->[Ag+]<-N", 1, "N", [180]),
        ("Cl[Ni-2](Cl)(Cl)Cl", 3, "Cl", [109.5] * 6),
        ("N#C[Ni-2](C#N)(C#N)C#N", 1, "C", [90] * 4 + [180] * 2),
        ("Cl[Pt@SP1](Cl)([NH3])[NH3]", 1, "Cl", [90]),
        ("Cl[Pt@SP2](Cl)([NH3])[NH3]", 1, "Cl", [180]),
        ("Cl[Pt-]1(Cl)(Cl)<-C=C->1", 1, "Cl", [90, 90, 180]),
        ("O=C=[Fe](=C=O)(=C=O)(=C=O)=C=O", 1, "C", [90] * 6 + [120] * 3 + [180]),
    ],
)
def test_a_typed_complex_takes_the_shape_of_its_ion_or_tag(smiles, multiplicity, donor, expected):
    assert spans(low_conformers(smiles, 1, multiplicity=multiplicity)[0], donor) == pytest.approx(expected, abs=5)


def test_many_donors_and_rings_are_spread_round_the_metal():
    assert spans(low_conformers("[Gd+3]" + "(<-O)" * 9, 1)[0], "O")[0] > 65
    ferrocene = low_conformers(
        "[cH]12->[Fe+2]3456789(<-[cH]1[cH]->3[cH-]->4[cH]->52)<-[cH]1[cH]->6[cH]->7[cH-]->8[cH]->91", 1, 0, 1
    )[0]
    np.testing.assert_allclose(lengths(ferrocene, "C"), [2.05] * 10, atol=0.06)
    assert np.linalg.norm(donors(ferrocene, "C").mean(axis=0)) < 0.1


def test_bonds_are_longer_in_high_spin_and_shorter_in_the_cation_however_they_are_typed():
    dative, charged = "[Fe+2]" + "(<-O)" * 6, "[Fe-4]" + "([OH2+])" * 6
    low, high, ion = (lengths(low_conformers(dative, 1, *state)[0], "O").mean() for state in [(2, 1), (2, 5), (3, 6)])
    assert (high - low, high - ion) == pytest.approx((0.15, 0.1), abs=0.06)
    assert lengths(low_conformers(charged, 1, 2, 1)[0], "O").mean() == pytest.approx(low, abs=0.005)


@pytest.mark.parametrize(
    ("smiles", "cause"), [("Cl[Fe][Fe]Cl", "one metal"), ("[Fe+2].[Cl-]", "several"), ("CP(C)(C)[Au]Cl", "dative")]
)
def test_a_smiles_that_cannot_be_built_is_rejected_beforehand(smiles, cause):
    assert cause in building_problem(read_candidates(smiles)[0])


def test_spin_states_follow_from_the_d_count():
    ions = [Ion("Cr", 3), Ion("Fe", 3), Ion("Ru", 2), Ion("Pt", 2), Ion("Zn", 2), Ion("Gd", 3)]
    assert [ion.multiplicities for ion in ions] == [(2, 4), (2, 4, 6), (1, 3, 5), (1, 3), (1,), ()]


def carbonyl(moves=()):
    """M(CO)6 along +z, -z, +x, +y, -x and -y: the carbons are atoms 1 to 6 and their oxygens 7 to 12."""
    positions = np.vstack([np.zeros(3), 2.0 * OCTAHEDRON, 3.13 * OCTAHEDRON])
    for atoms, move in moves:
        positions[atoms] = move.apply(positions[atoms]) if isinstance(move, Rotation) else positions[atoms] + move
    return Geometry.of(["Fe", *"C" * 6, *"O" * 6], positions)


def turn(degrees):
    return Rotation.from_euler("y", degrees, degrees=True)


@pytest.mark.parametrize(
    ("moves", "problem"),
    [
        ([([1, 7], turn(18))], ""),
        ([([1, 7], turn(21))], "a mean of 12.6°"),
        ([([1, 7], turn(12)), ([3, 9], turn(-12))], "off by 24°"),
        ([([1, 7], [0, 0, 1.5])], "5 donors"),
        ([([1, 7], [0, 0, 0.7]), ([2, 8], [0, 0, -0.7])], ""),
        ([([1, 7], [0, 0, 0.7]), ([2, 8], [0, 0, 0.35])], "differ by 1.05 Å"),
        ([([1, 7], [0, 0, 0.6]), ([3, 9], [0.4, 0, 0])], "equatorial bonds differ by 0.4 Å"),
        ([([7], [0.565, 0, -0.151])], "bent by 30°"),
        ([([7], [0, 0, 1.0])], "bonds or donor atoms have changed"),
    ],
)
def test_each_limit_of_the_octahedral_checks(moves, problem):
    found = "; ".join(octahedral_problems(carbonyl(moves), carbonyl()))
    assert problem in found if problem else not found


def test_a_ligand_that_has_changed_shape_fails():
    start = low_conformers("[Fe+2](<-NCCCC)" + "(<-N)" * 5, 1)[0]
    tail = (start.distances()[5] < 1.2) | (start.distances()[4] < 1.2)
    positions = start.positions
    axis = (positions[3] - positions[2]) / start.distances()[2, 3]
    tail |= start.distances()[3] < 1.2
    positions[tail] = Rotation.from_rotvec(2.1 * axis).apply(positions[tail] - positions[3]) + positions[3]
    assert "changed shape" in "".join(octahedral_problems(Geometry.of(start.symbols, positions), start))


def test_only_what_started_as_an_octahedron_is_held_to_it():
    for smiles in ("Cl[Fe-](Cl)(Cl)Cl", "O"):
        (geometry,) = low_conformers(smiles, 1)
        assert octahedral_problems(geometry, geometry) == []
        assert octahedral_problems(geometry)


@given(st.integers(0, 2**31), st.sampled_from([18, 21]))
def test_the_verdict_does_not_depend_on_order_or_place(seed, degrees):
    geometry, rng = carbonyl([([1, 7], turn(degrees))]), np.random.default_rng(seed)
    order, positions = rng.permutation(13), Rotation.random(rng=rng).apply(geometry.positions) + rng.normal(size=3)
    moved = Geometry.of(np.array(geometry.symbols)[order], positions[order])
    assert octahedral_problems(moved) == octahedral_problems(geometry)


def test_too_many_complexes_are_refused_from_a_sample(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(library, "isomers", lambda ligands: asked.append(ligands) or [Mock(label="")] * 15)
    with pytest.raises(InputError, match="over 1,000,000 candidates"):
        build(tmp_path / "all.xyz", ligands=ligand_names()[:13], mix=6)
    assert len(asked) < 200
