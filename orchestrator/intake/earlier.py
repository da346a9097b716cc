"""Whether the campaign of `--start-from` can lend its labels and model."""

from contextlib import suppress

from ccladder.chem.errors import InputError
from ccladder.chem.levels import WAVEFUNCTION
from ccladder.chem.roster import Roster
from ccladder.db.connection import DatabaseError
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.settings.spec import REVISION, Spec
from ccladder.orchestrator.stored import load_roster, open_store, stored_spec


def _outdated(old: Spec, candidates: Roster) -> str | None:
    """How a campaign of an earlier revision computed its metals, if its labels or its model cannot be used today."""
    from ccladder.orchestrator.recipes.ladder import recipes

    then, now = recipes(old), recipes(old.model_copy(update={"revision": REVISION}))
    metals = [candidates[row] for row in candidates.table.index[candidates.table["metal"]]]
    if any(then[name].geometry_name(c) != now[name].geometry_name(c) for c in metals for name in then):
        return "cheap levels at GFN2-xTB geometries"
    searched = metals and then[old.reference].level.method in WAVEFUNCTION
    return "references without a search of the d shell" if searched else None


def check_earlier(earlier: Folder, spec: Spec) -> None:
    status = earlier.status()
    for name in ("property", "reference"):
        if status[name] != getattr(spec, name) and None not in (status[name], getattr(spec, name)):
            raise InputError(f"start_from: the {name} of {earlier.path} is {status[name]}, not {getattr(spec, name)}")
    with suppress(DatabaseError), open_store(earlier) as store:  # which may need a password that was not given
        old = stored_spec(store)
        old.check_current()
        for name in () if old.replay or spec.replay else ("solvent", "electrode", "zpe"):
            if getattr(old, name) != getattr(spec, name):
                raise InputError(f"start_from: the {name} of {earlier.path} is {getattr(old, name)}")
        if not old.replay and old.revision < REVISION and (how := _outdated(old, load_roster(earlier, store))):
            raise InputError(
                f"start_from: {earlier.path} computed its metals' {how}, which new campaigns do not. "
                "Export its computed values, and give them to the new one with ccladder add --values"
            )
    if not earlier.model.exists():
        raise InputError(f"start_from: {earlier.path} has no model yet; resume it first")
