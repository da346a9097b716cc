"""Folders of other programs' outputs."""

import numpy as np
import pytest
from outputs import gaussian, orca

from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.readers.outputs import read_outputs
from ccladder.chem.roster import Roster
from ccladder.chem.units import KCAL_PER_HARTREE
from ccladder.orchestrator.intake.columns import output_levels, read_column
from ccladder.orchestrator.settings.spec import Spec


def water(height):
    return Geometry.of(["O", "H", "H"], [[0, 0, 0], [0, 0.77, height], [0, -0.77, height]])


NEUTRAL, CATION, START = water(0.59), water(0.66), water(0.5)


@pytest.fixture
def read(tmp_path):
    def roster(files, **how):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, **how)
        return Roster.of_entries(read_outputs(tmp_path))

    return roster


def hartrees(roster, prop, **how):
    (level,) = output_levels(roster)
    return read_column(Spec(property=prop), roster, level, None, **how) / KCAL_PER_HARTREE


@pytest.mark.parametrize(
    "names",
    [
        ("w_neutral.out", "w_cation.out"),
        ("w.out", "w+.out"),
        ("w_0.log", "w_1.log"),
        ("w_q0_m1.out", "w_q1_m2.out"),
        ("neutral/w.out", "cation/w.out"),
        ("w/neutral/orca.out", "w/cation/orca.out"),
        ("w_B3LYP-D3BJ_def2svp_opt.out", "w_cation_opt.out"),
    ],
)
def test_the_states_of_a_molecule_are_found_however_the_files_are_named(read, names):
    first = orca([(START, -76.1), (NEUTRAL, -76.4)], 0, 1, optimised=True)
    second = orca([(CATION, -75.95)], 1, 2, "UKS b3lyp def2-SVP D3BJ SlowConv Opt", optimised=True)
    roster = read(dict(zip(names, (first, second), strict=True)) | {"slurm-1.out": "queued"})
    (candidate,) = roster
    assert (candidate.id, candidate.smiles, output_levels(roster)) == ("w", "O", ["b3lyp-d3bj/def2-svp"])
    assert [frame.geometry for frame in candidate.frames] == [NEUTRAL, CATION]
    assert hartrees(roster, "adiabatic-ip") == pytest.approx([0.45])


def test_vertical_and_adiabatic_values_are_kept_apart(read):
    turned = Geometry.of(NEUTRAL.symbols, NEUTRAL.positions[:, ::-1] + 1)
    jobs = {"neutral": (NEUTRAL, -76.4, 0, 1), "cation_sp": (turned, -75.93, 1, 2)}
    files = {f"{name}_{job}.log": gaussian(*facts) for job, facts in jobs.items() for name in "ab"}
    roster = read(files, newline="\r\n")
    assert [len(candidate.frames) for candidate in roster] == [1, 1]  # the cation's own geometry is not known
    assert np.isnan(hartrees(roster, "adiabatic-ip", exact=True)).all()
    roster = read({"a_cation.log": gaussian(CATION, -75.95, 1, 2)})
    assert output_levels(roster) == ["b3lyp/6-31g(d)"]
    np.testing.assert_allclose(hartrees(roster, "vertical-ip"), [0.47, 0.47])
    np.testing.assert_allclose(hartrees(roster, "adiabatic-ip"), [0.45, np.nan])


def test_a_job_that_failed_gives_a_note_and_no_energy(read):
    good = orca([(NEUTRAL, -76.4)], 0, 1)
    files = {
        "a_neutral.out": good,
        "a_cation.out": orca([(CATION, -75.9)], 1, 2, finished=False),
        "b.out": good.replace("-76.400000000000", "-76.4 (SCF not fully converged!)"),
        "c.out": good.replace("0.770000", "********"),
    }
    a, b, c = roster = read(files)
    assert a.notes == ("a_cation.out: ORCA did not finish normally",)
    assert "did not converge" in b.problem
    assert "c.out: cclib cannot read it" in c.problem
    assert np.isnan(hartrees(roster, "adiabatic-ip")).all()


def test_an_excited_state_or_a_scan_is_not_taken_for_the_ground_state(read):
    excited = orca([(NEUTRAL, -76.1)], 0, 1).replace("FINAL", "CIS/TD-DFT TOTAL ENERGY\nFINAL")
    scan = gaussian(START, -76.3, 0, 1).replace(" Normal", " Summary of Optimized Potential Surface Scan\n Normal")
    assert all("its energy is not used" in c.problem for c in read({"a.out": excited, "b.log": scan}))


def test_the_jobs_of_one_gaussian_file_are_told_apart(read):
    def job(energy, before="", after=""):
        text = gaussian(NEUTRAL, energy, 0, 1)
        return text.replace(" SCF Done", f"{before}\n SCF Done").replace(" Normal", f"{after}\n Normal")

    jobs = [
        job(-76.41, before=" Solvent              : Water, Eps=  78.355300 Eps(inf)=   1.777849"),
        job(-76.40),
        job(-76.45).replace("Standard basis: 6-31G(d)", "General basis read from cards: "),
        job(-76.2, after=" E2(B2PLYP) =    -0.1000000000D+00 E(B2PLYP) =    -0.76300000000000D+02").replace(
            "B3", "B2P"
        ),
    ]
    (candidate,) = read({"w_b3lyp.log": "".join(jobs)})
    assert candidate.id == "w"
    assert {name.split(" by ")[1]: float(text) for name, text in candidate.columns.items()} == pytest.approx(
        {"b3lyp-pcm(water)/6-31g(d)": -76.41, "b3lyp/6-31g(d)": -76.4, "b3lyp": -76.45, "b2plyp/6-31g(d)": -76.3}
    )


def test_isomers_with_one_state_each_are_not_paired(read):
    atoms = ["H", "C", "N"]
    cyanide, isocyanide = (Geometry.of(atoms, [[0, 0, z], [0, 0, 0], [0, 0, 1.16]]) for z in (-1.07, 2.16))
    roster = read({"mol_1.out": orca([(cyanide, -93.4)], 0, 1), "mol_2.out": orca([(isocyanide, -92.9)], 1, 2)})
    assert list(roster.table["id"]) == ["mol_1", "mol_2"]


def test_a_folder_without_outputs_is_refused(read):
    with pytest.raises(InputError, match="of ORCA, Gaussian or Psi4"):
        read({"notes.log": "nothing"})
