"""Candidates from whatever the user gave: a file, a SMILES, a list of them or a DataFrame."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias
from zipfile import BadZipFile

import pandas as pd

from ccladder.chem.errors import InputError
from ccladder.chem.readers.entries import MOST_BYTES, MOST_ROWS, Entry
from ccladder.chem.readers.sdf import read_sdf
from ccladder.chem.readers.tables import read_delimited, read_frame, read_spreadsheet
from ccladder.chem.readers.xyz import read_xyz
from ccladder.chem.roster import Roster, Spread, in_turn

Source: TypeAlias = str | Path | pd.DataFrame | Sequence[str]

_READERS: dict[str, Callable[[Path], list[Entry]]] = {
    **dict.fromkeys([".csv", ".tsv", ".smi", ".smiles", ".txt", ""], read_delimited),
    **dict.fromkeys([".sdf", ".sd", ".mol"], read_sdf),
    **dict.fromkeys([".xyz", ".extxyz"], read_xyz),
    ".xlsx": read_spreadsheet,
    ".parquet": lambda path: read_frame(pd.read_parquet(path)),
}


def names_a_file(source: Source) -> bool:
    if not isinstance(source, str):
        return isinstance(source, Path)
    return len(source) < 255 and (Path(source).exists() or Path(source).suffix.lower() in _READERS.keys() - {""})


def read_entries(
    source: Source, structures: str | Path | None = None, charge: int | None = None, multiplicity: int | None = None
) -> list[Entry]:
    """`structures` is joined to the rows by id. `charge` and `multiplicity` are for 3D structures that state none."""
    if isinstance(source, pd.DataFrame):
        entries = read_frame(source)
    elif isinstance(source, str | Path) and names_a_file(source):
        entries = _read_file(Path(source))
    else:
        texts = [source] if isinstance(source, str | Path) else source
        entries = [Entry(n, dict.fromkeys(["id", "smiles"], str(text).strip())) for n, text in enumerate(texts, 1)]
    if not entries:
        raise InputError("the input has no candidates")
    if len(entries) > MOST_ROWS:
        raise InputError(f"the input has more than {MOST_ROWS:,} rows")
    if structures:
        entries = _joined(entries, _read_file(Path(structures)), structures)
    defaults = {
        key: str(value) for key, value in [("charge", charge), ("multiplicity", multiplicity)] if value is not None
    }
    return [_with_defaults(entry, defaults) for entry in entries] if defaults else entries


def read_candidates(
    source: Source,
    structures: str | Path | None = None,
    charge: int | None = None,
    multiplicity: int | None = None,
    spread: Spread = in_turn,
) -> Roster:
    """One candidate for every row, whether or not it can be used."""
    return Roster.of_entries(read_entries(source, structures, charge, multiplicity), spread)


def _read_file(path: Path) -> list[Entry]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is larger than {MOST_BYTES >> 30} GB")
        if path.is_dir():
            raise InputError(f"{path} is a folder, not a file of candidates")
        if path.suffix.lower() not in _READERS:
            raise InputError(f"{path} is not of a kind that can be read: {' '.join(_READERS).replace('  ', ' ')}")
        return _READERS[path.suffix.lower()](path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}") from None
    except ImportError:
        raise InputError("Excel files need an extra: pip install 'ccladder[excel]'") from None
    except (ValueError, BadZipFile) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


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
        joined.append(replace(row, known=found.known | row.known, frames=found.frames, problem=row.problem or problem))
    return joined


def _with_defaults(entry: Entry, defaults: dict[str, str]) -> Entry:
    """The frames' own charge and spin come first, and so does a charge written in a SMILES."""
    stated = {key for key in defaults if any(getattr(frame, key) is not None for frame in entry.frames)}
    if re.search(r"\+|-\d*\]", entry.known.get("smiles", "")):
        stated.add("charge")
    return replace(entry, known={key: value for key, value in defaults.items() if key not in stated} | entry.known)
