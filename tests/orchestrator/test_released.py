"""A campaign that ccladder 0.2.0 stored, with the export that it gave. It was made from eight SMILES by

ccladder run --property vertical-ip --reference mp2/sto-3g//xtb --ladder hf/sto-3g --budget 5 --target none
"""

import tarfile
from pathlib import Path

import pandas as pd
import pytest

from ccladder.chem.errors import InputError
from ccladder.orchestrator import Campaign

POOL = ["C", "N", "O", "F", "CO", "CN", "NN", "OO"]


@pytest.fixture
def campaign(tmp_path):
    with tarfile.open(Path(__file__).with_name("campaign-0.2.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return Campaign(tmp_path / "released")


def test_it_opens_exports_and_goes_on_without_repeating_anything(campaign, tmp_path):
    then, before = pd.read_csv(campaign.dir / "exported.csv"), campaign.attempts()
    campaign.export(tmp_path / "now.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "now.csv")[then.columns], then)
    campaign.report(tmp_path / "report.html")
    assert campaign.show(row=0)["smiles"] == "C"

    now = campaign.resume(budget=6).results()
    assert now["source"].value_counts().to_dict() == {"computed": 6, "predicted": 2}
    computed = then["source"] == "computed"
    assert list(now["value"][computed]) == pytest.approx(list(then["value"][computed]))
    assert len(campaign.attempts()) == len(before), "the stored calculations of the first rung give MP2 too"


def test_its_results_are_not_replaced_when_its_database_is_missing(campaign, tmp_path):
    (campaign.dir / "campaign.db").unlink()
    with pytest.raises(InputError, match="has results, but"):
        Campaign.run(POOL, property="vertical-ip", dir=campaign.dir)
    assert campaign.status()["candidates"]["computed"] == 5
