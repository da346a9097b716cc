"""What the dashboard's server and the report read, and whom it answers."""

import json
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import pandas as pd
import pytest
from pools import table

from ccladder.chem.errors import InputError
from ccladder.orchestrator import Campaign
from ccladder.orchestrator.commands import display
from ccladder.orchestrator.folder import NEAREST
from ccladder.orchestrator.pages import server


def fetch(url, opener=None, method="GET", **headers):
    try:
        with (opener or build_opener(ProxyHandler({}))).open(Request(url, headers=headers, method=method)) as answer:
            return answer.status, answer.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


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


def test_a_password_in_the_arguments_is_hidden_from_other_users(ccladder, campaign):
    process = ccladder.start("dashboard", campaign.dir, "--port", 0, "--db", "postgresql://me:sesame@127.0.0.1/x")
    assert process.stdout.readline().startswith("http://")
    assert b"sesame" not in Path(f"/proc/{process.pid}/cmdline").read_bytes()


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
        browser = build_opener(ProxyHandler({}), cookies := HTTPCookieProcessor())
        assert fetch(url, browser)[0] == 200 and not cookies.cookiejar
        monkeypatch.setattr(server.os, "getuid", lambda: -1)  # it now belongs to someone else
        assert [fetch(address, browser)[0] for address in (plain, f"{plain}?token=%C3%A9")] == [403, 403]
        assert [fetch(address, browser)[0] for address in (url, plain)] == [200, 200]
