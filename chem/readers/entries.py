"""A record of an input file, before its text is understood."""

import gzip
import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from bs4 import UnicodeDammit

from ccladder.chem.candidates import Frame
from ccladder.chem.errors import InputError

MOST_ROWS = 5_000_000
MOST_BYTES = 2 * 2**30
MOST_ATOMS = 1000
TOO_MANY = f"the input has more than {MOST_ROWS:,} rows"
TOO_LARGE = f"it has more than {MOST_ATOMS} atoms"

#: The names that users give to the fields we know, most telling first.
ALIASES = {
    "id": ("id", "name", "moleculeid", "molid", "compoundid", "identifier", "moleculename", "compoundname",
           "title", "label", "molecule", "compound"),
    "smiles": ("smiles", "isomericsmiles", "isosmiles", "canonicalsmiles", "smi", "smile", "smilesstring"),
    "charge": ("charge", "totalcharge", "netcharge", "formalcharge", "chrg"),
    "multiplicity": ("multiplicity", "mult", "spinmultiplicity", "multi"),
    "low_spin": ("lowspin",),
    "high_spin": ("highspin",),
    "oxidation_state": ("oxidationstate",),
    "spin": ("spin",),
    "optimise": ("optimise", "optimize"),
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Entry:
    line: int
    #: The fields of ALIASES that are not blank.
    known: dict[str, str] = field(default_factory=dict)
    #: All its columns, by the user's names.
    columns: dict[str, str] = field(default_factory=dict)
    frames: tuple[Frame, ...] = ()
    notes: tuple[str, ...] = ()
    problem: str | None = None


def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def known_columns(names: list[str]) -> dict[str, str]:
    """The column that holds each field we know."""
    by_plain = {plain(name): name for name in reversed(names)}
    found = {key: [by_plain[alias] for alias in aliases if alias in by_plain] for key, aliases in ALIASES.items()}
    return {key: columns[0] for key, columns in found.items() if columns}


def known_fields(columns: dict[str, str], where: dict[str, str]) -> dict[str, str]:
    return {key: columns[name] for key, name in where.items() if columns.get(name)}


def suffix(path: Path) -> str:
    """In lower case, and under any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    return Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def read_bytes(path: Path) -> bytes:
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        with gzip.open(path) as file:
            if file.seek(MOST_BYTES + 1) > MOST_BYTES:  # unpacked piece by piece, so that it cannot fill the memory
                raise InputError(f"{path} unpacks to more than {MOST_BYTES >> 30} GB")
            file.seek(0)
            return file.read()
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}") from None


def read_text(path: Path) -> str:
    text = UnicodeDammit(read_bytes(path), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{path} is not a text file; save it as UTF-8")
    return re.sub(r"\r\n?", "\n", text)
