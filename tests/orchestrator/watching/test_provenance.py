"""Where a value came from, and the methods paragraph."""

import json
import re
from typing import get_args

import pandas as pd
import pytest
from watched import ROWS

from ccladder.chem.errors import InputError
from ccladder.chem.readers.inputs import read_candidates
from ccladder.models.records import Strategy
from ccladder.orchestrator.commands.account import account
from ccladder.orchestrator.pages.methods import methods
from ccladder.orchestrator.settings.spec import Spec
from ccladder.orchestrator.snapshots.overview import geometries_document
from ccladder.orchestrator.snapshots.results import status_document
from ccladder.orchestrator.watching import provenance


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
    assert campaign.show("Twin")["namesakes"] == [6]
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
