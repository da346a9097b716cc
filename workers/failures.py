"""Why a calculation has no result."""

from ccladder.chem.errors import CcladderError


class ChemistryError(CcladderError):
    """The method failed on this molecule, and would fail again."""
