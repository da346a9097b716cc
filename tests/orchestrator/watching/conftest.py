"""One campaign for all that only look at it."""

import shutil

import pytest
from watched import replay

from ccladder.orchestrator import Campaign


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    return replay(tmp_path_factory.mktemp("watched") / "c")


@pytest.fixture
def campaign(original, tmp_path):
    return Campaign(shutil.copytree(original.dir, tmp_path / "a 'copy' ?#%"))
