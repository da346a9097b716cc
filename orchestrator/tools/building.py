"""`build`: from lists of metals, spins and ligands to a candidates file."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise, product
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TextIO

import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ccladder.chem.complexes import library
from ccladder.chem.complexes.ions import ROMAN, Ion
from ccladder.chem.complexes.library import Isomer
from ccladder.chem.complexes.ligands import Ligand, find_ligand
from ccladder.chem.elements import element
from ccladder.chem.errors import InputError
from ccladder.chem.files import check_writable, replacing
from ccladder.chem.readers.entries import read_text
from ccladder.chem.readers.numbers import integer
from ccladder.chem.readers.xyz import xyz_text
from ccladder.orchestrator.calls import Counter, given
from ccladder.orchestrator.settings.options import validated

_MOST = 1_000_000  # candidates
_TOO_MANY = f"that would be over {_MOST:,} candidates; choose fewer ligands or ions, or --mix 1"
_SAMPLE = 97  # compositions
_WORDS = {"low": slice(1), "ls": slice(1), "intermediate": slice(1, -1), "is": slice(1, -1)}
_WORDS |= {"high": slice(-1, None), "hs": slice(-1, None)}


def _items(value: Any) -> list[str]:
    items = value.split(",") if isinstance(value, str) else value if hasattr(value, "__iter__") else [value]
    return list(dict.fromkeys(filter(None, (str(item).strip() for item in items))))


def _ligand_lines(value: Any) -> list[str]:
    if isinstance(value, Path) or (isinstance(value, str) and re.search(r"(?i)\.(smi|txt)$", value)):
        if not Path(value).is_file():
            raise InputError(f"there is no file {value}")
        value = [" ".join(line.split()) for line in read_text(Path(value)).split("\n") if not line.startswith("#")]
    return _items(value)


def _oxidation_state(text: str) -> int | None:
    return ROMAN.index(text.upper()) if text.upper() in ROMAN else integer(text, "oxidation_state")


def _spin(text: str) -> str | int | None:
    word = re.sub(r"[-_ ]?spin$", "", text.lower())
    return word if word in _WORDS else integer(text, "multiplicity")


def _purpose(text: str) -> str:
    return re.sub(r"^(vertical|adiabatic)-", "", re.sub(r"[_ ]", "-", text.strip().lower()))


def _each(parse: Callable[[str], Any]) -> BeforeValidator:
    return BeforeValidator(lambda value: list(dict.fromkeys(map(parse, _items(value)))))


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    metals: Annotated[tuple[str, ...], _each(element)] = ("Cr", "Mn", "Fe", "Co")
    oxidation_states: Annotated[tuple[int, ...], _each(_oxidation_state)] = ()
    spins: Annotated[tuple[int | str, ...], _each(_spin)] = ()
    ligands: Annotated[tuple[str, ...], BeforeValidator(_ligand_lines)] = ()
    mix: Annotated[int, Field(ge=1, le=6)] = 2
    isomers: Annotated[tuple[Literal["cis", "trans", "fac", "mer"], ...], _each(str.lower)] = ()
    helium: bool = False
    distances: Annotated[tuple[Annotated[float, Field(ge=1.2, le=5)], ...], _each(float)] = ()
    property: Annotated[Literal["spin-splitting", "ip", "energy"], BeforeValidator(_purpose)] = "spin-splitting"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.ligands and not self.helium:
            raise InputError("ligands: name some, as in --ligands water,CO,bpy, or ask for --helium")
        if self.distances and not self.helium:
            raise InputError("distances: they are those of the helium series; add --helium")
        return self

    def ions(self) -> list[Ion]:
        states = self.oxidation_states or ((2,) if self.property == "ip" else (2, 3))
        return [Ion(metal, state) for metal in self.metals for state in states]

    def states(self, ion: Ion) -> list[tuple[tuple[Ion, int], ...]]:
        """For each candidate of this ion, the ion and multiplicity of each frame."""
        if not (possible := ion.multiplicities):
            raise InputError("it is not an ion of the d block")
        named = {m for word in self.spins if isinstance(word, str) for m in possible[_WORDS[word]]}
        chosen = [(ion, m) for m in possible if not self.spins or m in named or m in self.spins]
        oxidised = Ion(ion.metal, ion.oxidation_state + 1)
        found: dict[str, list] = {
            "energy": [(state,) for state in chosen],
            "spin-splitting": list(pairwise(chosen)),
            "ip": [(s, (oxidised, m)) for s in chosen for m in oxidised.multiplicities if abs(m - s[1]) == 1],
        }
        if not found[self.property]:
            have = ", ".join(map(str, possible))
            raise InputError(f"too few of its multiplicities ({have}) are chosen for the {self.property}")
        return found[self.property]

    def arrangements(self, most: float = math.inf) -> list[Isomer]:
        """More than `most` are refused."""
        counted = [re.fullmatch(r"(?:([1-6])[ ×*]+)?(.+)", text, re.DOTALL) for text in self.ligands]
        counts = [int(match[1]) for match in counted if match and match[1]]
        ligands = [find_ligand(match[2]) for match in counted if match]
        if len({ligand.name for ligand in ligands}) != len({ligand.smiles for ligand in ligands}):
            raise InputError("ligands: two have one name, or one has two")
        if self.helium and counts:
            raise InputError("ligands: the helium series sets its own counts")
        if self.helium:
            found = self._chosen(library.helium_isomers(list(dict.fromkeys(ligands))))
        else:
            compositions = self._compositions(ligands, counts)
            # Finding them all can take many minutes, so a sample is asked first.
            if (step := len(compositions) // _SAMPLE) > 10 and step * len(self._of(compositions[::step])) > 1.5 * most:
                raise InputError(_TOO_MANY)
            found = self._of(compositions)
        if len(found) > most:
            raise InputError(_TOO_MANY)
        return found

    def _of(self, compositions: list[tuple[Ligand, ...]]) -> list[Isomer]:
        return self._chosen([isomer for some in compositions for isomer in library.isomers(some)])

    def _chosen(self, found: list[Isomer]) -> list[Isomer]:
        return [i for i in found if not self.isomers or not i.label or i.label.startswith(self.isomers)]

    def _compositions(self, ligands: list[Ligand], counts: list[int]) -> list[tuple[Ligand, ...]]:
        if not counts:
            found = list(islice(library.compositions(list(dict.fromkeys(ligands)), self.mix), _MOST // 10 + 1))
            if not 0 < len(found) <= _MOST // 10:
                raise InputError(
                    f"ligands: they fill six sites in {f'over {_MOST // 10:,} ways' if found else 'no way'}"
                )
            return found
        if len(counts) < len(ligands):
            raise InputError("ligands: give a count for all of them or for none")
        chosen = tuple(ligand for count, ligand in zip(counts, ligands, strict=True) for _ in range(count))
        if (donors := sum(ligand.denticity for ligand in chosen)) != 6:
            raise InputError(f"ligands: these have {donors} donor atoms, and an octahedron needs 6")
        return [chosen]


@dataclass(frozen=True)
class _Series:
    """One complex in one set of states, at every helium distance."""

    isomer: Isomer
    states: tuple[tuple[Ion, int], ...]

    @property
    def name(self) -> str:
        spins = "-".join(str(multiplicity) for _, multiplicity in self.states)
        return (
            f"{self.isomer.name(self.states[0][0])}_{'ip' if self.states[0][0] != self.states[-1][0] else 'm'}{spins}"
        )

    def write(self, file: TextIO, distances: Sequence[float], structure: Callable) -> Iterator[dict[str, Any]]:
        (ion, low), (last, high) = self.states[0], self.states[-1]
        bare = [structure(self.isomer, *state) for state in self.states]
        smiles = self.isomer.smiles(ion, bare[0])
        for distance in distances or [0]:
            fields: dict[str, Any] = {"id": self.name + f"_{distance:g}A" * bool(distance), "smiles": smiles}
            fields |= {"metal": ion.metal, "oxidation_state": ion.oxidation_state}
            fields |= {"low_spin": low, "high_spin": high} if last == ion and low != high else {}
            fields |= {"series": self.name, "he_distance": distance} if distance else {}
            for (own, multiplicity), geometry in zip(self.states, bare, strict=True):
                state = {"charge": own.oxidation_state + self.isomer.charge, "multiplicity": multiplicity}
                whole = self.isomer.with_helium(geometry, distance)
                file.write(xyz_text(whole, {"id": fields["id"]} | state | fields | {"optimise": "yes"}))
            spins = ",".join(str(multiplicity) for _, multiplicity in self.states)
            charge = ion.oxidation_state + self.isomer.charge
            yield fields | {"charge": charge, "multiplicities": spins, "atoms": len(whole.symbols)}


def build(output: str | Path, progress: Counter | None = None, **options: Any) -> pd.DataFrame:
    """Write octahedral complexes to an extended XYZ file. The options are those of `ccladder build`.

    Returns a row for each candidate, and one with a `reason` for each ion or complex that could not be made.
    """
    order, output = validated(Order, given(options)), Path(output).expanduser()
    check_writable(output, ".xyz", ".extxyz")
    rows: list[dict[str, Any]] = []
    states = []
    for ion in order.ions():
        try:
            states += order.states(ion)
        except InputError as error:
            rows.append({"id": str(ion), "reason": str(error)})
    distances = order.distances or library.HELIUM_DISTANCES * order.helium
    isomers = order.arrangements(_MOST / ((len(states) or 1) * (len(distances) or 1)))
    structure = lru_cache(64)(Isomer.structure)  # neighbouring candidates share a state
    with replacing(output) as temporary, temporary.open("w", encoding="utf-8") as file:
        for done, series in enumerate((_Series(*pair) for pair in product(isomers, states)), 1):
            try:
                rows += series.write(file, distances, structure)
            except InputError as error:
                rows.append({"id": series.name, "reason": str(error)})
            if progress:
                progress(done, len(isomers) * len(states))
        if all("reason" in row for row in rows):
            cause = f"{rows[0]['id']}: {rows[0]['reason']}" if rows else "no complex has such an isomer"
            raise InputError(f"nothing could be built; {cause}")
    table = pd.DataFrame(rows).convert_dtypes()
    return table.reindex(columns=[*(name for name in table if name != "reason"), "reason"])
