"""Whether PySCF knows a level's functional and basis."""

from ccladder.chem.levels import CBS, DZ, Level
from ccladder.workers.basis import check_basis
from ccladder.workers.dft import check_functional


def check_level(level: Level) -> None:
    if level.is_dft:
        check_functional(level.method)
    if level.basis not in (None, CBS, DZ):
        check_basis(str(level.basis))
    if level.geometry:
        check_level(level.geometry)
