"""Whether PySCF knows a level's functional and basis, and a solvent."""

from difflib import get_close_matches

from pyscf.solvent import _solvent_data

from ccladder.chem.errors import InputError
from ccladder.chem.levels import CBS, CBS_DK, DZ, G4MP2, Level
from ccladder.workers.basis import check_basis
from ccladder.workers.dft.functionals import check_functional


def check_level(level: Level) -> None:
    if level.is_dft:
        check_functional(level.method)
    if level.basis not in (None, CBS, CBS_DK, DZ):
        check_basis(str(level.basis))
    if level.method == G4MP2:
        check_basis("g4-xp")
    for part in (*level.parts, *filter(None, [level.geometry])):
        check_level(part)


def solvent_name(text: str) -> str:
    """As SMD's table spells it."""
    try:
        return _solvent_data.resolve_solvent_name(text)
    except RuntimeError:
        near = get_close_matches(text.lower(), _solvent_data.solvent_db, 3)
        hint = f"did you mean {' or '.join(near)}?" if near else "pyscf.solvent.smd.solvent_db lists them"
        raise InputError(f"solvent: SMD has no parameters for {text!r}; {hint}") from None
