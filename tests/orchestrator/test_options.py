import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.db.records import Decision, Detail, StateEnergy
from ccladder.models.records import Hits
from ccladder.orchestrator import Campaign
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.recipes.ladder import recipes
from ccladder.orchestrator.settings.options import Budget, parse_accuracy, parse_budget, parse_find, parse_memory
from ccladder.orchestrator.settings.spec import REVISION
from ccladder.orchestrator.stored import open_store, stored_spec
from ccladder.workers.costs import Timings


def test_options_are_read_as_they_are_typed():
    assert [parse_budget(text) for text in ("200", "20core-h", "1.5 core-hours", "90 cpu min")] == [
        Budget(200),
        *(Budget(core_seconds=seconds) for seconds in (72_000, 5400, 5400)),
    ]
    assert parse_find("between 5 and -5 kcal/mol") == Hits(-5, 5)
    assert parse_find("Below 8eV").high == pytest.approx(184.484, abs=1e-3)
    assert parse_find("highest  7") == Hits(count=7, highest=True)
    assert parse_memory("1.5 GB") == parse_memory("1536M") == 3 * 2**29


@given(
    st.sampled_from([parse_accuracy, parse_budget, parse_find, parse_memory]),
    st.lists(st.sampled_from("between below lowest and 0 5 -1 1e999 . eV GB core-h ²".split()), max_size=5),  # noqa: SIM905
)
def test_any_option_is_understood_or_quoted_back(parse, words):
    try:
        assert parse(" ".join(words)) != 0
    except InputError as error:
        assert "'" in str(error)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"property": None}, "property: choose one of"),
        ({"property": "vertical-ipp"}, "did you mean vertical-ip"),
        ({"refrence": "mp2/cc-pvdz"}, "refrence: there is no such setting; did you mean reference"),
        ({"reference": "ccsd(t)/cc-pvxz"}, "reference: PySCF has no basis"),
        ({"ladder": "b3lpy/def2-svp"}, "ladder: 'b3lpy'"),
        ({"target": "1"}, "target: '1' needs a unit"),
        ({"budget": 0}, "budget"),
        ({"revision": 1}, "revision: there is no such setting"),
        ({"workers": 0}, "workers"),
        ({"strategy": "best"}, "strategy"),
        ({"cheap": "dft"}, "units"),
        ({"cheap": "dft", "units": "eV"}, "no column 'dft'"),
        ({"db": "mysql://127.0.0.1/x"}, "db must be"),
        ({"site": "nowhere.toml"}, "nowhere.toml cannot be read"),
        ({"start_from": "nowhere"}, "is not a campaign"),
    ],
)
def test_a_bad_option_is_named_and_leaves_no_folder(tmp_path, options, named):
    with pytest.raises(InputError, match=named):
        Campaign.create(["O", "N"], **{"dir": tmp_path / "campaign", "property": "vertical-ip"} | options)
    assert not (tmp_path / "campaign").exists()


def test_a_pool_that_is_all_too_large_fails_before_its_cheap_rungs_are_paid_for(tmp_path):
    status = Campaign.run(["C" * 12, "C" * 13], property="vertical-ip", memory="1GB", dir=tmp_path).status()
    assert (status["state"], status["calculations"]["attempts"]) == ("failed", 0)
    assert "GB of memory" in status["message"]


def test_a_plan_prices_the_pool_and_names_what_will_not_fit():
    pool = ["O", "CCO", "c1ccc2ccccc2c1" + "C" * 10, "C(", *("C" * n + "F" for n in (1, 2, 3))] * 30
    plan = Campaign.plan(pool, property="vertical-ip", memory="4GB")
    assert (len(plan["too_large"]), len(plan["rejected"])) == (30, 30)
    assert plan["geometry"] == "b3lyp/def2-svp"
    assert 0 < plan["peak_memory"] <= 4 * 2**30
    assert plan["likely_references"] < 150


def test_a_label_whose_triples_stand_out_in_its_series_is_kept_with_a_note(tmp_path):
    pool = pd.DataFrame({"smiles": ["C" * n for n in range(1, 7)], "series": "alkanes"})
    campaign = Campaign.create(pool, property="vertical-ip", reference="gfn2-xtb", dir=tmp_path)
    states = [StateEnergy(0, 1, 0.0, Geometry((), ()), {"triples": t}) for t in (1.0, 1.01, 0.99, 3.0, 1.02, 0.98)]
    with open_store(Folder(tmp_path)) as store, store.lease():
        store.put_decisions(
            Decision(row, "gfn2-xtb", row, "seed", state="done", value=250.0 - row, detail=Detail(states=(state,)))
            for row, state in enumerate(states)
        )
    results = campaign.resume().results()
    assert set(results["source"]) == {"computed"}
    assert list(np.flatnonzero(results["note"].str.contains("another electronic state"))) == [3]


def test_a_campaign_of_the_first_revision_keeps_its_recipes_or_says_why_it_cannot(tmp_path):
    (tmp_path / "pool.xyz").write_text("2\nid=a charge=0 multiplicity=1\nCu 0 0 0\nH 0 0 1.5\n")

    def create(name, reference, **options):
        options |= {"property": "adiabatic-ip", "reference": reference, "ladder": "pbe/def2-svp"}
        return Campaign.create(tmp_path / "pool.xyz", dir=tmp_path / name, **options)

    def as_released(campaign):
        with open_store(Folder(campaign.dir)) as store, store.lease():
            assert stored_spec(store).revision == REVISION
            store.update(spec=stored_spec(store).model_dump_json(exclude={"revision"}))
            return campaign, stored_spec(store)

    plain, spec = as_released(create("plain", "mp2/def2-svp"))
    assert recipes(spec.changed({"budget": 5, "reference": "MP2/def2-SVP"}))["pbe/def2-svp"].revision == 1
    with pytest.raises(InputError, match="at GFN2-xTB geometries"):
        create("next", "mp2/def2-svp", start_from=plain.dir)
    shared, _ = as_released(create("shared", "mp2/def2-svp//xtb"))
    with pytest.raises(InputError, match="without a search of the d shell"):
        create("later", "mp2/def2-svp//xtb", start_from=shared.dir)
    stale, _ = as_released(create("stale", "mp2/cc-pvdz-dk"))
    for step in (stale.resume, lambda: stale.predict("O"), lambda: create("n", "mp2/cc-pvdz-dk", start_from=stale.dir)):
        with pytest.raises(InputError, match="without the relativistic Hamiltonian"):
            step()


@given(st.floats(0.1, 10), st.floats(0.8, 1.2))
def test_timings_learn_a_machines_factor_and_power(factor, power):
    timings, law = Timings(), np.geomspace(0.1, 1000, 60)
    for seconds in law:
        timings.record("timed", seconds, factor * seconds**power)
    np.testing.assert_allclose(timings.seconds("timed", law), factor * law**power, rtol=0.03)
    middle = np.array([10.0])
    np.testing.assert_allclose(timings.seconds("untimed", middle), factor * middle**power, rtol=0.1)
