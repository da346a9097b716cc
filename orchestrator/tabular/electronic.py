"""Running the catalysts' recipe on the ordinary workers. Results are cached in the fit's folder, or in --db."""

from collections.abc import Callable
from pathlib import Path

from ccladder.chem.candidates import Candidate
from ccladder.chem.errors import InputError
from ccladder.chem.levels import DEFAULT_GEOMETRY, XTB, parse_level
from ccladder.chem.roster import CANDIDATE, Roster
from ccladder.db.records import Detail
from ccladder.orchestrator.filling.outright import fill_all
from ccladder.orchestrator.recipes.catalysts import CatalystRecipe
from ccladder.orchestrator.settings.spec import checked_level
from ccladder.orchestrator.tabular.options import Describing


def compute(
    candidates: list[Candidate],
    level: str | None,
    electronic: bool,
    options: Describing,
    folder: Path | None,
    progress: Callable[[str], None],
) -> list[Detail]:
    """For each catalyst its one state, or none and among the notes the reason."""
    parsed = parse_level(checked_level(level, "level")) if level else DEFAULT_GEOMETRY
    if not parsed.is_dft and (electronic or parsed.method != XTB):
        raise InputError(f"level: these descriptors need DFT, as in {DEFAULT_GEOMETRY}, and {level} is not")
    roster = Roster.of_records([CANDIDATE.dump_json(candidate).decode() for candidate in candidates])

    def count(done: int, total: int) -> None:
        progress(f"{done:,} of {total:,} catalysts computed")

    name, recipe = str(parsed), CatalystRecipe.of(parsed, electronic)
    filled = fill_all(roster, {name: recipe}, options, count, keep=folder and folder / "calculations", db=options.db)
    return [filled[row, name].detail for row in range(len(candidates))]
