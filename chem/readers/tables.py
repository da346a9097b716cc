"""Tables, and lists of SMILES with no header."""

import csv
import io
import re
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from ccladder.chem.errors import InputError
from ccladder.chem.readers.entries import Entry, known_columns, known_fields, plain, read_text
from ccladder.chem.readers.molecules import is_smiles

_TOP = 30  # lines in which a header is looked for
Rows = Iterable[tuple[int, list[str]]]


def read_delimited(path: Path) -> list[Entry]:
    text = read_text(path)
    tops = {mark: list(islice(_rows(text, mark), _TOP)) for mark in "\t,;| "}
    headers = [(*header, mark) for mark, top in tops.items() if (header := _header(top))]
    if headers:
        _, line, mark = max(headers, key=lambda header: header[0])
        return _entries(_rows(text, mark), line)
    return _without_header(text)


def read_spreadsheet(path: Path) -> list[Entry]:
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False)
    for sheet in sheets.values():
        rows = list(_cleaned(enumerate(sheet.to_numpy().tolist(), 1)))
        if header := _header(rows[:_TOP]):
            return _entries(rows, header[1])
    raise InputError(f"no sheet of {path} has a column called smiles or id")


def read_frame(table: pd.DataFrame) -> list[Entry]:
    table = table.reset_index() if table.index.name else table
    cells = table.astype(object).where(table.notna(), "").to_numpy().tolist()
    rows = list(_cleaned(enumerate([list(table.columns), *cells], 1)))
    if not _header(rows[:1]):
        raise InputError("the table has no column called smiles or id")
    return _entries(rows, 1)


def _cleaned(rows: Iterable[tuple[int, list]]) -> Rows:
    stripped = ((line, [str(cell).strip() for cell in cells]) for line, cells in rows)
    return ((line, cells) for line, cells in stripped if any(cells))


def _rows(text: str, mark: str) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True, strict=False)
    try:
        yield from _cleaned((reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} cannot be read: {error}; is a quote left open?") from None


def _header(rows: list[tuple[int, list[str]]]) -> tuple[tuple[bool, int, bool], int] | None:
    """How convincing the likeliest header is, and its line. It may follow a title, but not a molecule."""
    found = []
    for index, (line, cells) in enumerate(rows):
        known = known_columns(cells)
        if "smiles" not in known and is_smiles(cells[0]):
            break
        if "smiles" in known or "id" in known:
            below = rows[index + 1][1] if index + 1 < len(rows) else cells
            found.append((("smiles" in known, len(known), len(below) == len(cells)), line))
    return max(found, key=lambda header: header[0], default=None)


def _entries(rows: Rows, header_line: int) -> list[Entry]:
    body = (row for row in rows if row[0] >= header_line)
    names = next(body)[1]
    where = known_columns(names)
    for name in filter(None, names):
        if names.count(name) > 1 or (name in where.values() and list(map(plain, names)).count(plain(name)) > 1):
            raise InputError(f"line {header_line}: two columns are called {name!r}")
    entries = []
    for line, cells in body:
        if cells == names or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        columns = {name: cell for name, cell in zip(names, chain(cells, [""] * len(names)), strict=False) if name}
        known, problem = known_fields(columns, where), None
        if any(cells[len(names) :]):
            problem = f"it has {len(cells)} cells under {len(names)} headings; put quotes round text with separators"
        elif "\n" in known.get("id", "") + known.get("smiles", ""):
            raise InputError(f"a quote opened before line {line} runs on over several lines")
        entries.append(Entry(line, known, columns, problem=problem))
    return entries


def _without_header(text: str) -> list[Entry]:
    """`SMILES name`, or `name SMILES` if only that makes sense of the first lines."""
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line.strip(",;") and not line.startswith("#")]
    patterns = [
        re.compile(r'"?(?P<smiles>[^\s,;"]*)"?(?:\s+\|[^|]*\|)?[\s,;]*(?P<id>"[^"]*"|[^\t]*).*'),
        re.compile(r'(?P<id>.*?)[\s,;]*"?(?P<smiles>[^\s,;"]*)"?'),
    ]
    top = [line[:2000] for _, line in lines[:_TOP]]

    def fields(pattern: re.Pattern[str], line: str) -> dict[str, str]:
        match = pattern.fullmatch(line)
        return {key: value.strip('",; ') for key, value in match.groupdict().items() if value} if match else {}

    pattern = max(patterns, key=lambda p: sum(is_smiles(fields(p, line).get("smiles", "")) for line in top))
    return [Entry(number, fields(pattern, line)) for number, line in lines]
