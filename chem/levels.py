"""Levels of theory, written as chemists write them: method/basis//geometry method/basis."""

import re
from dataclasses import dataclass, replace

from ccladder.chem.errors import InputError

XTB = "gfn2-xtb"
CBS = "cbs"
#: The double-zeta basis of the composite: cc-pVDZ, diffuse for anions, with ECPs for heavy elements.
DZ = "dz"
#: From cheap to dear. Any other method is a density functional.
WAVEFUNCTION = ("hf", "mp2", "fno-ccsd(t)", "ccsd", "ccsd(t)", "uccsd(t)")

_SYNONYMS = {
    "xtb": XTB, "gfn2": XTB, "gfn2xtb": XTB, "rhf": "hf", "rohf": "hf", "scf": "hf", "ccsd-t": "ccsd(t)",
    "ccsd_t": "ccsd(t)", "ri-mp2": "mp2", "df-mp2": "mp2",
}  # fmt: skip


@dataclass(frozen=True)
class Level:
    method: str
    basis: str | None = None
    #: The level at which geometries are optimised. None: as the input gives them, or else the default.
    geometry: "Level | None" = None

    def __str__(self) -> str:
        energy = self.method if self.basis is None else f"{self.method}/{self.basis}"
        return energy if self.geometry is None else f"{energy}//{self.geometry}"

    @property
    def is_dft(self) -> bool:
        return self.method not in (XTB, *WAVEFUNCTION)

    @property
    def is_coupled_cluster(self) -> bool:
        return "ccsd" in self.method

    def at(self, geometry: "Level | None") -> "Level":
        return replace(self, geometry=geometry)


DEFAULT_REFERENCE = Level("ccsd(t)", CBS)
DEFAULT_GEOMETRY = Level("b3lyp", "def2-svp")


def parse_level(text: str) -> Level:
    """Check a level's form. Whether PySCF knows its functional and basis is for the workers to say."""
    energy, *geometries = re.sub(r"\s", "", text).lower().split("//")
    if len(geometries) > 1:
        raise InputError(f"the level {text!r} names more than one geometry")
    level = _single(energy, text)
    if not geometries:
        return level
    geometry = _single(geometries[0], text)
    if geometry.method in WAVEFUNCTION[1:] or geometry.basis == CBS:
        raise InputError(f"in {text!r}: geometries are optimised with {XTB}, HF or DFT, not {geometry}")
    return level.at(geometry)


def split_levels(text: str) -> list[str]:
    """Split at the commas that are not inside brackets, as that of 6-31g(d,p) is."""
    return [part.strip() for part in re.split(r",(?![^()]*\))", text) if part.strip()]


def _single(text: str, whole: str) -> Level:
    method, _, basis = text.partition("/")
    method = _SYNONYMS.get(method, method)
    if not re.fullmatch(r"[\w()*+,-]+", method) or not re.fullmatch(r"[\w()*+,-]*", basis):
        raise InputError(f"{whole!r} is not a level such as 'ccsd(t)/cc-pvdz' or 'ccsd(t)/cbs//b3lyp/def2-svp'")
    if method == XTB:
        if basis:
            raise InputError(f"in {whole!r}: {XTB} takes no basis")
        return Level(XTB)
    if not basis:
        raise InputError(f"the level {whole!r} needs a basis, as in '{method}/cc-pvdz'")
    level = Level(method, basis)
    if basis == CBS and (level.is_dft or method == "hf"):
        raise InputError(f"in {whole!r}: {CBS} is for MP2 and coupled cluster; give {method} a basis")
    return level
