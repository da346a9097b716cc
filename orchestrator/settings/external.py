"""Whether a campaign's external levels can be had: from the site's programs, or by hand."""

import json
from collections.abc import Iterable
from contextlib import suppress

from ccladder.chem.errors import InputError
from ccladder.chem.levels import EXTERNAL, parse_level
from ccladder.chem.readers.entries import plain
from ccladder.chem.roster import Roster
from ccladder.db.records import Decision
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.settings.options import parse_budget
from ccladder.orchestrator.settings.programs import Program, undefined
from ccladder.orchestrator.settings.site import load_site
from ccladder.orchestrator.settings.spec import Spec


def is_by_hand(spec: Spec) -> bool:
    """Whether the user computes the reference. It is so unless the site profile says how the workers can."""
    return spec.is_external() and parse_level(spec.reference).method not in load_site(spec)["main"].levels


def check_external(spec: Spec, candidates: Roster | None = None) -> None:
    """`candidates` are checked before they are stored, so that they can never keep a campaign from going on."""
    if spec.is_external() and "value" in map(plain, spec.cheap):
        raise InputError("cheap: rename the column value, since reference values come back under that name")
    programs = load_site(spec)["main"].levels
    for method in (parse_level(rung).method for rung in spec.ladder or ()):
        if method.startswith(EXTERNAL) and method not in programs:
            raise InputError(f"ladder: {undefined(method, programs)}")
    if not is_by_hand(spec):
        return
    reference = parse_level(spec.reference)
    missing = undefined(reference.method, programs)
    if not spec.units:
        raise InputError(f"units: to compute the reference by hand, say in which units, as in --units eV. {missing}")
    if reference.geometry:
        raise InputError(f"reference: by hand, the geometries are yours to optimise; leave out //{reference.geometry}")
    if parse_budget(spec.budget).core_seconds:
        raise InputError("budget: the cost of a reference by hand is not known here; give a number of candidates")
    if candidates and len(repeated := candidates.table["id"][candidates.table["id"].duplicated()]):
        raise InputError(f"several rows have the id {repeated.iat[0]!r}, and values by hand come back by id")


def pin_programs(folder: Folder, programs: dict[str, Program], decisions: Iterable[Decision]) -> None:
    """Record the programs' definitions, and refuse a change to one that has given values."""
    pinned = {}
    with suppress(FileNotFoundError):
        pinned = json.loads(folder.programs.read_bytes())
    used = {parse_level(level).method for level in {d.level for d in decisions if d.detail.states}}
    current = {name: program.options() for name, program in programs.items()}
    for name in used & pinned.keys() & current.keys():
        if changed := [key for key in ("template", "arguments", "energy") if pinned[name][key] != current[name][key]]:
            raise InputError(
                f"the {changed[0]} of {name} cannot change once it has given values; {folder.programs} has the old "
                "one. For a few hard candidates, run your program yourself and hand their values to ccladder add"
            )
    if current:
        folder.write(folder.programs, pinned | current)
