"""XYZ files of any number of frames. Frames that share an `id=` are states of one candidate."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from ccladder.chem.candidates import Frame
from ccladder.chem.elements import element
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.readers.entries import MOST_ATOMS, TOO_LARGE, Entry, known_columns, known_fields, read_text, stem
from ccladder.chem.readers.numbers import integer

_PAIR = re.compile(r"""([A-Za-z][\w-]*)\s*[=:]\s*(?:"([^"]*)"|([-+]?\d+(?==[A-Za-z]{4})|[^\s"]+))""")
_USUAL = (0, 1)
_SPELLINGS = str.maketrans("dD−,", "ee-.")
Atom = tuple[str, list[float]]


def read_xyz(path: Path) -> list[Entry]:
    lines, frames, at = read_text(path).split("\n"), [], 0
    while at < len(lines):
        if not re.fullmatch(r"\s*\d{1,9}\s*", lines[at]):
            at += 1
            continue
        count, comment = int(lines[at]), "".join(lines[at + 1 : at + 2])
        atoms = _atoms(lines, at + 2, _places(comment))
        if len(atoms) > count and not re.match("[A-Za-z]", atoms[count][0]) and not atoms[count][0].isdecimal():
            del atoms[count:]  # numbers after the atoms, such as frequencies
        frames.append(_frame(at + 1, count, comment, atoms))
        at += 2 + len(atoms)
    if not frames and 0 < len(atoms := _atoms(bare := [*filter(str.strip, lines)], 0, _USUAL)) == len(bare):
        frames = [_frame(1, len(atoms), "", atoms)]
    if not frames:
        raise InputError(f"{path} is not an XYZ file: no line gives a number of atoms")
    return named_after(path, merged_states(frames))


def named_after(path: Path, entries: list[Entry]) -> list[Entry]:
    """Those without a name of their own take the file's."""
    names = [f"{stem(path)}-{number}" if len(entries) > 1 else stem(path) for number in range(1, len(entries) + 1)]
    return [replace(entry, known={"id": name} | entry.known) for entry, name in zip(entries, names, strict=True)]


def xyz_text(geometry: Geometry, fields: Mapping[str, object]) -> str:
    """One frame of extended XYZ."""
    texts = {key: " ".join(str(value).replace('"', "'").split()) for key, value in fields.items()}
    pairs = (f"{key}={text}" if re.fullmatch(r"[\w.+-]+", text) else f'{key}="{text}"' for key, text in texts.items())
    atoms = zip(geometry.symbols, geometry.coordinates, strict=True)
    lines = (f"{symbol:2} {x:11.6f} {y:11.6f} {z:11.6f}" for symbol, (x, y, z) in atoms)
    return "\n".join([str(len(geometry.symbols)), " ".join(pairs), *lines, ""])


def _places(comment: str) -> tuple[int, int]:
    """The columns of the element and of x, which extended XYZ may move with Properties=name:type:width:…"""
    stated = re.search(r'(?i)\bProperties="?([\w:]+)', comment)
    columns = re.findall(r"(\w+):[srilSRIL]:(\d{1,3})", stated[1]) if stated else []
    starts = accumulate((int(width) for _, width in columns), initial=0)
    at = {name.lower(): start for (name, _), start in zip(columns, starts, strict=False)}
    return at.get("species", at.get("z", _USUAL[0])), at.get("pos", _USUAL[1])


def _atom(line: str, places: tuple[int, int]) -> Atom | None:
    words = line.split()
    try:
        label, numbers = words[places[0]], words[places[1] : places[1] + 3]
        position = [float(word.translate(_SPELLINGS).replace("*^", "e")) for word in numbers]
    except (ValueError, IndexError):
        return None
    return (label, position) if len(position) == 3 and all(map(math.isfinite, position)) else None


def _atoms(lines: list[str], start: int, places: tuple[int, int]) -> list[Atom]:
    atoms: list[Atom] = []
    while start + len(atoms) < len(lines) and (atom := _atom(lines[start + len(atoms)], places)):
        atoms.append(atom)
    return atoms


def _frame(line: int, count: int, comment: str, atoms: list[Atom]) -> Entry:
    columns = {key: quoted or bare.rstrip(",;") for key, quoted, bare in _PAIR.findall(comment[:10_000])}
    known = known_fields(columns, known_columns(list(columns)))
    if match := re.fullmatch(r"\s*([-+]?\d)\s+([1-9])(?:\s+([A-Za-z].*?))?\s*", comment):  # as in a Gaussian input
        known = {"charge": match[1], "multiplicity": match[2]} | known
        comment = match[3] or ""
    entry = Entry(line, known, columns)
    if "id" not in known and not columns and re.fullmatch(r"[^\W\d]\S*", comment.strip()):
        entry = replace(entry, known=known | {"id": comment.strip()})
    try:
        if count > MOST_ATOMS:
            raise InputError(TOO_LARGE)
        if len(atoms) != count or not count:
            raise InputError(f"it announces {count} atoms, but {len(atoms)} lines of coordinates follow")
        symbols = [element(re.sub(r"(?<=[A-Za-z])\d+[A-Za-z]?$", "", label)) for label, _ in atoms]  # as in C12A
        geometry = Geometry.of(symbols, [position for _, position in atoms])
        state = (integer(known.get(name), name) for name in ("charge", "multiplicity"))
        return replace(entry, frames=(Frame(geometry, *state),))
    except InputError as error:
        return replace(entry, problem=str(error))


def merged_states(frames: list[Entry]) -> list[Entry]:
    """Join the frames of one id, unless they repeat a state: those are conformers, and stay apart."""
    merged: list[Entry] = []
    latest: dict[str, int] = {}
    for entry in frames:
        name = entry.known.get("id", "") if entry.columns else ""
        earlier = merged[latest[name]] if name and name in latest else None
        if earlier is None or _states(earlier) & _states(entry):
            latest[name] = len(merged)
            merged.append(entry)
            continue
        known = {
            key: text for key, text in (entry.known | earlier.known).items() if key not in ("charge", "multiplicity")
        }
        merged[latest[name]] = replace(
            earlier, known=known, frames=earlier.frames + entry.frames, problem=earlier.problem or entry.problem
        )
    return merged


def _states(entry: Entry) -> set[tuple[int | None, int | None]]:
    return {(frame.charge, frame.multiplicity) for frame in entry.frames}
