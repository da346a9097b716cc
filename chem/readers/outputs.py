"""A folder of ORCA, Gaussian or Psi4 outputs, gathered into candidates with a frame and energies for each state."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ccladder.chem.candidates import Frame
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry, same_bonds
from ccladder.chem.properties import State
from ccladder.chem.readers.entries import MOST_BYTES, Entry, plain, read_text, stem
from ccladder.chem.readers.programs import Energy, read_energies

#: The parts of a path that name a state or a kind of job, and not a molecule.
_TAGS = re.compile(
    r"ls|hs|(low|high)(spin)?|spin|neutral|cation|anion|oxidi[sz]ed|reduced|singlet|doublet|triplet"
    r"|quartet|quintet|sextet|septet|opt|freq|optfreq|sp|vert|vertical|orca|gaussian|psi4|output"
)
_SAME_PLACE = 2e-3  # Å, in any distance between atoms


def energy_column(level: str, state: State | Frame, at: State | Frame) -> str:
    """The column with a state's total energy at the geometry of the state `at`."""
    own, other = (f"{each.charge}, {each.multiplicity}" for each in (state, at))
    return f"Eh of ({own}){'' if own == other else f' at ({other})'} by {level}"


def levels_among(columns: Iterable[str]) -> list[str]:
    matches = (re.fullmatch(r"Eh of \(.*?\) by (.+)", name) for name in columns)
    return list(dict.fromkeys(match[1] for match in matches if match))


@dataclass
class _Molecule:
    energies: list[Energy] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def is_output(path: Path) -> bool:
    """ORCA leaves outputs of single atoms beside some jobs."""
    path = Path(path.name.removesuffix(".gz"))
    named = path.suffix.lower() in (".out", ".log") or path.name == "output.dat"
    return named and not re.search(r"_atom\d+$", path.stem) and not path.name.startswith(".")


def read_outputs(path: Path) -> list[Entry]:
    """Of a folder and those within it, or of one output."""
    files = sorted(file for file in path.rglob("*") if is_output(file) and file.is_file()) if path.is_dir() else [path]
    molecules: dict[str, _Molecule] = defaultdict(_Molecule)
    for file in files:
        name = file.relative_to(path if path.is_dir() else path.parent)
        try:
            if file.stat().st_size > MOST_BYTES:
                raise InputError(f"it is larger than {MOST_BYTES >> 30} GB")
            energies = read_energies(read_text(file))
        except ImportError:
            raise InputError("outputs of other programs need an extra: pip install 'ccladder[outputs]'") from None
        except (InputError, OSError) as error:
            molecules[_molecule_name(name, [])].faults.append(f"{name}: {error}")
            continue
        if energies is not None:
            molecule = molecules[_molecule_name(name, energies)]
            molecule.energies += energies
            molecule.faults += [f"{name}: it has no energy"] * (not energies)
    if not molecules:
        raise InputError(f"{path} has no .out or .log file of ORCA, Gaussian or Psi4")
    return [_entry(line, *named) for line, named in enumerate(_joined(molecules).items(), 1)]


def _molecule_name(path: Path, energies: list[Energy]) -> str:
    """Its path, without the parts that name the state, level or kind of job. Where all do, the file's own name."""
    text = path.with_name(stem(path)).as_posix()
    for part in {part for energy in energies for part in re.split("/|-(?=pcm)", energy.level)}:
        loosely = r"[\W_]?".join(map(re.escape, plain(part)))
        text = re.sub(rf"(?i)(?<![^\W_]){loosely}(?![^\W_])\)?\**", "", text)
    # m2 is a multiplicity only at the end of a name: m2_cation is of the molecule m2.
    spins = {f"{word}{energy.state.multiplicity}" for energy in energies for word in ("m", "mult")}
    charges = {f"{word}{energy.state.charge}" for energy in energies for word in ("q", "charge")}
    pieces = [piece for piece in re.findall(r"([-_./ ]*)([^-_./ ]+)", text) if not _TAGS.fullmatch(piece[1].lower())]
    if len(pieces) > 1 and pieces[-1][1].lower() in spins and pieces[-2][1].lower() in charges:
        pieces = pieces[:-2] or pieces
    folders = "".join(gap + word for gap, word in pieces).strip("-_./ ").split("/")
    return "/".join(dict.fromkeys(folder.strip("-_. ") for folder in folders)) or stem(path)


def _joined(molecules: dict[str, _Molecule]) -> dict[str, _Molecule]:
    """Names that differ only in their last part are of one molecule, if the bonds agree and no job is repeated."""
    stems = {name: re.sub(r"[-_./ ][^-_./ ]*$|\+$", "", name) for name in molecules}
    families, parents = defaultdict(list), set(stems.values())
    for name, parent in stems.items():
        families[name if name in parents else parent].append(name)
    joined = {}
    for family, names in families.items():
        members = [molecules[name] for name in names]
        energies = [energy for member in members for energy in member.energies]
        jobs = Counter(job for member in members for job in {(e.level, e.state) for e in member.energies})
        alike = len(names) > 1 and set(jobs.values()) == {1} and all(member.energies for member in members)
        if alike and all(same_bonds(energies[0].geometry, energy.geometry) for energy in energies[1:]):
            joined[family] = _Molecule(energies, [fault for member in members for fault in member.faults])
        else:
            joined |= dict(zip(names, members, strict=True))
    return joined


def _same_place(first: Geometry, second: Geometry) -> bool:
    """Whatever way each program has turned it."""
    if sorted(first.symbols) != sorted(second.symbols):
        return False
    one, other = (np.sort(each.distances(), axis=None) for each in (first, second))
    return np.allclose(one, other, 0, _SAME_PLACE)


def _entry(line: int, name: str, molecule: _Molecule) -> Entry:
    known, notes, energies = {"id": name}, list(molecule.faults), molecule.energies
    if not energies:
        return Entry(line, known, problem="; ".join(notes))
    if len({tuple(sorted(energy.geometry.symbols)) for energy in energies}) > 1:
        return Entry(line, known, problem="the outputs under this name are of molecules with different atoms")
    frames: dict[State, Geometry] = {}
    ranked = sorted(energies, key=lambda e: (not e.optimised, abs(e.state.charge), e.state.multiplicity, e.hartrees))
    for energy in ranked:  # a single point at another state's geometry does not give this state's
        taken = any(_same_place(energy.geometry, geometry) for geometry in frames.values())
        if energy.state not in frames and (energy.optimised or not taken):
            frames[energy.state] = energy.geometry
    columns = {}
    for energy in sorted(energies, key=lambda energy: -energy.hartrees):  # of repeated jobs the lowest stays
        places = [state for state, geometry in frames.items() if _same_place(energy.geometry, geometry)]
        for at in places or [energy.state]:
            columns[energy_column(energy.level, energy.state, at)] = f"{energy.hartrees:.8f}"
    charge = min((energy.state.charge for energy in energies), key=abs)
    spins = sorted({energy.state.multiplicity for energy in energies if energy.state.charge == charge})
    if charge in (state.charge for state in frames):
        known["charge"] = str(charge)
    if len(spins) > 1:
        known |= {"low_spin": str(spins[0]), "high_spin": str(spins[-1])}
    states = tuple(Frame(geometry, state.charge, state.multiplicity) for state, geometry in frames.items())
    return Entry(line, known, dict(sorted(columns.items())), states, tuple(notes))
