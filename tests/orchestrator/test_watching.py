"""Status, provenance and the dashboard's server, on replayed campaigns."""

import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from typing import get_args
from unittest.mock import Mock
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import numpy as np
import pandas as pd
import pytest
from hostile import HOSTILE
from openpyxl import load_workbook
from pools import QUICK, table
from rdkit import Chem
from typer.testing import CliRunner

from ccladder.chem.errors import CcladderError, InputError
from ccladder.chem.properties import UNBOUND
from ccladder.chem.readers.inputs import read_candidates
from ccladder.db import reader
from ccladder.db.records import Decision, Detail
from ccladder.models.adviser import Adviser
from ccladder.models.records import Strategy
from ccladder.orchestrator import Campaign
from ccladder.orchestrator.cli import app
from ccladder.orchestrator.commands import display
from ccladder.orchestrator.commands.account import account
from ccladder.orchestrator.control.ledger import Ledger
from ccladder.orchestrator.control.reach import out_of_reach
from ccladder.orchestrator.folder import NEAREST
from ccladder.orchestrator.pages import server
from ccladder.orchestrator.pages.methods import methods
from ccladder.orchestrator.recipes.ladder import recipes
from ccladder.orchestrator.recipes.prices import Prices
from ccladder.orchestrator.settings.spec import Spec
from ccladder.orchestrator.snapshots.failures import failure_groups, mend
from ccladder.orchestrator.snapshots.overview import geometries_document
from ccladder.orchestrator.snapshots.results import status_document, unbound
from ccladder.orchestrator.watching import provenance

ROWS = table(60)
ROWS.loc[:7, "id"] = [*HOSTILE, "twin", "twin", "bell\a\x1b[2J"]
ROWS.loc[7, "smiles"], ROWS.loc[8, "cc"] = "C1CC", np.nan


def replay(folder, **options):
    settings = {"cheap": "dft", "units": "eV", "costs": "dft=1,cc=100", "budget": 20, "target": "1 meV"}
    return Campaign.replay(ROWS, "cc", dir=folder, **settings | options)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return replay(tmp_path_factory.mktemp("watched") / "c")


@pytest.fixture
def campaign(original, tmp_path):
    return Campaign(shutil.copytree(original.dir, tmp_path / "a 'copy' ?#%"))


def fetch(url, opener=None, method="GET", **headers):
    try:
        with (opener or build_opener(ProxyHandler({}))).open(Request(url, headers=headers, method=method)) as answer:
            return answer.status, answer.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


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


def test_check_prints_a_rejected_name_as_text(tmp_path):
    (path := tmp_path / "m.csv").write_text("id,smiles\nbad\x1b[2J,C1CC\n")
    assert "(bad\\x1b[2J)" in CliRunner().invoke(app, ["check", str(path)]).output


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


def test_show_explains_each_kind_of_row(campaign):
    results = campaign.results()
    shown = {source: campaign.show(row=int(rows[-1])) for source, rows in results.groupby("source").groups.items()}
    neighbours = [other["row"] for other in shown["predicted"]["model"]["neighbours"]]
    assert list(results["source"][neighbours]) == ["computed"] * 4
    assert "not sent to the reference" in shown["predicted"]["why"]
    assert shown["computed"]["requests"][0]["value"] == pytest.approx(ROWS["cc"][shown["computed"]["row"]])
    assert "was sent to the reference because" in shown["computed"]["why"]
    assert "the table has no cc" in shown["extrapolated"]["why"]
    assert "not a valid SMILES" in account(shown["failed"]) and "\x1b" not in account(shown["failed"])
    assert campaign.show("twin")["namesakes"] == [6]
    assert "CBH-1" in campaign.show(results["smiles"][20])["reactions"]
    assert json.loads(json.dumps(shown, allow_nan=False))["failed"]["value"] is None
    for arguments, named in [(["TWI"], "did you mean 'twin'"), ([None, 60], "no row 60"), (["twin", 9], "not 'twin'")]:
        with pytest.raises(InputError, match=named):
            campaign.show(*arguments)


@pytest.mark.parametrize(("low", "named"), [("gfn2-xtb", "Mulliken"), ("b3lyp/def2-svp", "natural")])
def test_a_charge_loss_names_the_level_that_gave_it(low, named):
    states = [{"charge": n, "populations": [9.0 - n], "geometry": None} for n in (0, 1)]
    site = provenance._site([{"level": f"cbh2(g4mp2:{low}//xtb)", "states": states}])
    assert (site["method"], site["losses"]) == (f"{named} populations at {low}", [1])


def test_a_predicted_affinity_below_zero_is_called_unbound(tmp_path):
    rows = table(16).assign(dft=lambda t: t["dft"] - 10, cc=lambda t: t["cc"] - 10)
    options = {"property": "vertical-ea", "cheap": "dft", "units": "eV", "budget": 6, "target": "none"}
    results = Campaign.replay(rows, "cc", dir=tmp_path, **options).results().query("source == 'predicted'")
    assert list(results["note"] == UNBOUND) == list(results["value"] < 0) and results["note"].nunique() == 2

    spec, pool = Spec(property="reduction-potential", solvent="water"), read_candidates(["CC", "CC", "C[NH3+]"])
    potentials = np.array([-30.0, -70, -70])  # kcal/mol; the electrode is at about 99
    assert list(unbound(spec, pool, potentials, np.full(3, 50.0))) == [False, True, False]


def test_the_numbers_that_come_with_a_value_are_exported_in_its_units(tmp_path, monkeypatch):
    detail, fill = Detail(extras={"zpe_change": 23.060548, "mr_imbalance": 2.5, "t1_sum": 0.1}), Ledger.fill
    monkeypatch.setattr(Ledger, "fill", lambda ledger, rows: fill(ledger, [replace(r, detail=detail) for r in rows]))
    campaign = replay(tmp_path, budget=4)
    results = campaign.results("meV")
    computed = results.query("source == 'computed'")
    assert results["zpe_change"].count() == 4 and "t1_sum" not in results
    np.testing.assert_allclose(computed[["zpe_change", "mr_imbalance"]], [[1000, 2.5]] * 4, rtol=1e-6)
    (request,) = campaign.show(row=int(computed.index[0]))["requests"]
    assert request["extras"] == pytest.approx({"zpe_change": 1, "mr_imbalance": 2.5})


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({}, ["CCSD(T)/CBS (Raghavachari", "Helgaker", "B3LYP/def2-SVP (Becke", "without zero-point"], ["SMD", "FNO"]),
        ({"reference": "g4mp2"}, ["G4(MP2) (Curtiss", "with zero-point"], ["Helgaker"]),
        ({"solvent": "water", "electrode": "fc"}, ["SMD (Marenich", "Fc/Fc+ (4.91 V", "outside the error"], ["gas"]),
        ({"reference": "external:orca"}, ["orca, from another program"], ["zero-point", "Raghavachari"]),
    ],
)
def test_the_methods_say_what_was_done_and_list_what_they_cite(campaign, options, said, unsaid):
    spec = Spec(property="adiabatic-ip", ladder="mp2/dz,fno-ccsd(t)/dz", **options)
    status = campaign.status() | status_document(spec, campaign.results(), None, pd.Categorical(["b3lyp/def2-svp"]))
    status["rungs"] = [{"level": "mp2/dz", "done": 60}, {"level": "fno-ccsd(t)/dz", "done": 0}]
    found = methods(status, campaign._watcher.overview() | {"spec": spec.model_dump()})
    assert [text for text in said + unsaid if text in found.paragraph] == said
    cited = re.findall(r"[(;] ?([A-Z][^();]+, \d{4})", found.paragraph)
    assert sorted(cited) == [entry[: re.search(r"\d{4}", entry).end()] for entry in found.references]


@pytest.mark.parametrize(
    ("smiles", "where", "held"),
    [("CCO", "GFN2-xTB", False), ("[He]->[Fe+2]<-[He]", "B3LYP/LACVP*", True), ("O->[Fe+2]", "B3LYP/def2-SVP", False)],
)
def test_the_methods_give_the_geometries_that_the_rungs_used(campaign, smiles, where, held):
    spec = Spec(property="energy", reference="ccsd(t)/cc-pvdz", ladder="pbe/cc-pvdz", revision=2)
    used = geometries_document(spec, read_candidates([smiles], multiplicity=1))
    status = campaign.status() | {"rungs": [{"level": "pbe/cc-pvdz", "done": 1}], "geometry": "b3lyp/def2-svp"}
    paragraph = methods(status, campaign._watcher.overview() | {"spec": spec.model_dump()} | used).paragraph
    assert f"PBE/cc-pVDZ, at {where} " in paragraph and ("held in place" in paragraph) == held


@pytest.mark.parametrize("strategy", get_args(Strategy))
def test_every_strategy_can_be_shown_and_reported(campaign, strategy):
    status, overview = campaign.status() | {"strategy": strategy}, campaign._watcher.overview()
    (campaign.dir / "status.json").write_text(json.dumps(status))
    learner = campaign.show(row=8)["model"]["learner"]
    assert learner[1:] in methods(status, overview | {"spec": overview["spec"] | {"strategy": strategy}}).paragraph


def test_an_export_keeps_the_columns_that_others_were_chosen_over(tmp_path):
    rows = table(3).rename(columns={"id": "name"}).assign(cas=["50-0", "51-0", "52-0"], charge=["0", "", ""])
    campaign = Campaign.replay(rows, "cc", id_column="cas", units="eV", budget=3, dir=tmp_path / "c")
    results = campaign.results()
    assert list(results["id"]) == list(rows["cas"]) and list(results["name"]) == list(rows["name"])
    assert "input_smiles" not in results
    campaign.export(tmp_path / "out.sdf")
    assert [molecule.GetProp("charge") for molecule in Chem.SDMolSupplier(str(tmp_path / "out.sdf"))] == ["0"] * 3


def test_a_complex_with_no_smiles_is_drawn_from_its_geometry(tmp_path):
    frames = [f"3\nid=c{n} charge=2\nFe 0 0 0\nC 0 0 {1.9 + n / 20}\nO 0 0 {3.03 + n / 20}\n" for n in range(3)]
    (tmp_path / "c.xyz").write_text("".join(frames))
    rows = pd.DataFrame({"id": ["c0", "c1", "c2"], "cc": [1.0, 2.0, 3.0]})
    campaign = Campaign.replay(rows, "cc", structures=tmp_path / "c.xyz", units="eV", budget=2, dir=tmp_path / "c")
    pd.read_parquet(roster := campaign.dir / "candidates.parquet").to_parquet(roster, row_group_size=2)
    assert {row: c.id for row, c in campaign._watcher.listing().candidates([2, 1, 3]).items()} == {1: "c1", 2: "c2"}
    campaign.report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count(">F</text>") == 3


def test_values_by_hand_test_the_forecasts_that_went_out_with_them(tmp_path):
    rows = table(20)
    options = {"property": "vertical-ip", "reference": "external:mine", "cheap": "dft", "units": "eV"}
    campaign = Campaign.run(rows.drop(columns="cc"), dir=tmp_path / "c", **options)
    for _ in range(2):
        batch = campaign.suggest(4)
        assert campaign.show(batch["id"][0])["requests"][0]["calculations"] == []
        campaign.add(rows[rows["id"].isin(batch["id"])][["id", "cc"]].rename(columns={"cc": "value"}))
    assert "ccladder suggest" in display.summary(campaign.resume().status(), campaign.dir)
    assert campaign._watcher.overview()["scored"]["id"] == list(batch["id"])
    campaign.report(tmp_path / "report.html")
    assert "against reference values" in (tmp_path / "report.html").read_text()


def test_watching_takes_no_write_lock_and_changes_no_file(campaign, tmp_path):
    before = {path: path.read_bytes() for path in campaign.dir.iterdir()}
    with closing(sqlite3.connect(campaign.dir / "campaign.db", isolation_level=None)) as controller:
        controller.execute("BEGIN IMMEDIATE")
        assert campaign.show("twin")["problem"] is None and len(campaign.ledger()) == 20
        campaign.export(tmp_path / "out.sdf")
        with campaign.dashboard(0) as url:
            controller.executescript("BEGIN EXCLUSIVE")  # as while it commits
            assert fetch(url)[1].count('<svg class="chart"') == 4
    assert {path: path.read_bytes() for path in campaign.dir.iterdir()} == before


def test_a_controller_on_another_host_is_running_until_it_falls_silent(campaign):
    status = campaign.status()
    status |= {"state": "running", "controller": status["controller"] | {"host": "node17"}}
    (path := campaign.dir / "status.json").write_text(json.dumps(status))
    attempt = campaign.dir / "attempts" / "key" / "name"
    attempt.mkdir(parents=True)
    now = path.stat().st_mtime
    outcome = {"cause": "lost", "exit_status": 0, "host": "node18", "started": now - 9, "ended": now + 600}
    (attempt / "outcome.json").write_text(json.dumps(outcome))
    assert [found["host"] for found in campaign._watcher.under_way()] == ["node18"]
    with campaign.dashboard(0) as url:
        assert "The campaign is running." in fetch(url)[1]
        os.utime(path, (0, 0))
        assert "The campaign was interrupted." in fetch(url)[1]


def test_a_campaign_of_the_first_release_is_shown_from_its_ledger(campaign, tmp_path):
    status, expected = campaign.status(), json.loads((campaign.dir / "overview.json").read_text())
    new = {"updated", "conditions", "rungs", "workers", "failures", "core_seconds_saved", "zpe", "solvent"}
    (campaign.dir / "status.json").write_text(json.dumps({key: status[key] for key in status.keys() - new}))
    (campaign.dir / "overview.json").unlink()
    results = pd.read_parquet(path := campaign.dir / "results.parquet")
    results.drop(columns=list(results.filter(like=NEAREST))).to_parquet(path)

    assert "20 computed" in display.summary(campaign.status(), campaign.dir)
    recovered = campaign._watcher.overview()
    assert recovered["scored"] == expected["scored"]
    assert recovered["status"] == {key: status[key] for key in ("rungs", "failures")}
    campaign.report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count("This was not recorded") == 2
    assert campaign.show(row=8, output=tmp_path / "row.html")["model"]["neighbours"] == []


def test_the_server_answers_only_its_user_and_only_reads(campaign, monkeypatch):
    with campaign.dashboard(0) as url:
        plain = url.partition("?")[0]
        assert plain.startswith("http://127.0.0.1:")
        assert fetch(f"{plain}?page=x&sort=nothing&source=%00&q=%27%28")[0] == 200
        assert [fetch(plain + path)[0] for path in ("campaign.db", "candidate/60", "candidate/59")] == [404, 404, 200]
        assert fetch(plain, method="POST")[0] == 501
        assert fetch(plain, Host="elsewhere.invalid")[0] == 403
        with pytest.raises(InputError, match="in use"), campaign.dashboard(int(re.findall(r":(\d+)/", url)[0])):
            pass
        monkeypatch.setattr(server.os, "getuid", lambda: -1)  # it now belongs to someone else
        browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        assert [fetch(address, browser)[0] for address in (plain, f"{plain}?token=%C3%A9", url, plain)] == [
            403,
            403,
            200,
            200,
        ]


def test_names_stay_text_in_the_database_and_in_every_export(db, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_PAGE", 3)
    campaign = replay(tmp_path / "deep" / "c", db=db, budget=8)
    assert [campaign.show(name)["id"] for name in HOSTILE] == HOSTILE
    ledger = campaign.ledger()
    assert list(ledger["id"]) == list(ROWS["id"][ledger["row"]]) and len(ledger) == 8
    for kind in ("csv", "xlsx", "parquet", "sdf"):
        campaign.export(tmp_path / f"out.{kind}")
    cells = [row[0] for row in load_workbook(tmp_path / "out.xlsx").active["A2:A6"]]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in HOSTILE]
    assert list(pd.read_csv(tmp_path / "out.csv")["id"][:5]) == ["'" * (name[0] == "=") + name for name in HOSTILE]
    assert list(pd.read_parquet(tmp_path / "out.parquet")["id"][:5]) == HOSTILE
    assert [Chem.SDMolSupplier(str(tmp_path / "out.sdf"))[n].GetProp("_Name") for n in range(5)] == HOSTILE
    assert Chem.SDMolSupplier(str(tmp_path / "out.sdf"))[0].GetProp("multiplicity") == "1"
    assert not [path for path in tmp_path.rglob("*") if path.name in ("x", "ran")]

    if "postgres" in db:  # without the password, the snapshots still tell much
        locked_out = Campaign(campaign.dir)
        assert "password" in locked_out.show(row=8)["problem"] and locked_out.show(row=8)["model"]["neighbours"]
        locked_out.report(tmp_path / "report.html")
        assert "sesame" not in (tmp_path / "report.html").read_text()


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
