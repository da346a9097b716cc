import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import AllChem

from ccladder.chem.errors import InputError
from ccladder.chem.readers.inputs import read_candidates

CLEAN = [("water", "O", 0, 1), ("café", "[CH3]", 0, 2), ("acetate", "CC(=O)[O-]", -1, 1)]
CSV = "id,smiles,dft\nwater,O,12.5\ncafé,[CH3],\nacetate,CC(=O)[O-],-3.25\n"
WATER = "O 0 0 0.12\nH 0 0.76 -0.47\nH 0 -0.76 -0.47\n"
IRON = "Fe 0 0 0\nO 0 0 1.7\n"


@pytest.fixture
def read(tmp_path):
    def reader(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_candidates(tmp_path / name, **options)

    return reader


def summary(candidates):
    return [(c.id, c.smiles, c.charge, c.multiplicity) for c in candidates]


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.replace(",", "\t").encode("utf-16"),
        CSV.replace(",", ";").replace(".", ",").replace("];", "];n.d.", 1).encode("cp1252"),
        "My screen,,\n\n" + CSV.replace("id,smiles", " Name , SMILES ") + ",,\n",
        CSV.replace("-3.25", "−3.25").replace("],\n", "],N/A\n"),
    ],
    ids=["clean", "Windows", "Unicode text", "European Excel", "title and padding", "typed"],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    candidates = read("pool.csv", content)
    assert summary(candidates) == CLEAN
    np.testing.assert_array_equal(candidates.numbers("DFT"), [12.5, np.nan, -3.25])


@pytest.mark.parametrize("layout", ["{1} {0}", "{1}\t{0}\t7.5", "{1},{0}", "{0} {1}", "{0},{1}"])
def test_smiles_need_no_header(read, layout):
    assert summary(read("pool.smi", "# mine\n" + "\n".join(layout.format(*row) for row in CLEAN))) == CLEAN


def test_a_lone_minus_sign_is_not_taken_for_windows_text(read):
    assert read("pool.csv", "id,smiles,charge\nacetate,CC(=O)[O-],−1\n")[0].charge == -1


def test_spreadsheets_and_data_frames_are_tables_too(tmp_path):
    table = pd.DataFrame([row[:2] for row in CLEAN], columns=["id", "smiles"]).assign(charge=[0, None, -1])
    table.to_excel(tmp_path / "pool.xlsx", index=False)
    table.to_parquet(tmp_path / "pool.parquet")
    for source in (table, table.set_index("id"), tmp_path / "pool.xlsx", tmp_path / "pool.parquet"):
        assert summary(read_candidates(source)) == CLEAN


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("C1CC,,", "not a valid SMILES: unclosed ring"),
        ("C(C)(C)(C)(C)C,,", "valence"),
        ("CC O,,", "not a valid SMILES"),
        ("*C,,", "not an element"),
        ("O,0,2", "multiplicity 2 is impossible with 10 electrons"),
        ("[OH-],0,", "that of its SMILES is -1"),
        ("O,one,", "not a whole number"),
        (",0,1", "neither a SMILES"),
        ("O,0,1,extra", "4 cells under 3 headings"),
        ("C" * 20_000 + ",,", "more than 1000 atoms"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_row_keeps_its_place_with_a_reason(read, row, reason):
    first, bad, last = read("pool.csv", f"smiles,charge,multiplicity\nC,,\n{row}\nN,,\n")
    assert (first.problem, last.problem, bad.line) == (None, None, 3)
    assert reason in bad.problem


@pytest.mark.parametrize(
    ("smiles", "multiplicity"), [("O=O", 3), ("[CH2]", 3), ("[N]", 4), ("[OH]", 2), ("[CH]([CH2])[CH2]", None)]
)
def test_spin_is_inferred_only_where_it_is_plain(smiles, multiplicity):
    assert read_candidates(smiles)[0].multiplicity == multiplicity


@pytest.mark.parametrize(
    ("comment", "atoms", "state"),
    [
        ("", WATER, (0, 1)),
        ("1 2 water", WATER, (1, 2)),
        ("charge=-1=multiplicity=2", WATER, (-1, 2)),
        ('Charge = +1, mult="doublet"', WATER, (1, 2)),
        ("17 water -76.4", WATER, (0, 1)),
        ("", IRON, (None, None)),
        ("", "O 0 0 0\nH 0 0 0.97\n", (None, None)),
    ],
)
def test_an_xyz_comment_gives_the_state_and_a_metal_is_never_guessed(read, comment, atoms, state):
    (candidate,) = read("one.xyz", f"{atoms.count(chr(10))}\n{comment}\n{atoms}\nHF : -76.0\n")
    assert (candidate.problem, candidate.charge, candidate.multiplicity) == (None, *state)


def test_frames_of_one_id_are_its_states(read):
    frames = [f"2\nid=FeO charge=0 multiplicity={m}\n{IRON}" for m in (5, 3)] + [f"3\n\n{WATER}", f"4\n\n{WATER}"]
    oxide, water, short = read("many.xyz", "".join(frames))
    assert (oxide.charge, oxide.low_spin, oxide.high_spin, len(oxide.frames)) == (0, 3, 5, 2)
    assert (water.id, water.smiles) == ("many-2", "O")
    assert "announces 4 atoms" in short.problem


def test_a_frame_without_a_charge_does_not_take_its_ions(read):
    (water,) = read("w.xyz", f"3\nid=w\n{WATER}3\nid=w charge=1 multiplicity=2\n{WATER}")
    assert "give charge= in each" in water.problem


def test_a_name_that_is_also_a_heading_makes_no_header(read):
    assert [c.id for c in read("pool.smi", "CCO compound 1\nCCN compound 2\n")] == ["compound 1", "compound 2"]


def test_structures_are_joined_by_id_and_checked_against_the_smiles(read, tmp_path):
    (tmp_path / "s.xyz").write_text(f"3\nid=b\n{WATER}3\nid=a\n{WATER}")
    a, b, c = read("t.csv", "id,smiles\na,O\nb,N\nc,C\n", structures=tmp_path / "s.xyz")
    assert (len(a.frames), c.frames, c.problem) == (1, (), None)
    assert "same atoms" in b.problem


def test_an_sdf_gives_a_geometry_only_in_3d_with_all_hydrogens(read):
    whole = Chem.AddHs(Chem.MolFromSmiles("C[C@H](N)O"))
    AllChem.EmbedMolecule(whole, randomSeed=1)
    blocks = [Chem.MolToMolBlock(m) for m in (whole, Chem.RemoveHs(whole), Chem.MolFromSmiles("C[C@H](N)O"))]
    candidates = read("pool.sdf", "$$$$\n".join([*blocks, "broken\n"]))
    assert [len(c.frames) for c in candidates] == [1, 0, 0, 0]
    assert [c.smiles for c in candidates] == ["C[C@H](N)O"] * 3 + [None]
    assert candidates[3].problem


@pytest.mark.parametrize("cell", ["1,234", "1.2 eV", "inf"])
def test_a_doubtful_number_is_refused_by_line(read, cell):
    with pytest.raises(InputError, match="line 3: dft"):
        read("pool.csv", f"smiles;dft\nC;7\nO;{cell}\n").numbers("dft")


@given(st.text('CNO1()=,;\t\n" .#-smile', max_size=60) | st.text(max_size=30), st.sampled_from(["smi", "xyz", "sdf"]))
def test_any_text_gives_candidates_or_a_message(tmp_path_factory, text, kind):
    path = tmp_path_factory.mktemp("any") / f"input.{kind}"
    path.write_bytes(text.encode())
    try:
        candidates = read_candidates(path)
    except InputError as error:
        assert str(error)
    else:
        assert all(candidate.problem or candidate.symbols for candidate in candidates)
