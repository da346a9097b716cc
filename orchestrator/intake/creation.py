"""Making a campaign's folder and database, or finding that they are there already."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ccladder.chem.errors import InputError
from ccladder.chem.readers.entries import Entry, stem
from ccladder.chem.readers.inputs import Source, names_a_file, read_entries
from ccladder.chem.roster import Roster
from ccladder.db.connection import Database, without_password
from ccladder.orchestrator.calls import given
from ccladder.orchestrator.execution.parallel import Parallel
from ccladder.orchestrator.filling.replay import TableFiller, problems
from ccladder.orchestrator.folder import Folder, Identity
from ccladder.orchestrator.intake.columns import check_cheap, with_output_levels
from ccladder.orchestrator.intake.earlier import check_earlier
from ccladder.orchestrator.intake.loading import loading, mark_unstarted
from ccladder.orchestrator.settings.external import check_external
from ccladder.orchestrator.settings.options import read_toml, validated
from ccladder.orchestrator.settings.reading import split_reading
from ccladder.orchestrator.settings.site import load_site
from ccladder.orchestrator.settings.spec import REVISION, Spec, make_spec, refuse_revision
from ccladder.orchestrator.stored import open_store, save_roster

_PATHS = ("dir", "structures", "site", "start_from")


def gather_options(source: Source, options: dict[str, Any]) -> tuple[Source, dict[str, Any]]:
    """The options that were given, over those of a campaign.toml. Its paths start from its own folder."""
    if not isinstance(source, str | Path) or not str(source).lower().endswith(".toml"):
        return source, given(options)
    stored, base = read_toml(Path(source)), Path(source).parent
    if "input" not in stored:
        raise InputError(f'{source} has no input, as in: input = "molecules.smi"')
    candidates = stored.pop("input")
    if isinstance(candidates, str) and names_a_file(str(base / candidates)):
        candidates = base / candidates
    elif not isinstance(candidates, str | list):
        raise InputError(f"{source}: input must be a file, a SMILES or a list of them")
    stored |= {key: base / Path(stored[key]).expanduser() for key in _PATHS if isinstance(stored.get(key), str)}
    return candidates, stored | given(options)


def completed(spec: Spec, candidates: Roster) -> Spec:
    """With the defaults that follow from the candidates, which are checked against it."""
    refuse_revision(spec.model_dump(exclude_unset=True))
    spec = spec.model_copy(update={"revision": REVISION})
    if spec.replay:
        check_cheap(spec, candidates)
        return spec
    from ccladder.orchestrator.recipes.ladder import default_ladder, default_reference, recipes

    if "reference" not in spec.model_fields_set:
        spec = validated(Spec, spec.model_dump(exclude_unset=True) | {"reference": default_reference(candidates)})
    spec = with_output_levels(spec, candidates)
    check_cheap(spec, candidates)
    if spec.ladder is None:
        spec = spec.model_copy(update={"ladder": default_ladder(spec, candidates)})
    recipes(spec)
    check_external(spec, candidates)
    return spec


def prepare(source: Source, options: dict[str, Any], starting: bool) -> tuple[Folder, str | None, dict[str, Any]]:
    """Check everything, then store the campaign unless it exists. Returns its folder, database and options.

    `starting`: this process runs it next.
    """
    source, options = gather_options(source, options)
    reading, options = split_reading(options)
    path, db = options.pop("dir", None), options.pop("db", None)
    spec = None if path else make_spec(options)
    if spec:
        name = stem(Path(str(source))) if names_a_file(source) else ""
        path = f"{name or 'campaign'}-{'replay' if spec.replay else spec.property}"
    folder = Folder(path)
    if _is_stored(folder, db):
        if folder.identity().input != _digest(read_entries(source, **reading)):
            raise InputError(
                f"{folder.path} is a campaign on other candidates; use another --dir, or ccladder add. "
                f"To go on with those that it has: ccladder resume {folder.path}"
            )
        return folder, db, options
    spec = spec or make_spec(options)
    _check_surroundings(spec, db)
    files = [source if names_a_file(source) else None, reading["structures"]]
    sources = [str(Path(str(name)).expanduser().resolve()) for name in files if name]
    with loading(folder, spec, db):
        entries = read_entries(source, **reading)
        digest, roster = _digest(entries), Roster.of_entries(entries, Parallel.of(spec).processes)
        del entries
        _create(folder, db, spec := completed(spec, roster), roster, digest, sources)
    if not starting:
        mark_unstarted(folder, spec)
    return folder, db, {}


def _is_stored(folder: Folder, db: str | None) -> bool:
    if not folder.identity_file.exists() or not folder.identity().input:
        return False
    with open_store(folder, db) as store:
        if not (stored := store.exists()) and folder.results.exists():  # starting again would replace them
            raise InputError(
                f"{folder.path} has results, but {store.database.name} does not hold its campaign; "
                "restore that database or give the right --db, or use another --dir"
            )
        return stored


def _digest(entries: Sequence[Entry]) -> str:
    digest = hashlib.sha256()
    for entry in entries:
        frames = [(f.charge, f.multiplicity, f.geometry.symbols, f.geometry.coordinates) for f in entry.frames]
        digest.update(repr((entry.known, entry.columns, frames)).encode())
    return digest.hexdigest()


def _check_surroundings(spec: Spec, db: str | None) -> None:
    """What can be found wrong without reading the candidates."""
    if not spec.replay:
        load_site(spec)
    if spec.start_from:
        Folder(spec.start_from).identity()
    if spec.tune:
        from ccladder.models.learners.search import require_optuna

        require_optuna()
    if db:
        Database(db).close()


def _create(folder: Folder, db: str | None, spec: Spec, candidates: Roster, digest: str, sources: list[str]) -> None:
    if spec.replay:
        TableFiller(spec, candidates)
    check_usable(spec, candidates)
    if spec.start_from:
        check_earlier(Folder(spec.start_from), spec)
    identity = Identity(folder.identity().id, db and without_password(db), digest, sources)
    folder.write(folder.identity_file, asdict(identity))
    if spec.start_from:
        shutil.copyfile(Folder(spec.start_from).model, folder.start_model)
    save_roster(folder, candidates)
    with open_store(folder, db) as store:
        store.create(spec.model_dump_json(), candidates.records.array)


def check_usable(spec: Spec, roster: Roster) -> None:
    if (problems(spec, roster) != "").all():
        raise InputError(f"no candidate can be used; line {roster[0].line}: {roster[0].problem}")
