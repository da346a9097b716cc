"""Files as chemists save them, beyond the plain table."""

import gzip
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from ccladder.chem.candidates import Candidate
from ccladder.chem.conformers import building_problem, low_conformers
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.molblocks import molblock
from ccladder.chem.readers import entries
from ccladder.chem.readers.inputs import read_candidates, read_entries
from ccladder.chem.readers.molecules import from_smiles
from ccladder.chem.readers.xyz import xyz_text
from ccladder.chem.roster import CANDIDATE, Roster
from ccladder.orchestrator import Campaign

SHARED = Path(__file__).parents[3] / "shared/data/inputs"
POOL = [("007", "CCO"), ("NA", "c1ccccc1"), ("acetic acid", "CC(=O)O")]
WATER = "O 0 0 0.12\nH 0 0.76 -0.47\nH 0 -0.76 -0.47\n"


@pytest.fixture
def save(tmp_path):
    def saver(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.lower().endswith(".gz") else text.encode())
        return tmp_path / name

    return saver


def lines(header, layout):
    return header + "".join(layout.format(*row, n=n) + "\n" for n, row in enumerate(POOL))


def named(source, **options):
    return [(c.id, c.problem or c.smiles) for c in read_candidates(source, **options)]


@pytest.mark.parametrize(
    ("name", "header", "layout"),
    [
        ("pool.CSV.GZ", "id,smiles\n", "{0},{1}"),
        ("pool.smi", "SMILES Name\n", "{1} {0}"),
        ("pool.smi", "IP screen\nSMILES Name\n", "{1} {0}"),
        ("pool.txt", "Name   SMILES  IP\n", "{0}   {1}  9.5"),
        ("pool.csv", "Name;SMILES (canonical);Class\n", "{0};{1};B"),
        ("pool.csv", "Run 4\n\nName,Class,Structure\n", "{0},B,{1}"),
        ("pool.csv", "", "{1},{0},9.5"),
        ("pool.csv", "", "{n};{0};{1};9,5"),
        ("pool.tsv", "", "{0}\t{1}\t9.5"),
        ("pool.txt", "", '"{0}" {1} 9.5'),
        ("pool.smi", "", "{1} |$;;$| {0}"),
        ("pubchem.csv", "name,canonicalsmiles,isosmiles\n", "{0},C,{1}"),
    ],
)
def test_the_smiles_and_names_are_found_in_any_order(save, name, header, layout):
    assert named(save(name, lines(header, layout))) == POOL


def test_unknown_headings_keep_their_columns(save):
    pool = read_candidates(save("pool.csv", lines(",structure,IP\n", "{n},{1},9.{n}")))
    assert [c.smiles for c in pool] == [smiles for _, smiles in POOL]
    assert list(pool.numbers("ip")) == [9.0, 9.1, 9.2]


@pytest.mark.parametrize("first", ["My screen,\n", "C1CC,typo\n"])
def test_neither_a_title_nor_a_typo_passes_for_a_header(save, first):
    bad, *rest = named(save("pool.csv", lines(first, "{1},{0}")))
    assert "not a valid SMILES" in bad[1]
    assert rest == POOL


def test_two_columns_of_smiles_are_asked_about_and_options_settle_it(save):
    path = save("pool.csv", lines("code,parent_smiles,salt_smiles\n", "{0},{1},Cl"))
    with pytest.raises(InputError, match=r"parent_smiles and salt_smiles .* --smiles-column"):
        read_candidates(path)
    assert named(path, id_column="Code", smiles_column="parent smiles") == POOL
    assert named(save("bare.csv", lines("", "O,{1},{0}")), id_column="3", smiles_column="2") == POOL
    with pytest.raises(InputError, match=r"no column called 'nope'.* code, parent_smiles"):
        read_candidates(path, smiles_column="nope")


def test_a_column_of_ligands_is_not_taken_for_smiles(save):
    rows = read_entries(save("t.csv", "id,ligand,gap\na,CO,1\nb,NCS,2\nc,H2O,3\nd,Cl,4\n"))
    assert [entry.known for entry in rows] == [{"id": name} for name in "abcd"]


def test_a_name_may_break_within_its_cell_but_a_stray_quote_is_refused(save):
    assert named(save("pool.csv", 'id,smiles\n"acetic\nacid",CC(=O)O\n')) == POOL[2:]
    with pytest.raises(InputError, match="runs on over several lines"):
        read_candidates(save("pool.csv", 'id,smiles\n"a,C\nb",N\n'))


def test_too_many_rows_are_refused_before_any_is_parsed(save):
    with pytest.raises(InputError, match="more than 5,000,000 rows"):
        read_candidates(save("pool.csv", "smiles\n" + "C\n" * 5_001_000))


def test_a_row_of_totals_is_no_candidate_even_for_a_replay(save):
    assert named(save("pool.csv", "id,smiles,dft\na,O,1\nTotal:,,1\n"))[1] == ("Total:", "it sums up the other rows")


def test_headings_find_a_table_without_molecules(save):
    path = save("runs.csv", "Week 3\nT;Yield %\n90;5,5\n")
    assert [entry.columns for entry in read_entries(path, headings=["yield"])] == [{"T": "90", "Yield %": "5,5"}]


def test_a_workbook_needs_no_header_and_says_which_sheet_was_read(tmp_path):
    with pd.ExcelWriter(tmp_path / "pool.xlsx") as book:
        pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="notes", header=False, index=False)
        for sheet in ("first", "second"):
            rows = [(name.replace(" ", "\n"), smiles) for name, smiles in POOL]
            pd.DataFrame(rows).to_excel(book, sheet_name=sheet, header=False, index=False)
    assert named(tmp_path / "pool.xlsx") == POOL
    assert "sheet first" in read_candidates(tmp_path / "pool.xlsx")[0].notes[0]


def test_a_cut_or_swollen_gzip_file_is_refused(save, monkeypatch):
    path = save("pool.smi.gz", "CCO\n" * 1000)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="unpacks to more than"):
        patch.setattr(entries, "MOST_BYTES", 1000)
        read_candidates(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="not a whole gzip file"):
        read_candidates(path)


def test_a_folder_is_named_and_ordered_by_its_files(save):
    for name in ("m10.xyz", "m2.XYZ.gz", "._m2.xyz"):
        save(f"pool/{name}", f"3\nOptimised\n{WATER}")
    save("pool/m3.xyz", "nothing")
    save("pool/slurm-1.out", "done")
    save("pool/w0.xyz", f"3\nid=w charge=0 multiplicity=1\n{WATER}")
    folder = save("pool/w1.xyz", f"3\nid=w charge=1 multiplicity=2\n{WATER}").parent
    pool = list(read_candidates(folder))
    assert [(c.id, len(c.frames)) for c in pool] == [("m2", 1), ("m3", 0), ("m10", 1), ("w", 2)]
    assert "m3.xyz is not an XYZ file" in pool[1].problem
    (joined,) = read_candidates(save("table.csv", "id,dft\nm10,1.5\n"), structures=folder)
    assert joined.smiles == "O"


@pytest.mark.parametrize(
    "text",
    [
        WATER,
        "3\n\n" + WATER.replace(".", ",").lower(),
        "3\n energy: -5.07 gnorm: 0.0003 xtb: 6.6.1 (8d0f1dd)\n" + WATER.replace("H", "H1A"),
        "3\nProperties=tag:I:1:pos:R:3:species:S:1\n7 0 0 0.12 O\n7 0 0.76 -0.47 H\n7 0 -0.76 -0.47 H\n",
    ],
    ids=["no header", "decimal commas", "labels", "moved columns"],
)
def test_coordinates_read_the_same_however_they_were_saved(save, text):
    assert read_candidates(save("a.xyz", text))[0].frames == read_candidates(save("b.xyz", f"3\n\n{WATER}"))[0].frames


def mol2(name, smiles, types, charge=0.0, flat=False):
    """`types` are those of the heavy atoms. A metal comes first in its geometry, so it must in the SMILES."""
    geometry = low_conformers(smiles, 1)[0]
    kinds = types.split() + ["H"] * geometry.symbols.count("H")
    bonds = list(Chem.AddHs(Chem.MolFromSmiles(smiles)).GetBonds())
    if flat:
        kinds = types.split()
        bonds = [bond for bond in bonds if max(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) < len(kinds)]
    atoms = [
        f"{n} A{n} {x} {y} {0 if flat else z} {kind} 1 RES {charge * (n == 1)}"
        for n, (kind, (x, y, z)) in enumerate(zip(kinds, geometry.coordinates, strict=False), 1)
    ]
    orders = {1.5: "ar", 2: "2", 3: "3"}
    links = [
        f"{n} {b.GetBeginAtomIdx() + 1} {b.GetEndAtomIdx() + 1} {orders.get(b.GetBondTypeAsDouble(), 1)}"
        for n, b in enumerate(bonds, 1)
    ]
    head = f"# a comment\n@<TRIPOS>MOLECULE\n{name}\n{len(atoms)} {len(links)} 1\nSMALL\nUSER_CHARGES\n"
    return "\n".join([head, "@<TRIPOS>ATOM", *atoms, "@<TRIPOS>BOND", *links, ""])


def test_mol2_gives_molecules_and_complexes(save):
    aqua, oxygens = "[Fe+2]" + "(<-O)" * 6, "Fe" + " O.3" * 6
    blocks = [
        mol2("pyridine", "n1ccccc1", "N.ar" + " C.ar" * 5),
        mol2("ammonium", "C[NH3+]", "C.3 N.4"),
        mol2("drawn", "CC=O", "C.3 C.2 O.2", flat=True),
        mol2("aqua", aqua, oxygens, charge=2.0),
        mol2("*****", aqua, oxygens),
        mol2("cut", "CC", "C.3 C.3").replace("\n8 7 1", "\n9 7 1"),
    ]
    *pool, cut = read_candidates(save("pool.mol2", "".join(blocks)))
    assert [(c.id, c.smiles, c.charge, c.multiplicity, len(c.frames)) for c in pool] == [
        ("pyridine", "c1ccncc1", 0, 1, 1),
        ("ammonium", "C[NH3+]", 1, 1, 1),
        ("drawn", "CC=O", 0, 1, 0),
        ("aqua", None, 2, None, 1),
        ("row-5", None, None, None, 1),
    ]
    assert "announces 9 atoms" in cut.problem


def test_a_complex_keeps_its_coordinates_whatever_bonds_its_sdf_draws(save):
    smiles = "[Pd](Cl)(Cl)(<-P(C)(C)C)<-P(C)(C)C"
    geometry = low_conformers(smiles, 1)[0]
    molecule = Chem.MolFromMolBlock(molblock(smiles, geometry), sanitize=False, removeHs=False)
    for bond in molecule.GetBonds():
        bond.SetBondType(Chem.BondType.SINGLE)
    block = "\n".join(
        line[:34] + "  0  0" if len(line) > 60 else line for line in Chem.MolToMolBlock(molecule).split("\n")
    )
    (candidate,) = read_candidates(save("pd.mol", block), charge=0)
    assert sorted(candidate.frames[0].geometry.symbols) == sorted(geometry.symbols)


def test_a_drawing_whose_header_says_3d_gives_no_geometry_but_a_flat_molecule_does(save):
    drawn = Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles("CCO"))).replace("2D", "3D")
    flat = molblock("S", Geometry.of(["S", "H", "H"], [[0, 0, 0], [1.34, 0, 0], [0, 1.34, 0]]))
    assert [len(c.frames) for c in read_candidates(save("a.sdf", f"{drawn}$$$$\n{flat}"))] == [0, 1]


def test_a_group_drawn_as_a_label_is_not_read_as_one_carbon(save):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("Cc1ccccc1"))
    anisole, toluene = (save(f"{a}.mol", block.replace("M  END", f"A    1\n{a}\nM  END")) for a in ("OMe", "H3C"))
    assert "the label 'OMe'" in named(anisole)[0][1]
    assert named(toluene)[0][1] == "Cc1ccccc1"


def test_a_column_option_names_a_field_of_a_structure(save):
    path = save("a.xyz", xyz_text(low_conformers("O")[0], {"id": "x", "cas": "7732 18"}))
    assert named(path, id_column="CAS") == [("7732 18", "O")]


def test_duplicates_point_to_the_first_of_their_kind():
    table = pd.DataFrame({"id": list("abcdef"), "smiles": ["CCO", "OCC", "OCC", "[H]OCC", "C1", "C1"]})
    pool = read_candidates(table.assign(multiplicity=[None, 1, 3, None, None, None]))
    assert list(pool.originals) == [0, 0, 2, 0, 4, 5]
    assert (
        list(pool.notes())
        == ["; ".join(c.notes) for c in pool]
        == ["", "a duplicate of a", "", "a duplicate of a", "", ""]
    )
    assert list(Roster.of_records(list(pool.records)).originals) == list(pool.originals)


def test_a_roster_stored_without_keys_opens_and_grows():
    stored = Roster.of_records([CANDIDATE.dump_json(Candidate(n, smiles="O", symbols=("O", "H", "H"))) for n in "ab"])
    grown, _ = Roster(stored.table.drop(columns="key")).joined(read_candidates(["CCO", "OCC"]))
    assert list(grown.originals) == [0, 1, 2, 2]


@pytest.mark.parametrize(
    ("smiles", "note"),
    [
        ("C[CH2]", "a radical, taken as a doublet"),
        ("CC(O)C(N)C", "2 undefined stereocentres"),
        ("CC=CC", "1 undefined stereocentre"),
        ("CC1CCC(C)CC1", "2 undefined stereocentres"),
        ("N->[Pt](Cl)(Cl)<-N", "isomer is not stated"),
        ("N->[Pt@SP1](Cl)(Cl)<-N", ""),
        ("C/C=C/[C@H](C)O", ""),
        ("CC(C)=CC1CCCCC1", ""),
        ("CP", ""),
        ("CPCC", "1 undefined stereocentre"),
    ],
)
def test_what_a_smiles_leaves_open_is_noted(smiles, note):
    (found,) = Campaign.check(smiles)["note"]
    assert note in found if note else not found


def test_a_salt_is_refused_until_it_may_be_stripped():
    salts = ["CCN.Cl", "[Na+].CC(=O)[O-]", "N->[Ag+]<-N.F[P-](F)(F)(F)(F)F", "CO.CN"]
    assert all("--strip-salts" in building_problem(c) for c in read_candidates(salts))
    table = Campaign.check(salts, strip_salts=True)
    assert list(table["smiles"]) == ["CCN", "CC(=O)[O-]", "[NH3]->[Ag+]<-[NH3]", "CO.CN"]
    assert list(table["charge"]) == [0, -1, 1, 0]
    assert table["note"][0] == "stripped from CCN.Cl"


@given(
    st.lists(st.sampled_from(["C", "N", "S", "B", "P", "c1ccccc1", "c1ccsc1", "C(Cl)", "C(Br)", "C(=O)"]), min_size=1)
)
def test_atoms_read_from_the_text_are_rdkits(parts):
    smiles = "".join(parts[:12])
    if molecule := Chem.MolFromSmiles(smiles):
        assert from_smiles(smiles).symbols == tuple(atom.GetSymbol() for atom in Chem.AddHs(molecule).GetAtoms())


@pytest.mark.skipif(not SHARED.exists(), reason="the shared data is absent")
def test_real_files_give_all_their_molecules():
    counts = {"CHEMBL313_sel.smi": 108, "amide_reagents.csv": 20, "example_compounds.sdf": 50, "mol.csv": 100}
    counts |= {"search_space.smi": 1000, "qm9_mini.sdf": 21, "all_xyz_coord.xyz": 102}
    for path in SHARED.iterdir():
        table = Campaign.check(path)
        assert (path.name, len(table)) == (path.name, counts.get(path.name, 1))
        assert set(table["id"][table["reason"].notna()]) <= {"gdb_20_invalid"}
