"""A reference that the user computes, and the checks on the values that they bring."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pools import table

from ccladder.chem.errors import InputError
from ccladder.chem.readers.inputs import read_candidates
from ccladder.models.decisions.stopping import Audit
from ccladder.models.records import AUDIT, Request
from ccladder.orchestrator import Campaign

TABLE = table(60)
POOL, TRUTH = TABLE.drop(columns="cc"), TABLE.set_index("id")["cc"]
OPTIONS = {"property": "vertical-ip", "reference": "external:mine", "cheap": "dft", "units": "eV", "target": "0.05 eV"}


@pytest.fixture
def create(tmp_path):
    return lambda pool=POOL, **options: Campaign.create(pool, **OPTIONS | {"dir": tmp_path / "campaign"} | options)


def answers(ids):
    return pd.DataFrame({"id": list(ids), "value": TRUTH[list(ids)].to_numpy()})


def test_values_come_back_in_parts_and_a_lost_audit_draw_does_not_block_a_true_claim(create, tmp_path):
    campaign, lost = create().resume(), []
    assert campaign.status()["state"] == "waiting"
    while campaign.status()["state"] == "waiting":
        batch = campaign.suggest(8, tmp_path / "batch.csv")
        assert list(pd.read_csv(tmp_path / "batch.csv")["id"]) == list(batch["id"]) != []
        lost = lost or list(batch["id"][batch["why"] == AUDIT][:1])
        back = answers(batch["id"][~batch["id"].isin(lost)])[::-1]
        campaign.add(back[:3])
        campaign.add(back[2:])
        campaign.resume()
    status, results = campaign.status(), campaign.results().set_index("id")
    assert (status["state"], status["calculations"]["attempts"], status["error"]["covers"]) == ("target-met", 0, 60)
    assert (results["value"] - TRUTH).abs().mean() <= status["error"]["upper_bound"] <= 0.05
    assert status["candidates"]["predicted"] > 10
    assert list(results["source"][lost]) == ["predicted"]
    assert list(campaign.suggest(again=True)["id"]) == lost
    assert campaign.suggest(5).empty


def test_a_batch_has_each_states_geometry_and_holds_to_the_budget_and_size(create, tmp_path):
    pool = POOL.assign(id=["=first one", *POOL["id"][1:]])[:12]
    campaign = create(pool, budget=7, max_heavy_atoms=7)
    batch = pd.concat([campaign.suggest(5), campaign.suggest(20)])
    campaign.suggest(again=True, output=tmp_path / "batch.csv")
    molecules = list(read_candidates(tmp_path / "batch.xyz"))
    assert [molecule.id for molecule in molecules] == list(batch["id"])
    assert len(set(batch["id"])) == 7
    for molecule in molecules:
        assert [(frame.charge, frame.multiplicity) for frame in molecule.frames] == [(0, 1), (1, 2)]
        assert len(molecule.symbols) - molecule.symbols.count("H") <= 7
    assert set(batch["wanted"]) == {"E(1, 2) - E(0, 1)"}

    cheap = pool.set_index("id")["dft"][batch["id"]]
    values = ["FAILED", "", *map(str, cheap[2:] + 0.4)]
    pd.read_csv(tmp_path / "batch.csv").assign(value=values).to_csv(tmp_path / "results.csv", index=False)
    campaign.add(tmp_path / "results.csv")
    assert campaign.resume().status()["state"] == "waiting"
    campaign.add(pd.DataFrame({"id": [cheap.index[1]], "value": [(cheap.iat[1] + 0.4) * 96.485]}), units="kJ/mol")
    status, results = campaign.resume().status(), campaign.results().set_index("id")
    plan = Campaign.plan(pool, **OPTIONS, max_heavy_atoms=7)
    assert (status["state"], status["candidates"]["imported"]) == ("budget-spent", 6)
    assert status["error"]["covers"] + 1 == plan["covers"] == 12 - len(plan["too_large"]) < 12
    assert status["candidates"]["extrapolated"] == len(plan["too_large"]) + 1
    assert results["value"][cheap.index[1]] == pytest.approx(cheap.iat[1] + 0.4, abs=1e-3)

    (tmp_path / "mine.xyz").write_text("1\nmine\nHe 0 0 0\n")
    with pytest.raises(InputError, match="would overwrite"):
        campaign.suggest(1, tmp_path / "mine.csv")


@pytest.mark.parametrize(
    ("results", "named"),
    [
        (answers(["m0"]).assign(id="m00"), "no candidate with the id 'm00'"),
        (answers(["m0", "m1"]).assign(id="m0"), "another value"),
        (answers(["m0", "m1"]).assign(value=-10.0), "value .* wrong sign"),
        (answers(["m0", "m1"]).assign(value=0.37), "not plausible in eV"),
        (answers(TRUTH.index[:20]).assign(value=lambda rows: 20 - rows["value"]), "value falls where dft rises"),
        (answers(["m0"]).assign(smiles="c1ccccc1"), "m0 is another molecule"),
        (answers(["m0"]).assign(id="new", smiles="CCCS", dft=9.0), "give --values value"),
        (answers(["m0"]).assign(units="kcal/mol"), "units says kcal/mol"),
        (answers(["m0"]).rename(columns={"value": "energy"}), "a column named value"),
    ],
)
def test_results_that_cannot_be_right_are_refused_whole(create, results, named):
    campaign = create()
    with pytest.raises(InputError, match=named):
        campaign.add(results)
    assert not list(campaign.dir.glob("inbox/*"))


SPINS = {"property": "vertical-spin-splitting", "cheap": "dft,other,cc"}


@pytest.mark.parametrize(
    ("pool", "options", "named"),
    [
        (POOL.assign(dft=-POOL["dft"]), {}, "column dft .* wrong sign"),
        (POOL, {"units": "kcal/mol"}, "column dft .* not plausible in kcal/mol"),
        (POOL, {"units": "Eh"}, "column dft .* not plausible in Eh"),
        (TABLE.assign(other=15 - TABLE["dft"]), SPINS, "column other has the wrong sign"),
        (TABLE.assign(other=4.184 * TABLE["dft"]), SPINS | {"units": "kcal/mol"}, "column other is not in kcal/mol"),
        (POOL, {"units": None, "cheap": None}, "units: to compute the reference by hand"),
        (POOL, {"budget": "5core-h"}, "give a number of candidates"),
        (POOL.rename(columns={"dft": "Value"}), {"cheap": "Value"}, "rename the column value"),
        (POOL.assign(id="same"), {}, "several rows have the id 'same'"),
    ],
)
def test_a_campaign_that_cannot_be_right_is_refused_by_name(create, tmp_path, pool, options, named):
    with pytest.raises(InputError, match=named):
        create(pool, **options)
    assert not (tmp_path / "campaign").exists()


def test_two_additions_before_a_resume_cannot_bring_one_id(create):
    campaign, new = create(), pd.DataFrame({"id": ["new"], "smiles": ["CCCS"], "dft": [9.0]})
    campaign.add(new)
    with pytest.raises(InputError, match="several rows have the id 'new'"):
        campaign.add(pd.concat([new.assign(smiles="CCCCS"), new.assign(id="other")]))


@given(st.integers(0, 999), st.integers(1, 20))
def test_withholding_the_worst_audit_draws_gives_no_rosier_a_picture(seed, withheld):
    errors = np.random.default_rng(seed).exponential(size=40)
    late = errors >= np.sort(errors)[-withheld]
    requests = [
        Request(row, AUDIT, "open" if gone else "done", None if gone else error, 0.0, 1.0, overdue=gone)
        for row, (error, gone) in enumerate(zip(errors, late, strict=True))
    ]
    audit = Audit.of(requests)
    if withheld > 5:
        assert audit.size == 0
    else:
        assert audit.size == 40 - withheld
        assert audit.worst > errors[~late].max() * 0.8
        assert audit.mean > errors[~late].mean()


def test_there_is_a_status_while_the_candidates_load(tmp_path):
    seen = []

    class Slow(list):
        def __iter__(self):
            seen.append(Campaign(tmp_path).status())
            return super().__iter__()

    campaign = Campaign.create(Slow(["O", "N"]), property="vertical-ip", reference="xtb", dir=tmp_path)
    assert (seen[-1]["state"], seen[-1]["property"]) == ("running", "vertical-ip")
    assert "loading" in seen[-1]["message"]
    assert campaign.status()["state"] == "paused"
