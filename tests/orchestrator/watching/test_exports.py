"""Results as files."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hostile import HOSTILE
from openpyxl import load_workbook
from pools import table
from rdkit import Chem
from watched import ROWS, replay

from ccladder.chem.errors import InputError
from ccladder.db import reader
from ccladder.db.records import Detail
from ccladder.orchestrator import Campaign
from ccladder.orchestrator.control.ledger import Ledger
from ccladder.orchestrator.watching.export import write_table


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


def test_an_export_keeps_the_columns_that_others_were_chosen_over(tmp_path):
    rows = table(3).rename(columns={"id": "name"}).assign(cas=["50-0", "51-0", "52-0"], charge=["0", "", ""])
    campaign = Campaign.replay(rows, "cc", id_column="cas", units="eV", budget=3, dir=tmp_path / "c")
    results = campaign.results()
    assert list(results["id"]) == list(rows["cas"]) and list(results["name"]) == list(rows["name"])
    assert "input_smiles" not in results
    campaign.export(tmp_path / "out.sdf")
    assert [molecule.GetProp("charge") for molecule in Chem.SDMolSupplier(str(tmp_path / "out.sdf"))] == ["0"] * 3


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


def test_the_users_numbers_stay_numbers_and_their_labels_text(tmp_path):
    own = {"measured": ["9.5", ""], "lot": ["007", "8"], "german": ["-3,25", "+2"], "mixed": ["=A1", None]}
    rows = pd.DataFrame({"id": ["1", "2"], **own}).astype({"mixed": object})
    for kind in ("xlsx", "csv"):
        write_table(rows, tmp_path / f"out.{kind}")
    assert list(load_workbook(tmp_path / "out.xlsx").active.values)[1] == ("1", 9.5, "007", "-3,25", "=A1")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == '1,9.5,007,"-3,25",\'=A1'


def test_an_export_can_be_read_as_an_input(tmp_path):
    rows = table(3).rename(columns={"smiles": "SMILES"}).assign(SMILES=["CCN.Cl", "CO", "CC"])
    Campaign.replay(rows, "cc", strip_salts=True, units="eV", budget=3, dir=tmp_path / "c").export(tmp_path / "r.csv")
    assert list(Campaign.check(tmp_path / "r.csv")["smiles"]) == ["CCN", "CO", "CC"]


def test_no_table_replaces_a_file_of_a_campaign(campaign):
    with pytest.raises(InputError, match="campaign's own files"):
        write_table(ROWS, campaign.dir / "results.parquet")
    campaign.export(campaign.dir / "mine.parquet")
    assert len(pd.read_parquet(campaign.dir / "mine.parquet")) == len(ROWS)
