"""Candidates from whatever the user gave: a file, a SMILES, a list of them or a DataFrame."""

import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

import pandas as pd

from ccladder.chem.errors import InputError
from ccladder.chem.readers.entries import MOST_BYTES, MOST_ROWS, TOO_MANY, Entry, plain, read_bytes, stem, suffix
from ccladder.chem.readers.layouts import Wanted, is_word
from ccladder.chem.readers.mol2 import read_mol2
from ccladder.chem.readers.molecules import is_smiles
from ccladder.chem.readers.outputs import is_output, levels_among, read_outputs
from ccladder.chem.readers.salts import without_counter_ions
from ccladder.chem.readers.sdf import read_sdf
from ccladder.chem.readers.tables import read_delimited, read_frame, read_spreadsheet
from ccladder.chem.readers.xyz import merged_states, named_after, read_xyz
from ccladder.chem.roster import Roster, Spread, in_turn

Source: TypeAlias = str | Path | pd.DataFrame | Sequence[str]

_TABLES: dict[str, Callable[[Path, Wanted], list[Entry]]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".smi", ".smiles", ".txt", ""], read_delimited),
    **dict.fromkeys([".xlsx", ".xlsm"], read_spreadsheet),
    **dict.fromkeys(
        [".parquet", ".pq"], lambda p, wanted: read_frame(pd.read_parquet(io.BytesIO(read_bytes(p))), wanted)
    ),
}
#: A folder is read for these.
_STRUCTURES: dict[str, Callable[[Path], list[Entry]]] = {
    **dict.fromkeys([".sdf", ".sd", ".mol"], read_sdf),
    **dict.fromkeys([".xyz", ".extxyz"], read_xyz),
    ".mol2": read_mol2,
}
_FILES = _STRUCTURES | dict.fromkeys([".out", ".log"], read_outputs)
_KINDS = " ".join(filter(None, [*_TABLES, *_FILES]))
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")


def names_a_file(source: Source) -> bool:
    if not isinstance(source, str):
        return isinstance(source, Path)
    # No SMILES starts or ends with a slash.
    named = re.search(r"(?i)\.(gz|xls|ods)$|^[.~]*/|/$", source) or suffix(Path(source)) in _KINDS.split()
    return bool(named) or (0 < len(source) < 255 and Path(source).exists())


def read_entries(
    source: Source,
    structures: str | Path | None = None,
    charge: int | None = None,
    multiplicity: int | None = None,
    id_column: str | None = None,
    smiles_column: str | None = None,
    strip_salts: bool = False,
    headings: Sequence[str] = (),
) -> list[Entry]:
    """`structures` is joined to the rows by id. `charge` and `multiplicity` are for 3D structures that state none.

    `headings` mark the header of a table that need not have a column of SMILES or names.
    """
    wanted = Wanted(id_column, smiles_column, tuple(headings), guess=not structures)
    if isinstance(source, pd.DataFrame):
        entries = read_frame(source, wanted)
    elif isinstance(source, str | Path) and names_a_file(source):
        entries = _read_path(Path(source).expanduser(), wanted)
    elif isinstance(source, str) and is_word(source) and not is_smiles(source.strip()):
        entries = [
            Entry(1, {"id": source}, problem=f"{source[:80]!r} is not a valid SMILES, and no file has that name")
        ]
    else:
        texts = [source] if isinstance(source, str | Path) else source
        entries = [Entry(n, dict.fromkeys(["id", "smiles"], str(text).strip())) for n, text in enumerate(texts, 1)]
    if not entries:
        raise InputError("the input has no candidates")
    if len(entries) > MOST_ROWS:
        raise InputError(TOO_MANY)
    if structures:
        entries = _joined(entries, _read_path(Path(structures).expanduser(), Wanted()), structures)
    if strip_salts:
        entries = list(map(without_counter_ions, entries))
    defaults = {
        key: str(value) for key, value in [("charge", charge), ("multiplicity", multiplicity)] if value is not None
    }
    return [_with_defaults(entry, defaults) for entry in entries] if defaults else entries


def read_candidates(source: Source, *options: Any, spread: Spread = in_turn, **named: Any) -> Roster:
    """One candidate for every row, whether or not it can be used. The options are those of `read_entries`."""
    return Roster.of_entries(read_entries(source, *options, **named), spread)


def _read_path(path: Path, wanted: Wanted) -> list[Entry]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is larger than {MOST_BYTES >> 30} GB")
        if path.is_dir():
            return _with_chosen(_read_folder(path), wanted)
        if (kind := suffix(path)) in _TABLES:
            return _TABLES[kind](path, wanted)
        if kind in _OTHER_SPREADSHEETS:
            raise InputError(f"{path} cannot be read as it is; save it as .xlsx or .csv")
        if kind not in _FILES:
            raise InputError(f"{path} is not of a kind that can be read: {_KINDS}, or any of them with .gz")
        return _with_chosen(_FILES[kind](path), wanted)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}") from None
    except (ValueError, KeyError, BadZipFile) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def _read_folder(folder: Path) -> list[Entry]:
    """In the order in which a person would number the files. One that cannot be read is a row with a reason."""
    paths = [p for p in folder.iterdir() if suffix(p) in _STRUCTURES and not p.name.startswith(".") and not p.is_dir()]
    if any(map(is_output, folder.rglob("*"))):
        try:
            return read_outputs(folder)
        except InputError:  # they may be the logs of a job script or of another program
            if not paths:
                raise
    if not paths:
        raise InputError(f"the folder {folder} has no file of structures or outputs: {' '.join(_FILES)}")
    entries = []
    for path in sorted(paths, key=lambda p: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), p.name), p.name)):
        try:
            found = named_after(path, _read_path(path, Wanted()))
        except InputError as error:
            found = [Entry(1, {"id": stem(path)}, problem=str(error))]
        # A program's title is often the same in every file, so only a field called id outranks the file's name.
        if len(found) == 1 and "id" not in map(plain, found[0].columns):
            found = [replace(found[0], known=found[0].known | {"id": stem(path)})]
        entries += found or [Entry(1, {"id": stem(path)}, problem=f"{path} is empty")]
    return merged_states(entries)


def _with_chosen(entries: list[Entry], wanted: Wanted) -> list[Entry]:
    """In a file of structures, the column options name a data item or a field of the comment."""
    for key, name in wanted.chosen().items():
        cells = [next((v for k, v in entry.columns.items() if plain(k) == plain(name)), "") for entry in entries]
        if not any(cells):
            have = ", ".join(dict.fromkeys(own for entry in entries[:100] for own in entry.columns))
            raise InputError(f"the input has no column {name!r}; it has {have or 'none'}")
        entries = [replace(e, known=e.known | {key: c}) if c else e for e, c in zip(entries, cells, strict=True)]
    return entries


def _joined(rows: list[Entry], structures: list[Entry], path: str | Path) -> list[Entry]:
    by_id = {entry.known.get("id"): entry for entry in structures}
    counts = Counter(entry.known.get("id") for entry in structures)
    if not any(row.known.get("id", "") in by_id for row in rows):
        raise InputError(f"no structure in {path} has the id of any row; the first is {next(iter(by_id))!r}")
    joined = []
    for row in rows:
        name = row.known.get("id", "")
        if (found := by_id.get(name)) is None:
            joined.append(replace(row, notes=(*row.notes, "the structures file has no frame with its id")))
            continue
        problem = "the structures file repeats its id" if counts[name] > 1 else found.problem
        columns = row.columns | {name: cell for name, cell in found.columns.items() if levels_among([name])}
        known, notes = found.known | row.known, row.notes + found.notes
        joined.append(Entry(row.line, known, columns, found.frames, notes, row.problem or problem))
    return joined


def _with_defaults(entry: Entry, defaults: dict[str, str]) -> Entry:
    """The frames' own charge and spin come first, and so does a charge written in a SMILES."""
    stated = {key for key in defaults if any(getattr(frame, key) is not None for frame in entry.frames)}
    if re.search(r"\+|-\d*\]", entry.known.get("smiles", "")):
        stated.add("charge")
    return replace(entry, known={key: value for key, value in defaults.items() if key not in stated} | entry.known)
