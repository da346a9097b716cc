"""The controller, ledger and exports, through the Python API on a table."""

import json
import sqlite3
from contextlib import ExitStack, closing

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from pools import table
from rdkit import Chem

from ccladder.chem.errors import InputError
from ccladder.orchestrator import Campaign

TABLE = table(60)


@pytest.fixture
def replay(tmp_path):
    def run(rows=TABLE, name="campaign", **options):
        return Campaign.replay(rows, "cc", **{"dir": tmp_path / name, "cheap": "dft", "units": "eV"} | options)

    return run


@pytest.mark.parametrize("strategy", ["default", "paper", "random"])
def test_a_budget_is_spent_in_full_and_the_rest_predicted(replay, strategy):
    campaign = replay(target="none", budget=20, strategy=strategy)
    results, status = campaign.results(), campaign.status()
    computed, predicted = (results["source"] == source for source in ("computed", "predicted"))
    assert (status["state"], computed.sum(), predicted.sum()) == ("budget-spent", 20, 40)
    np.testing.assert_allclose(results["value"][computed], TABLE["cc"][computed])
    assert results[predicted].eval("lower < value < upper and latent_distance > 0").all()
    assert status["error"]["actual"] == pytest.approx((results["value"] - TABLE["cc"]).abs().mean())
    assert status["error"]["actual"] < (TABLE["dft"] - TABLE["cc"]).abs().mean() / 3


def test_a_campaign_stops_by_itself_with_a_true_claim(replay, db):
    status = replay(target="0.05 eV", db=db).status()
    assert (status["state"], status["target"]) == ("target-met", pytest.approx(0.05))
    assert status["error"]["actual"] <= status["error"]["upper_bound"] <= 0.05
    assert status["candidates"]["predicted"] > 10


def test_a_seed_fixes_the_run_and_unpaid_labels_do_not_steer_it(replay):
    first = replay(budget=15, target="none", seed=4, workers=3)
    hidden = TABLE.assign(cc=TABLE["cc"].where(first.results()["source"] == "computed", 99.0), leak=TABLE["cc"])
    second = replay(hidden, "second", budget=15, target="none", seed=4, workers=3)
    pd.testing.assert_frame_equal(first.ledger(), second.ledger())
    pd.testing.assert_series_equal(first.results()["value"], second.results()["value"])


def test_repeating_a_run_resumes_it_and_only_some_options_may_change(replay):
    before = replay(budget=8, target="none").ledger()
    assert replay(budget=8, target="none").ledger().equals(before)
    after = replay(budget=12).ledger()
    assert (len(after), after[:8].equals(before)) == (12, True)
    with pytest.raises(InputError, match="seed cannot change"):
        replay(seed=1)
    with pytest.raises(InputError, match="other candidates"):
        replay(TABLE[1:])


def test_rungs_are_paid_for_and_a_budget_in_core_time_holds(replay):
    rows = TABLE.assign(middle=TABLE["cc"] + 0.1, seconds=np.linspace(50, 150, 60))
    campaign = replay(rows, ladder="middle", costs="dft=1,middle=5,cc=seconds", budget="0.5core-h", target="none")
    spent = campaign.status()["core_seconds"]
    assert spent == pytest.approx(60 + campaign.ledger()["core_seconds"].sum())
    assert 1800 - 150 < spent <= 1800


def test_every_row_has_a_value_or_a_reason(replay):
    rows = TABLE.copy()
    rows.loc[0, "smiles"], rows.loc[1, "cc"], rows.loc[2, "dft"] = "C1CC", np.nan, np.nan
    campaign = replay(rows, budget=10, target="none")
    results = campaign.results()
    assert list(results["source"][:2]) == ["failed", "extrapolated"]
    assert "not a valid SMILES" in results["note"][0]
    assert list(results["value"].isna()) == [True] + [False] * 59
    assert campaign.status()["error"]["covers"] == 58


@pytest.mark.parametrize("scheduler", ["local", "distributed"])
def test_a_wide_pool_goes_through_dask_in_partitions(replay, monkeypatch, scheduler):
    for name, size in [("control.learning.WIDEST", 30), ("control.subjects._WIDE_PARTITION", 25)]:
        monkeypatch.setattr(f"ccladder.orchestrator.{name}", size)
    monkeypatch.setattr("ccladder.chem.roster._PARTITION", 25)
    with ExitStack() as stack:
        address = None
        if scheduler == "distributed":
            from distributed import LocalCluster

            cluster = LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
            address = stack.enter_context(cluster).scheduler_address
        campaign = replay(budget=20, target="none", dask=address)
    assert len(list(campaign.dir.glob("features/*.parquet"))) == 3
    assert list(campaign.results()["id"]) == list(TABLE["id"])
    assert campaign.status()["error"]["actual"] < 0.05
    assert (campaign.predict(TABLE[:5])["value"] - TABLE["cc"][:5]).abs().max() < 0.15


def test_hits_are_found(replay):
    results = replay(find="lowest 5").results()
    assert set(results["id"][results["hit"]]) == set(TABLE.nsmallest(5, "cc")["id"])
    assert results["hit_probability"].between(0, 1).all()


def test_a_model_serves_new_molecules_and_a_later_campaign(replay):
    earlier, new = replay(TABLE[:40], budget=25, target="none"), TABLE[40:].reset_index(drop=True)
    strange = pd.DataFrame({"id": ["silane", "bad"], "smiles": ["[SiH4]", "C("], "dft": [11.0, 9.0]})
    predicted = earlier.predict(pd.concat([new.drop(columns="cc"), strange]))
    assert (predicted["value"][:20] - new["cc"]).abs().mean() < 0.05
    assert list(predicted["source"][20:]) == ["extrapolated", "failed"]
    cold, warm = (replay(new, n, budget=2, target="none", start_from=s) for n, s in [("c", None), ("w", earlier.dir)])
    assert warm.status()["error"]["actual"] < cold.status()["error"]["actual"]


def test_candidates_and_known_values_are_added_once(replay):
    campaign = replay(TABLE[:40], target="0.05 eV")
    unknown = campaign.results().query("source == 'predicted'").index[:3]
    for _ in range(2):
        campaign.add(TABLE[40:])
        campaign.add(TABLE.loc[unknown, ["id", "cc"]], values="cc", units="eV")
    before = len(campaign.ledger())
    results, ledger = campaign.resume().results(), campaign.ledger()
    assert list(results["id"]) == list(TABLE["id"])
    assert list(results.index[results["source"] == "imported"]) == list(unknown)
    # The earlier audit could not have drawn the newcomers, so the claim needs a new one.
    assert campaign.status()["state"] == "target-met"
    assert (ledger["why"][before:] == "audit").sum() >= 3


def test_added_rows_keep_their_cheap_values_and_bad_ones_are_refused_whole(replay):
    campaign = replay(TABLE[:20], budget=5, target="none")
    with pytest.raises(InputError, match="plain number"):
        campaign.add(TABLE[20:22].assign(dft=["8,12", "9,5"]))
    campaign.add(TABLE[20:22].rename(columns={"dft": "DFT"}))
    np.testing.assert_allclose(campaign.resume().results()["dft"], TABLE["dft"][:22])


def test_predictions_outlast_a_resume_that_is_cut_short(replay):
    def interrupt(status):
        if status["state"] == "running":
            raise KeyboardInterrupt

    campaign = replay(budget=5, target="none")
    before = campaign.results()
    with pytest.raises(KeyboardInterrupt):
        campaign.resume(interrupt, budget=9)
    assert campaign.status()["state"] == "interrupted"
    pd.testing.assert_frame_equal(campaign.results(), before)


def test_exports_agree_and_the_users_text_stays_text(replay, tmp_path):
    rows = TABLE[:12].assign(comment='=HYPERLINK("x")\n$$$$', value="mine")
    rows.loc[0, "id"] = "@SUM(1+1)"
    campaign = replay(rows, budget=6, target="none")
    for kind in ("csv", "parquet", "xlsx", "sdf"):
        campaign.export(tmp_path / f"out.{kind}", "kJ/mol")
    expected = campaign.results()["value"] * 96.48533
    text, molecules = pd.read_csv(tmp_path / "out.csv"), list(Chem.SDMolSupplier(str(tmp_path / "out.sdf")))
    for frame in (text, pd.read_parquet(tmp_path / "out.parquet"), pd.read_excel(tmp_path / "out.xlsx")):
        np.testing.assert_allclose(frame["value"], expected, rtol=1e-6)
        assert set(frame["input_value"]) == {"mine"}
    np.testing.assert_allclose([float(molecule.GetProp("value")) for molecule in molecules], expected, rtol=1e-6)
    assert (text["id"][0], text["comment"][0][:2]) == ("'@SUM(1+1)", "'=")
    assert "f" not in {cell.data_type for row in load_workbook(tmp_path / "out.xlsx").active for cell in row}


def test_the_password_is_in_no_file_and_may_come_from_the_environment(replay, postgres, monkeypatch):
    campaign = replay(db=postgres.new_database(), budget=5, target="none")
    assert not [path for path in campaign.dir.rglob("*") if path.is_file() and b"sesame" in path.read_bytes()]
    monkeypatch.setenv("PGPASSWORD", "open-sesame-31")
    assert Campaign(campaign.dir).resume(budget=7).status()["candidates"]["computed"] == 7


def test_a_campaign_of_the_first_schema_is_migrated_and_finished(replay):
    campaign = replay(budget=8, target="0.05 eV")
    before = campaign.ledger()
    with closing(sqlite3.connect(campaign.dir / "campaign.db")) as stored:
        stored.executescript(
            "ALTER TABLE campaigns DROP audit_size; ALTER TABLE campaigns DROP audit_start;"
            "UPDATE alembic_version SET version_num = '001'"
        )
    assert campaign.resume(budget="none").status()["state"] == "target-met"
    assert campaign.ledger()[:8].equals(before)


def test_a_folder_from_a_newer_release_is_refused(replay):
    marker = replay(budget=2).dir / "campaign.json"
    marker.write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="newer ccladder"):
        Campaign(marker.parent)
