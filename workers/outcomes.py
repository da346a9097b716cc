"""The file in which an attempt says how it ended, so that its result outlives the controller."""

from pathlib import Path

from ccladder.chem.files import replacing
from ccladder.workers.calculations import OUTCOME, Outcome


def read_outcome(folder: Path) -> Outcome | None:
    try:
        return OUTCOME.validate_json((folder / "outcome.json").read_bytes())
    except (OSError, ValueError):
        return None


def write_outcome(folder: Path, outcome: Outcome) -> None:
    with replacing(folder / "outcome.json") as temporary:
        temporary.write_bytes(OUTCOME.dump_json(outcome))
