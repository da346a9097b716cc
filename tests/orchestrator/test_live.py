"""The command line, with real Parsl workers and real coupled cluster."""

import signal
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from faults import forks
from pools import QUICK, SMALL
from rdkit import Chem

from ccladder.chem.errors import InputError
from ccladder.orchestrator import Campaign


@pytest.fixture
def pool(tmp_path):
    (tmp_path / "pool.smi").write_text("\n".join(SMALL))
    return ["run", "pool.smi", "--dir", "my campaign", *QUICK]


@pytest.fixture
def done(tmp_path):
    def count():
        with suppress(InputError):
            return Campaign(tmp_path / "my campaign").status()["calculations"]["done"]
        return 0

    return count


def test_a_killed_campaign_resumes_and_repeats_nothing(ccladder, pool, done, until, tmp_path, db):
    controller = ccladder.start(*pool, "--target", "none", "--db", db)
    until(lambda: done() >= 5)
    for worker in forks(tmp_path, 2):  # so that it is still under way when the second controller asks
        worker.suspend()
    assert f"being run by process {controller.pid}" in ccladder("resume", "my campaign", "--db", db, status=1)
    scratch = Path(forks(tmp_path, 0)[0].info["cmdline"][-2])
    assert scratch.is_dir()
    controller.kill()
    until(lambda: not ccladder.processes())
    assert not scratch.exists()
    assert ccladder("status", "my campaign", "--json")["state"] == "interrupted"
    campaign = Campaign(tmp_path / "my campaign", db)
    before = campaign.attempts()

    status = ccladder("resume", "my campaign", "--db", db, "--json")
    successes = campaign.attempts().query("cause.isna()")
    assert status["candidates"]["computed"] == len(SMALL)
    assert len(before) < len(successes) == successes["key"].nunique() == status["calculations"]["done"]
    assert set(before["name"]) < set(campaign.attempts()["name"])
    until(lambda: not ccladder.processes())


def test_ctrl_c_and_stop_say_how_to_resume_and_lost_workers_are_replaced(ccladder, pool, done, until, tmp_path):
    controller = ccladder.start(*pool, "--target", "none")
    until(lambda: done() >= 3)
    controller.send_signal(signal.SIGINT)
    assert "ccladder resume 'my campaign'" in controller.communicate()[1]
    assert (controller.returncode, ccladder("status", "my campaign", "--json")["state"]) == (1, "interrupted")
    until(lambda: not ccladder.processes())

    campaign, controller = Campaign(tmp_path / "my campaign"), ccladder.start("resume", "my campaign")
    until(lambda: campaign.status()["state"] == "running")
    campaign.stop()
    assert "told to stop" in controller.communicate()[0]

    seen, controller = done(), ccladder.start("resume", "my campaign")
    until(lambda: done() > seen)
    next(p for p in ccladder.processes() if p.info["cmdline"][-1].endswith("interchange")).kill()
    campaign.add(["S"])
    assert (controller.wait(600), campaign.status()["candidates"]["computed"]) == (0, len(SMALL) + 1)


def test_a_bad_candidate_affects_only_itself(ccladder, tmp_path):
    for name in ("models", "db", "random", "parsl"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the user has a module of this name')")
    bad = {
        "C1CC,": "not a valid SMILES",
        "O,2": "impossible",
        "[XeH2],": "no functions for Xe",
        "C" * 18 + ",": "memory",
    }
    (tmp_path / "pool.csv").write_text("\n".join(["smiles,multiplicity", *bad, *SMALL[:8]]))
    (tmp_path / "campaign.toml").write_text('input = "pool.csv"\nbudget = 5\nmemory = "1GB"\ntarget = "0.01 kcal/mol"')
    said = ccladder("run", "campaign.toml", *QUICK, "--dir", "c", "-o", "out.csv")
    results = pd.read_csv(tmp_path / "out.csv")
    assert "the target is not met" in said
    assert list(results["source"][:4]) == ["failed", "failed", "failed", "extrapolated"]
    assert all(reason in note for reason, note in zip(bad.values(), results["note"], strict=False))
    assert results["source"][4:].value_counts().to_dict() == {"computed": 5, "predicted": 3}

    ccladder("export", "c", "-o", "out.sdf")
    ethylene = Chem.SDMolSupplier(str(tmp_path / "out.sdf"))[9]
    assert (Chem.MolToSmiles(ethylene), ethylene.GetConformer().Is3D()) == ("C=C", True)
    known = results[results["source"] == "computed"].iloc[0]
    (tmp_path / "new.csv").write_text(f"smiles,shelf\nCC=C,A1\n{known['smiles']},B2\n")
    new, old = ccladder("predict", "c", "new.csv", "--workers", 1, "--json")
    assert 8 < new["value"] < 11
    assert (old["source"], old["value"], old["shelf"]) == ("computed", pytest.approx(known["value"]), "B2")
    assert "is the input" in ccladder("resume", "c", "-o", "pool.csv", status=2)


def test_compute_gives_the_states_behind_a_value(ccladder):
    (water,) = ccladder("compute", "O", "--property", "vertical-ip", "--level", "ccsd(t)/cc-pvdz//xtb", "--json")
    neutral, cation = water["states"]
    assert (water["units"], cation["charge"], cation["multiplicity"]) == ("eV", 1, 2)
    assert water["value"] == pytest.approx((cation["energy"] - neutral["energy"]) * 27.211386)
    assert water["value"] == pytest.approx(11.94, abs=0.05)


def test_an_interrupted_compute_goes_on_from_what_it_had_finished(tmp_path, monkeypatch):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    options = {"input": ["O", "N", "F", "S"], "property": "energy", "level": "gfn2-xtb", "workers": 1}
    with pytest.raises(KeyboardInterrupt):
        Campaign.compute(progress=interrupt, **options)
    assert [path.name[:19] for path in tmp_path.iterdir()] == ["ccladder-unfinished"]
    table = Campaign.compute(**options)
    assert table["value"].notna().all()
    assert table["core_seconds"][0] == 0
    assert not any(tmp_path.iterdir())


def test_a_second_campaign_on_one_database_computes_nothing_again(ccladder, db):
    first, second = (ccladder("run", "O", *QUICK, "--db", db, "--dir", name, "--json") for name in "ab")
    assert first["state"] == second["state"] == "target-met"
    assert first["calculations"]["attempts"] > second["calculations"]["attempts"] == 0


def test_a_run_of_failures_pauses_the_campaign_and_uses_up_no_candidate(ccladder, pool, tmp_path):
    (tmp_path / "site.toml").write_text('scratch = "no-such-folder"')
    assert "cannot write to no-such-folder" in ccladder(*pool, "--site", "site.toml", status=1)
    (tmp_path / "site.toml").write_text('timeout = "0.001s"')
    assert "one calculation after another" in ccladder("resume", "my campaign", status=1)
    campaign = Campaign(tmp_path / "my campaign")
    assert campaign.status()["state"] == "paused"
    assert "failed" not in set(campaign.ledger()["state"])
    assert ccladder("resume", "my campaign", "--site", "none", "--budget", 3, "--json")["candidates"]["computed"] == 3


def test_what_timed_out_is_retried_by_cause(ccladder, tmp_path):
    (tmp_path / "site.toml").write_text('timeout = "0.001s"')
    assert "No candidate has a value" in ccladder("run", "O", *QUICK, "--dir", "c", "--site", "site.toml", status=1)
    (tmp_path / "site.toml").write_text("")
    campaign = Campaign(tmp_path / "c")
    assert "ran past the limit" in campaign.results()["note"][0]
    assert campaign.retry("memory") == 0 < campaign.retry("timeout")
    assert ccladder("resume", "c", "--json")["candidates"]["computed"] == 1


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["run", "missing.csv", "--property", "energy"], "missing.csv cannot be read"),
        (["run", "O", "--propery", "energy"], "--propery"),
        (["compute", "C(", "--property", "energy"], "not a valid SMILES"),
        (["status", "."], "is not a campaign"),
    ],
)
def test_bad_input_ends_with_status_2(ccladder, arguments, named):
    assert named in ccladder(*arguments, status=2)


def test_check_shows_what_is_unknown_and_what_is_rejected(ccladder, tmp_path):
    (tmp_path / "pool.xyz").write_text("1\niron\nFe 0 0 0\n1\nnothing\nQq 0 0 0\n")
    report = ccladder("check", "pool.xyz", "--json")
    assert [(row["id"], row["charge"], row["multiplicity"]) for row in report["candidates"]] == [("iron", None, None)]
    assert [(row["line"], row["reason"]) for row in report["rejected"]] == [(4, "'Qq' is not an element")]


def test_a_fragment_correction_stands_in_for_the_model_and_a_duplicate_is_requested_once(tmp_path):
    high, rung = "mp2/sto-3g//gfn2-xtb", "cbh2(mp2/sto-3g//gfn2-xtb:gfn2-xtb)"
    options = {"property": "adiabatic-ip", "reference": high, "ladder": rung, "workers": 1, "dir": tmp_path}
    campaign = Campaign.run(["CCN", "O", "NCC"], budget=0, **options)
    results = campaign.results("kcal/mol")
    assert (campaign.status()["state"], campaign.status()["candidates"]["computed"]) == ("budget-spent", 0)
    assert list(results.loc[2, ["id", "source", "level"]]) == ["NCC", "extrapolated", rung]
    assert "no fragment correction" in results["note"][1]
    assert list(results["upper"][::2] - results[rung][::2]) == pytest.approx([12, 12])

    results = campaign.resume(budget=2).results()
    assert list(results["source"]) == ["computed"] * 3
    assert (results["value"][2], set(campaign.ledger()["row"])) == (results["value"][0], {0, 1})
    assert "a duplicate of CCN" in results["note"][2]
