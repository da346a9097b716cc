"""The user's own program as a level that Parsl's workers run, and the how-to that uses it."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest
from outputs import iron_outputs
from typer.testing import CliRunner

from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.orchestrator import Campaign
from ccladder.orchestrator.cli import app
from ccladder.orchestrator.settings.programs import Program, with_program
from ccladder.workers import runtime
from ccladder.workers.calculations import REVISION, Calculation, Limits
from ccladder.workers.failures import WorkerUnfit
from ccladder.workers.tether import is_alive

ROOT = Path(__file__).parents[2]
TEMPLATE = "{{ charge }} {{ multiplicity }}\n{{ geometry }}\n"
#: Stands in for ORCA. It reads the input that the shipped template makes.
ORCA = f"""#!{sys.executable} -IS
import re, sys
spin, atoms = re.search(r"\\* xyz 2 (\\d)\\n(.*)\\n\\*", open(sys.argv[1]).read(), re.S).groups()
field = sum(dict(Fe=0, He=0, Ne=1.5, Ar=3, Kr=5)[line.split()[0]] for line in atoms.splitlines())
print("FINAL SINGLE POINT ENERGY", -1300 - field + (spin == "5") * (-30 + field + 0.02 * field**2) / 627.5094740631)
print("****ORCA TERMINATED NORMALLY****")
"""


def test_the_commands_of_the_iron_how_to_reach_a_true_claim(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    truth = pd.Series(iron_outputs(tmp_path / "outputs"))
    shutil.copy(ROOT / "deploy" / "orca-dlpno.inp", tmp_path)
    Path("orca.toml").write_text((ROOT / "deploy" / "orca.toml").read_text().replace("workers = 2", "workers = 1"))
    Path("orca").write_text(ORCA)
    Path("orca").chmod(0o755)
    page = (ROOT / "docs" / "howto-iron.md").read_text().replace("\\\n", "").replace("-n 20", "-n 6")
    states = []
    for line in re.findall(r"^ccladder (.*)", page, re.MULTILINE):
        words = shlex.split(line, comments=True)
        if words[0] == "add":  # one job is still running
            ids = pd.read_csv("batch.csv")["id"][1:]
            truth[ids].rename("value").rename_axis("id").to_csv("values.csv")
        ended = CliRunner().invoke(app, words, catch_exceptions=False)
        assert ended.exit_code == 0, ended.output
        states += [Campaign("iron").status()] if words[0] in ("run", "resume") else []
    assert [status["state"] for status in states] == ["waiting", "waiting", "target-met"]
    assert (states[1]["calculations"]["attempts"], states[1]["ladder"]) == (0, ["b3lyp-d3bj/def2-svp"])
    results, campaign = pd.read_csv("splittings.csv", index_col="id"), Campaign("iron")
    errors, computed = (results["value"] - truth).abs(), results["source"] == "computed"
    assert errors[results["source"] != "predicted"].max() < 1e-4
    assert errors.mean() <= states[2]["error"]["upper_bound"]
    assert 0 < 2 * computed.sum() <= len(list(Path("iron/program-outputs").iterdir()))
    assert set(campaign.attempts()["label"]) == {"energy external:dlpno"}

    Path("orca-dlpno.inp").write_text(Path("orca-dlpno.inp").read_text().replace("TZVP", "SVP"))
    with pytest.raises(InputError, match="template of external:dlpno cannot change"):
        campaign.resume(target="0.01 kcal/mol")


@pytest.fixture
def attempt(tmp_path):
    """One attempt at a program that is a line of Python."""

    def run(script, *arguments, program=sys.executable, **limits):
        command = [program, "-ISc", f"import os, subprocess, sys, time; {script}", *arguments]
        level = Program(command=command, template=TEMPLATE, energy=r"E = (\S+)", finished="bye", unconverged="no SCF")
        task = Calculation("energy", 0, 1, "external:mine", geometry=Geometry.of(["He"], [0, 0, 0]))
        (tmp_path / "attempts").mkdir(exist_ok=True)
        limits = Limits(**{"memory": 2**31, "program": program} | limits)
        return runtime.run(with_program(task, {task.method: level}), limits, tmp_path / "attempts/key/a", REVISION)

    return run


def test_the_last_energy_counts_and_no_shell_sees_the_arguments(attempt, tmp_path):
    words = f"$(touch {tmp_path}/ran); `touch {tmp_path}/ran`"
    outcome = attempt("print(sys.argv[1], open('job.inp').read(), 'E = 1 E = -0.29D+01 bye')", words)
    assert outcome.result.energies == {"external:mine": -2.9}
    assert next(tmp_path.glob("program-outputs/He_q0_m1_*.out")).read_text().startswith(f"{words} 0 1\nHe ")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("script", "cause", "reason"),
    [
        ("print('E = -2.9 no SCF bye')", "chemistry", "did not converge"),
        ("print('E = -2.9 bye'); sys.exit(3)", "error", "status 3"),
        ("print('E = -2.9')", "error", "lacks 'bye'"),
        ("print('E = nan bye')", "error", "no number"),
        ("os.kill(os.getppid(), 10)", "error", "status -10"),
        ("held = b'x' * 2**29; time.sleep(300)", "memory", "more than a worker's"),
    ],
)
def test_a_program_that_fails_gives_a_cause_and_no_energy(attempt, script, cause, reason):
    held = psutil.Process().memory_info().rss  # by the fork of this process, which has the same limit
    outcome = attempt(script.replace("2**29", str(held + 2**27)), memory=held + 2**26)
    assert (outcome.result, outcome.cause) == (None, cause)
    assert reason in outcome.reason


def test_mpi_is_told_to_share_the_node_unless_the_user_says_otherwise(attempt, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_rmaps_base_oversubscribe", "0")
    outcome = attempt("print(sorted(v for k, v in os.environ.items() if k.startswith('OMPI_MCA')))")
    assert outcome.log_tail.strip() == "['0', 'none']"


def test_an_unconverged_output_is_kept_and_a_killed_attempts_scratch_is_not(attempt, tmp_path):
    (tmp_path / "attempts/key/killed").mkdir(parents=True)
    for name in ("killed", "another"):
        (tmp_path / f"scratch/ccladder-{name}-x").mkdir(parents=True)
    assert attempt("print('no SCF')", scratch=str(tmp_path / "scratch")).cause == "chemistry"
    assert next(tmp_path.glob("program-outputs/*")).read_text() == "no SCF\n"
    assert [path.name for path in (tmp_path / "scratch").iterdir()] == ["ccladder-another-x"]


def test_all_that_a_program_started_ends_with_its_attempt(attempt, tmp_path, until):
    script = "print(subprocess.Popen(['sleep', '300']).pid, flush=True); os.kill(os.getppid(), 9); time.sleep(300)"
    outcome = attempt(script)
    assert outcome.cause == "lost"
    pid = int(outcome.log_tail)
    until(lambda: not psutil.pid_exists(pid) or not is_alive(psutil.Process(pid)))
    assert attempt("time.sleep(300)", seconds=0.2).cause == "timeout"
    with pytest.raises(WorkerUnfit, match="cannot run no-such-program"):
        attempt("", program="no-such-program")


@pytest.mark.parametrize(
    ("template", "setting", "named"),
    [
        (TEMPLATE.replace("{{ charge }}", "0"), "", "lacks {{ charge }}"),
        (TEMPLATE + "{{ name }}", "", "'name' is undefined"),
        (TEMPLATE, "input = '../job.inp'", "levels.external:mine.input"),
        (TEMPLATE, "finished = '('", "not a regular expression"),
    ],
)
def test_a_bad_level_is_named_before_anything_runs(tmp_path, template, setting, named):
    (tmp_path / "job.txt").write_text(template)
    (tmp_path / "site.toml").write_text(f"[levels.Mine]\ntemplate='job.txt'\ncommand='a b'\nenergy='(.*)'\n{setting}")
    with pytest.raises(InputError, match=re.escape(named)):
        Campaign.plan(["O"], property="energy", reference="external:mine", site=tmp_path / "site.toml")


@pytest.mark.skipif(not shutil.which("psi4"), reason="Psi4 is not on the PATH")
def test_psi4_is_the_reference_and_its_outputs_can_be_read_back(tmp_path):
    # QM9's water, whose vertical IP at this level is 275.45 kcal/mol by PySCF.
    atoms = "O -0.034360 0.977540 0.007602\nH 0.064766 0.020572 0.001535\nH 0.871790 1.300792 0.000693"
    (tmp_path / "water.xyz").write_text(f"3\n0 1 water\n{atoms}\n")
    options = {"reference": "external:psi4", "site": ROOT / "deploy" / "psi4.toml", "ladder": "none", "workers": 1}
    campaign = Campaign.run(tmp_path / "water.xyz", property="vertical-ip", dir=tmp_path / "campaign", **options)
    assert campaign.results("kcal/mol")["value"][0] == pytest.approx(275.45, abs=0.1)
    for path in campaign.dir.glob("program-outputs/*"):
        path.rename(path.with_name(f"water_{path.name.split('_')[1]}.out"))
    options = {"property": "vertical-ip", "reference": "external:other", "units": "kcal/mol", "dir": tmp_path / "next"}
    (row,) = Campaign.run(campaign.dir / "program-outputs", **options).results().to_dict("records")
    assert (row["id"], row["ccsd(t)/cc-pvdz"]) == ("water", pytest.approx(275.45, abs=0.1))
    assert row["hf/cc-pvdz"] == pytest.approx(250.36, abs=0.1)
