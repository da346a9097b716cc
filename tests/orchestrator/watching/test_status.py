"""The snapshots, and the commands that print them."""

import json
import os
import re
import shlex
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from hostile import HOSTILE
from pools import QUICK, table
from typer.testing import CliRunner

from ccladder.chem.errors import CcladderError, InputError
from ccladder.chem.properties import UNBOUND
from ccladder.chem.readers.inputs import read_candidates
from ccladder.db.records import Decision, Detail
from ccladder.models.adviser import Adviser
from ccladder.orchestrator import Campaign
from ccladder.orchestrator.cli import app
from ccladder.orchestrator.commands import display
from ccladder.orchestrator.control.ledger import Ledger
from ccladder.orchestrator.control.reach import out_of_reach
from ccladder.orchestrator.recipes.ladder import recipes
from ccladder.orchestrator.recipes.prices import Prices
from ccladder.orchestrator.settings.spec import Spec
from ccladder.orchestrator.snapshots.failures import failure_groups, mend
from ccladder.orchestrator.snapshots.results import unbound


def test_status_gives_rungs_savings_and_failures(campaign):
    status = campaign.status()
    assert [(rung["level"], rung["done"]) for rung in status["rungs"]] == [("dft", 60), ("cc", 20)]
    assert (status["core_seconds"], status["core_seconds_saved"]) == (60 + 20 * 100, 38 * 100 - 60)
    assert {group["cause"]: group["examples"][0]["row"] for group in status["failures"]} == {"input": 7, "no-value": 8}
    said = display.summary(status, campaign.dir)
    assert "34.3 min spent; about 62.3 min saved" in said and "\x1b" not in said
    (command,) = re.findall(r"ccladder add .* --values .*", said)
    assert campaign.dir.samefile(shlex.split(command)[2])


def test_each_refusal_is_known_as_its_own_code_words_it():
    rung = "cbh2(mp2/6-31g//xtb:xtb//xtb)"
    spec = Spec(property="adiabatic-ip", reference="ccsd(t)/cc-pvdz", ladder=rung, max_heavy_atoms=2)
    pool = read_candidates(["CCC", "CCCC", "the table has no 9.0 GB of memory", "CCC[N+](=O)[O-]"])
    prices = Prices(pool, recipes(spec), [], memory=1)
    obstacles = out_of_reach(spec, pool, pd.Series([1, np.inf, np.inf, 1]), prices.obstacle)
    notes = [obstacles[row].reason for row in range(3)]
    rows = pd.DataFrame({"id": "m", "source": ["failed"] * 3 + ["predicted"] * 3, "note": notes + [""] * 3})

    ledger = Ledger(Mock(decisions=list), 6)
    ledger.request(4, "external:mine", "seed")
    ledger.answer("external:mine", {4: None})
    no_fragment = str(recipes(spec)[spec.ladder[0]].evaluate(pool[3], lambda task: None))
    others = {3: no_fragment, 5: "at charge 1, b3lyp/def2-svp found only saddle points"}
    failed = [Decision(row, "x", row, "seed", state="failed", detail=Detail((note,))) for row, note in others.items()]
    groups = failure_groups([*ledger.decisions(), *failed], rows)
    causes = {example["row"]: group["cause"] for group in groups for example in group["examples"]}
    assert causes == {0: "size-limit", 1: "too-large", 2: "input", 4: "given-up", 5: "chemistry"}


def test_check_names_its_columns_and_shows_the_rows_that_need_a_look(tmp_path):
    plain = "".join(f"m{n},{'C' * n}\n" for n in range(1, 30))
    (path := tmp_path / "m.csv").write_text(f"Compound,Structure\n{plain}methyl,[CH3]\nbad\x1b[2J,C1CC\n")
    said = CliRunner().invoke(app, ["check", str(path)]).output
    assert "id from 'Compound', smiles from 'Structure'" in said and "31 candidates: 30 usable, 1 rejected" in said
    assert "methyl" in said and "(bad\\x1b[2J)" in said


@pytest.mark.parametrize("name", [*HOSTILE, "-o", "two\nlines"])
def test_a_shell_reads_the_commands_that_mend_as_they_are_meant(name, tmp_path):
    group = {"cause": "error", "count": 1, "examples": [{"id": name, "row": 3}]}
    command = mend(group, "c", running=True).commands[0]
    script = f'ccladder() {{ printf "%s\\n" "$@"; }}; {command}'
    words = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()
    assert words == ["show", "c", *([name] if name in HOSTILE else ["--row", "3"])]
    assert not list(tmp_path.iterdir())


def test_coverage_is_of_the_intervals_that_were_given_at_the_time(tmp_path, monkeypatch):
    forecasts, held, advise, request = [], [], Adviser.advise, Ledger.request
    rows = table(60)
    truth = rows["cc"] * 23.060548

    def advising(*arguments):
        forecasts.append((advice := advise(*arguments)).forecast)
        return advice

    def requesting(ledger, row, *others):
        if forecasts[-1]:
            held.append(forecasts[-1].lower[row] <= truth[row] <= forecasts[-1].upper[row])
        request(ledger, row, *others)

    monkeypatch.setattr(Adviser, "advise", advising)
    monkeypatch.setattr(Ledger, "request", requesting)
    campaign = Campaign.replay(rows, "cc", cheap="dft", units="eV", budget=15, target="none", dir=tmp_path)
    status = campaign.resume(budget=30).status()
    overview = json.loads((tmp_path / "overview.json").read_text())
    assert overview["coverage"]["share"] == pytest.approx(np.cumsum(held) / np.arange(1, len(held) + 1))
    first, *_, last = overview["history"]
    assert first["references"] < 15 and last["references"] == 30
    assert (last["estimate"], last["actual"]) == pytest.approx((status["error"]["estimate"], status["error"]["actual"]))


def test_a_predicted_affinity_below_zero_is_called_unbound(tmp_path):
    rows = table(16).assign(dft=lambda t: t["dft"] - 10, cc=lambda t: t["cc"] - 10)
    options = {"property": "vertical-ea", "cheap": "dft", "units": "eV", "budget": 6, "target": "none"}
    results = Campaign.replay(rows, "cc", dir=tmp_path, **options).results().query("source == 'predicted'")
    assert list(results["note"] == UNBOUND) == list(results["value"] < 0) and results["note"].nunique() == 2

    spec, pool = Spec(property="reduction-potential", solvent="water"), read_candidates(["CC", "CC", "C[NH3+]"])
    potentials = np.array([-30.0, -70, -70])  # kcal/mol; the electrode is at about 99
    assert list(unbound(spec, pool, potentials, np.full(3, 50.0))) == [False, True, False]


def test_no_name_reaches_a_batch_script_or_the_schedulers_commands(tmp_path, monkeypatch):
    (programs := tmp_path / "bin").mkdir()
    for name in ("sbatch", "scancel", "squeue", "sacct"):
        record = f'echo "$0 $*" >>{tmp_path}/asked; [ ! -f "$1" ] || cat "$1" >>{tmp_path}/asked'
        (programs / name).write_text(f"#!/bin/sh\n{record}\nexit 1\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    (site := tmp_path / "site.toml").write_text(
        'provider = "slurm"\naddress = "127.0.0.1"\npoll = "0.1s"\nmemory = "1GB"'
    )
    pool = pd.DataFrame({"id": HOSTILE, "smiles": ["C", "N", "O", "F", "CC"]})
    options = {"property": QUICK[1], "reference": QUICK[3], "site": site, "workers": 1}
    with pytest.raises(CcladderError, match="batch jobs do not start"):
        Campaign.run(pool, dir=tmp_path / "c", **options)
    asked = (tmp_path / "asked").read_text()
    assert "#SBATCH" in asked and "process_worker_pool" in asked
    assert not [part for part in ("window.ran", "calc'", "../x", "DROP", "touch") if part in asked]
    with pytest.raises(InputError, match="special characters"):
        Campaign.run(pool, dir=tmp_path / HOSTILE[-1], **options)


@pytest.mark.parametrize("arguments", [["--help"], ["status", "."]])
def test_help_and_status_import_no_heavy_library(arguments, original):
    command = [sys.executable, "-P", "-X", "importtime", "-m", "ccladder.orchestrator", *arguments]
    done = subprocess.run(command, cwd=original.dir, capture_output=True, text=True, check=True)
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    heavy = {"numpy", "pandas", "pyarrow", "scipy", "torch", "pyscf", "rdkit", "sqlalchemy", "parsl", "dask", "jinja2"}
    assert "typer" in imported and not imported & heavy
