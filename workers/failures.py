"""What can go wrong with the chemistry of a calculation."""

from ccladder.chem.errors import CcladderError


class ChemistryError(CcladderError):
    """The method failed on this molecule, and would fail again."""


BONDS_CHANGED = "its bonds changed on optimisation"
