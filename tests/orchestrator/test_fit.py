import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from catalysts import bis_imino_pyridine, measurements, noise
from safetensors import safe_open

from ccladder.chem.conformers import low_conformers
from ccladder.chem.errors import InputError
from ccladder.chem.roster import in_turn
from ccladder.orchestrator.tabular.api import TableModel
from ccladder.orchestrator.tabular.measurements import read
from ccladder.orchestrator.tabular.options import Fitting

QUICK = {"learners": "ridge", "shuffles": 0, "workers": 1}
K_VALUES = Path(__file__).parents[3] / "shared" / "data" / "k-values" / "complex-i-methyl.csv"


@pytest.fixture(scope="module")
def table():
    return measurements(24, 72)


@pytest.fixture(scope="module")
def model(table, tmp_path_factory):
    learners = "lasso,product-process,additive-process"
    return TableModel.fit(table, "k", tmp_path_factory.mktemp("fit"), learners=learners, workers=1)


def small(rows=15):
    """Five named catalysts, a condition that matters, and no molecules."""
    celsius = np.random.default_rng(0).permutation(rows) * 5.0 + 20
    return pd.DataFrame({"catalyst": list("VWXYZ") * (rows // 5), "celsius": celsius, "k": 0.9 - celsius / 500})


def test_a_real_trend_is_found_on_held_out_catalysts_and_explained(model):
    summary, held = model.summary(), model.validation()
    assert summary["verdict"].startswith("The model beats the baseline")
    assert summary["rmse"] < 0.5 * min(summary["baseline_rmse"], *summary["baselines"].values())
    assert set(summary["baselines"]) == {"conditions only", "metal only"}
    assert (summary["group"], summary["groups"], summary["optimistic"]) == ("smiles", 24, False)
    assert summary["shuffled"]["as_good"] == 0
    assert held.groupby("catalyst")["fold"].nunique().max() == 1
    assert np.sqrt(((held["measured"] - held["predicted"]) ** 2).mean()) == pytest.approx(summary["rmse"])
    assert [each["name"] for each in summary["explanation"]["columns"][:2]] == ["smiles", "celsius"]
    page = model.folder.report.read_text()
    assert page.index(summary["verdict"]) < page.index("Random splits: optimistic")
    assert page.count('class="molecule"') >= 48


def test_noise_has_no_skill_by_default_and_a_high_r2_by_the_papers_protocol(tmp_path):
    honest = TableModel.fit(noise(), "activity", tmp_path / "honest", workers=1)
    summary = honest.summary()
    assert not summary["skill"]
    assert summary["r2"] < 0.1
    assert summary["verdict"].startswith("The model does not beat the baseline")
    assert "did not clearly beat the mean" in honest.predict(noise(1))["note"][0]
    paper = TableModel.fit(noise(), "activity", tmp_path / "paper", protocol="sadiq2024", shuffles=0, workers=1)
    summary = paper.summary()
    assert summary["protocol"]["r2"] > 0.9
    assert summary["protocol"]["q2"] > 0.6
    assert len(summary["protocol"]["descriptors"]) == 4
    assert not summary["skill"]
    page = paper.folder.report.read_text()
    assert page.index("does not beat the baseline") < page.index("That is optimistic")


def test_random_splits_flatter_a_model_that_only_knows_its_catalysts(tmp_path):
    rng, names = np.random.default_rng(0), np.arange(40) % 8
    table = pd.DataFrame(rng.normal(size=(8, 6))[names]).add_prefix("x")
    table = table.assign(catalyst=names, bar=rng.random(40), k=rng.normal(size=8)[names] + rng.normal(0, 0.05, 40))
    summary = TableModel.fit(table, "k", tmp_path, **QUICK, protocol="yang2024", select="none").summary()
    assert not summary["skill"]
    assert max(summary["protocol"]["rmse"], summary["random_splits"]["rmse"]) < 0.7 * summary["rmse"]


def test_predictions_have_intervals_and_domain_warnings(model):
    new = measurements(60, 60, seed=1)
    found = model.predict(new.drop(columns="k"))
    assert np.abs(found["value"] - new["k"]).mean() < 0.04
    assert new["k"].between(found["lower"], found["upper"]).mean() > 0.75
    assert (found["source"] == "predicted").mean() > 0.6
    usual = {"smiles": bis_imino_pyridine(), "celsius": 60, "bar": 30, "activator": " mao"}
    changes = [{}, {"celsius": 200}, {"activator": "TEAL"}, {"smiles": "CP(C)(C)->[Ni](Cl)Cl"}, {"smiles": "C(("}]
    found = model.predict(pd.DataFrame([usual | change for change in changes]))
    assert found["source"].tolist() == ["predicted", *["extrapolated"] * 3, "failed"]
    reasons = ["", "celsius is outside the range", "never 'teal'", "no catalyst with Ni, P was", "not a valid SMILES"]
    assert all(reason in note for reason, note in zip(reasons, found["note"], strict=True))
    widths = found["upper"] - found["lower"]
    assert widths[3] > 1.3 * widths[0]
    with pytest.raises(InputError, match="no column 'bar'"):
        model.predict(new.drop(columns="bar"))


def test_suggestions_are_new_and_varied_or_else_promising(model, table):
    new = measurements(60, 120, seed=1)
    pool = pd.concat([table, new, new])
    learning = model.predict(pool, suggest=6)
    assert learning["rank"].tolist() == [1, 2, 3, 4, 5, 6]
    assert learning["id"].nunique() == 6
    assert not set(learning["id"]) & set(table["id"])
    highest, lowest = (model.predict(pool, suggest=4, find=way)["k"].astype(float) for way in ("highest", "lowest"))
    assert highest.min() > new["k"].quantile(0.75) > new["k"].quantile(0.25) > lowest.max()
    with pytest.raises(InputError, match="nothing to suggest"):
        model.predict(table, suggest=1)


def test_a_saved_model_is_arrays_and_text_and_can_be_moved(model, table, tmp_path):
    assert {path.suffix for path in model.folder.path.iterdir()} == {".safetensors", ".json", ".csv", ".html"}
    with safe_open(model.folder.model, "numpy") as file:
        assert all(json.loads(text) for text in file.metadata().values())
    moved = TableModel(shutil.copytree(model.folder.path, tmp_path / "moved"))
    pd.testing.assert_frame_equal(moved.predict(table[:5]), model.predict(table[:5]))
    moved.folder.model.write_bytes(moved.folder.model.read_bytes()[:999])
    with pytest.raises(InputError, match="damaged"):
        moved.predict(table[:5])


def test_blanks_repeats_and_a_constant_column_are_handled_and_said(tmp_path):
    table = small().assign(bar=10, additive=["", "LiCl", "", "KF", "LiCl"] * 3)
    table = pd.concat([table, table[:2].assign(k=table["k"][:2] + 0.02)], ignore_index=True)
    table.loc[5, "celsius"], table.loc[6, "k"] = np.nan, np.nan
    model = TableModel.fit(table.rename_axis("entry"), "k", tmp_path, **QUICK)
    summary, notes = model.summary(), " ".join(model.summary()["notes"])
    for said in (
        "k is blank: line 8",
        "constant: bar",
        "rows: entry",
        "celsius (1)",
        "additive (7)",
        "4 rows are 2 exp",
    ):
        assert said in notes
    assert (summary["rows"], summary["group"]) == (16, "catalyst")
    assert summary["noise"] == pytest.approx(0.02 / 2**0.5)
    assert "only one bar was measured" in model.predict(table[:1].assign(bar=50))["note"][0]
    folds = TableModel.fit(table, "k", tmp_path, **QUICK, group="none").validation()["fold"]
    assert model.summary()["optimistic"]
    assert folds[:2].tolist() == folds[-2:].tolist()


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_model(tmp_path):
    (tmp_path / "messy.csv").write_bytes(
        ("Runs in May\n\n" + small().rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)).encode(
            "utf-16"
        )
    )
    clean, messy = (
        TableModel.fit(t, "k", tmp_path / "fit", **QUICK).summary() for t in (small(), tmp_path / "messy.csv")
    )
    assert messy["rmse"] == pytest.approx(clean["rmse"])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (small(), {"value": "yield"}, "yield"),
        (small()[:5], {}, "needs 8 at least"),
        (small().assign(k=1), {}, "same in every row"),
        (small().astype(object).replace({20.0: "rt"}), {}, "celsius is 'rt'.*--categories"),
        (small().assign(smiles=["CCO", "CCN", "C1C"] * 5), {}, "line 4: in smiles.*not a valid"),
        (small().assign(site=["a", "a", "b"] * 5), {"group": "site"}, "2 groups"),
        (small()[["k"]].assign(bar=1), {}, "no column is left"),
        (small(), {"learners": "xgboost"}, "not one of"),
        (small(), {"learners": "graph-network"}, "needs a column of SMILES"),
        (small(), {"keep": 3}, "--select"),
        (small(), {"descriptors": "3d"}, "neither a SMILES nor a 3D structure"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_nothing(table, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        TableModel.fit(table, dir=tmp_path / "fit", **{"value": "k"} | QUICK | options)
    assert not (tmp_path / "fit").exists()


@pytest.mark.parametrize("name", ["report.html", "campaign.json"])
def test_a_folder_of_other_work_is_not_overwritten(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="another --dir"):
        TableModel.fit(small(), "k", tmp_path, **QUICK)
    assert (tmp_path / name).read_text() == "mine"


def test_given_structures_are_described_and_remembered(tmp_path):
    ligands = {f"c{n}": f"N9({group})=CC=N(C)->[Fe]<-9(Cl)Cl" for n, group in enumerate(["C", "CC", "O", "F", "Cl"])}
    with (tmp_path / "all.xyz").open("w") as file:
        for name, smiles in ligands.items():
            (geometry,) = low_conformers(smiles, 1)
            atoms = zip(geometry.symbols, geometry.coordinates, strict=True)
            print(
                len(geometry.symbols),
                f"id={name}",
                *(f"{s} {x} {y} {z}" for s, (x, y, z) in atoms),
                sep="\n",
                file=file,
            )
    table = small().assign(catalyst=list(ligands) * 3)
    model = TableModel.fit(table, "k", tmp_path / "fit", **QUICK, structures=tmp_path / "all.xyz")
    assert model.descriptors()["bite_angle"].between(65, 95).sum() == 5
    again, given = model.predict(table), model.predict(table, structures=tmp_path / "all.xyz")
    assert again["value"].tolist() == pytest.approx(given["value"].tolist())
    assert "neither a SMILES nor a 3D" in model.predict(table[:1].assign(catalyst="other"))["note"][0]


def test_the_graph_network_reads_bond_orders_and_is_saved(tmp_path):
    from ccladder.models.tabular import storage
    from ccladder.models.tabular.design import Design, Features
    from ccladder.models.tabular.pipeline import GRAPH, Plan, train

    smiles = tuple("C" * n + bond + "N" for n in (3, 1, 2, 4, 5, 6) for bond in "-=#")
    y, rows = np.tile([0.0, 1, 2], 6), np.arange(18)
    design = Design(np.sin(rows)[:, None], Features(*np.array([[1], [1], [0]])), smiles, graph_block=1)
    fitted = next(train(design.take(rows[3:]), [y[3:]], rows[3:], Plan((GRAPH,))))
    storage.save(tmp_path / "model", fitted, "")
    assert storage.load(tmp_path / "model")[0].predict_each(design, [GRAPH])[0] == pytest.approx(y, abs=0.4)


def test_the_commands(ccladder, tmp_path):
    small().assign(catalyst=["<b>V</b>", "=W", *"XYZ"] * 3).to_csv(tmp_path / "runs.csv", index=False)
    summary = ccladder("fit", "runs.csv", "--value", "k", "--dir", "fit", "--learners", "ridge", "--json")
    assert summary["rmse"] < 0.1 * summary["baseline_rmse"]
    assert summary["model"] == "ridge"
    rows = ccladder("predict", "fit", "runs.csv", "-o", "out.csv", "--report", "out.html", "--json")
    assert [row["value"] for row in rows] == pytest.approx(small()["k"].tolist(), abs=0.005)
    assert "'=W" in (tmp_path / "out.csv").read_text()
    for page in ("out.html", "fit/report.html"):
        assert "&lt;b&gt;V" in (text := (tmp_path / page).read_text())
        assert "<b>V" not in text
    assert "folder of a fit" in ccladder("predict", ".", "runs.csv", "--suggest", 1, status=2)
    assert ccladder("k-value", 0.7, "--json")[0]["free_energy"] == pytest.approx(0.502, abs=5e-4)


@pytest.mark.skipif(not K_VALUES.exists(), reason="the shared data is not here")
def test_one_catalyst_under_eleven_conditions(tmp_path):
    summary = TableModel.fit(K_VALUES, "k", tmp_path, **QUICK, ignore="k_predicted_in_paper").summary()
    assert (summary["group"], summary["groups"], len(summary["inputs"])) == (None, 11, 5)
    assert any("logarithms" in note and "catalyst_umol" in note for note in summary["notes"])


def test_a_heading_may_be_named_without_its_units_and_names_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = small().assign(smiles=["CCO", "CCN", "CCS", "CCF", "CCC"] * 3)
    table.rename(columns={"k": "Activity (kg/mol h)", "celsius": "T (°C)"}).to_csv("runs.csv", index=False)
    model = TableModel.fit("runs.csv", "activity", **QUICK)
    assert model.folder.path.name == "runs-activity-fit"
    assert model.predict("runs.csv")["property"][0] == "Activity (kg/mol h)"
    with pytest.raises(InputError, match="no column 'T"):
        model.predict(table.rename(columns={"celsius": "T (K)"}))
    assert TableModel.describe("runs.csv", descriptors="rdkit")["id"].tolist()[:2] == ["V", "W"]


def test_describe_gives_each_row_its_descriptors_or_a_reason():
    found = TableModel.describe([bis_imino_pyridine(), "C(("], descriptors="yang2024,steric")
    assert found.loc[0, ["AMID_N", "length_C6"]].tolist() == pytest.approx([0.2345, 1.54], abs=5e-5)
    assert np.isnan(found["AMID_N"][1])
    assert "not a valid SMILES" in found["note"][1]


@pytest.mark.parametrize("name", ["id", "sample"])
def test_the_numbering_of_a_ranked_table_is_not_learned_from(name, tmp_path):
    table = pd.DataFrame({name: range(1, 11), "x": np.sin(np.arange(10)), "k": [*range(4), None, *range(5, 10)]})
    assert read(table, Fitting(value="k"), tmp_path, in_turn, str).layout.features == ["x"]


def test_names_amounts_and_percentages_as_chemists_write_them(tmp_path):
    table = small().assign(substrate_smiles=["CCO", "CCCO", "CCN"] * 5, water=["5", "", ""] * 5)
    found = read(table.assign(k=[f"{n}%" for n in range(15)]), Fitting(value="k"), tmp_path, in_turn, str)
    assert [catalyst.name for catalyst in found.layout.catalysts] == list("VWXYZ")
    assert "water: 5" in found.layout.features
    assert found.rows.y.tolist() == list(range(15))


def test_a_new_catalyst_gets_the_wide_interval_though_its_name_is_not_learned_from(tmp_path):
    table = small().assign(cone=[3, 1, 4, 5, 2] * 3, tep=[9, 2, 6, 5, 3] * 3, k=[0, 9, 1, 8, 3] * 3)
    model = TableModel.fit(
        table, "k", tmp_path, **QUICK | {"learners": "product-process"}, ignore="catalyst", group="catalyst"
    )
    found = model.predict(table.loc[[1, 1]].assign(catalyst=["W", "new"]))
    known, new = found["upper"] - found["lower"]
    assert new > 2 * known
