"""Tables: text with any usual separator, spreadsheets and data frames."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from ccladder.chem.errors import InputError
from ccladder.chem.readers.entries import MOST_ROWS, TOO_MANY, Entry, known_fields, plain, read_bytes, read_text
from ccladder.chem.readers.layouts import TOP, Layout, Row, Wanted, find_layout, no_layout
from ccladder.chem.readers.molecules import is_smiles

_SUMMARIES = {"total", "sum", "mean", "average", "median"}


def read_delimited(path: Path, wanted: Wanted) -> list[Entry]:
    text = read_text(path)
    if text.count("\n") > MOST_ROWS + TOP:
        raise InputError(TOO_MANY)
    start = text[: 2**24]
    tops = {mark: list(islice(_rows(start, mark), TOP)) for mark in "\t,;| "}
    layouts = [(layout, mark) for mark, top in tops.items() if (layout := find_layout(top, wanted, mark in "| "))]
    if layouts:
        layout, mark = max(layouts, key=lambda found: found[0].evidence)
        return _entries(_rows(text, mark), layout, mark)
    if wanted.names:
        raise no_layout(max(tops.values(), key=lambda top: sum(len(cells) for _, cells in top[:1])), wanted)
    return _listed(text)


def read_spreadsheet(path: Path, wanted: Wanted) -> list[Entry]:
    book = pd.read_excel(io.BytesIO(read_bytes(path)), None, header=None, dtype=str, keep_default_na=False)
    sheets = {name: list(_cleaned(enumerate(sheet.to_numpy().tolist(), 1))) for name, sheet in book.items()}
    layouts = {name: found for name, rows in sheets.items() if (found := find_layout(rows[:TOP], wanted, alone=True))}
    if not layouts:
        raise no_layout(next(filter(None, sheets.values()), []), wanted)
    chosen = max(layouts, key=lambda name: layouts[name].evidence[:3])
    notes = (f"from the sheet {chosen}; the others were not read",) * (len(layouts) > 1)
    entries = _entries(sheets[chosen], layouts[chosen])
    return [replace(entry, notes=notes) for entry in entries] if notes else entries


def read_frame(table: pd.DataFrame, wanted: Wanted) -> list[Entry]:
    if len(table) > MOST_ROWS:
        raise InputError(TOO_MANY)
    table = table.reset_index() if table.index.name else table
    cells = table.astype(object).where(table.notna(), "").to_numpy().tolist()
    rows = list(_cleaned(enumerate([list(table.columns), *cells], 1)))
    if (layout := find_layout(rows[:TOP], wanted, headed=True)) is None:
        raise no_layout(rows, wanted)
    return _entries(rows, layout)


def _cleaned(rows: Iterable[tuple[int, list]]) -> Iterable[Row]:
    stripped = ((line, [str(cell).strip() for cell in cells]) for line, cells in rows)
    return ((line, cells) for line, cells in stripped if any(cells))


def _rows(text: str, mark: str) -> Iterable[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True, strict=False)
    try:
        yield from _cleaned((reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} cannot be read: {error}; is a quote left open?") from None


def _entries(rows: Iterable[Row], layout: Layout, mark: str | None = None) -> list[Entry]:
    names, where = layout.names, layout.where
    _check_names(layout)
    # Between spaces, the words of a name look like several cells.
    wordy = names.index(where["id"]) if mark == " " and "id" in where else None
    entries = []
    for line, cells in rows:
        if line <= layout.line or cells == names or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if wordy is not None and (extra := len(cells) - len(names) - (not cells[-1])) > 0:
            cells[wordy : wordy + extra + 1] = [" ".join(cells[wordy : wordy + extra + 1])]
        columns = {name: cell for name, cell in zip(names, chain(cells, [""] * len(names)), strict=False) if name}
        known, problem = known_fields(columns, where), None
        if layout.headed and any(cells[len(names) :]):
            problem = f"it has {len(cells)} cells under {len(names)} headings; put quotes round text with separators"
        elif "\n" in (named := known.get("id", "") + known.get("smiles", "")):
            if mark and (mark in named or "\n" in known.get("smiles", "")):  # not just a name broken in its cell
                raise InputError(f"a quote opened before line {line} runs on over several lines")
            known = {key: " ".join(cell.split()) for key, cell in known.items()}
        if "smiles" not in known and "smiles" in where and plain(cells[0]) in _SUMMARIES:
            problem = "it sums up the other rows"
        entries.append(Entry(line, known, columns if layout.headed else {}, problem=problem))
    return entries


def _check_names(layout: Layout) -> None:
    used, seen = {plain(name) for name in layout.where.values()}, set()
    for name in filter(None, layout.names):
        if (key := plain(name) if plain(name) in used else name) in seen:
            raise InputError(f"line {layout.line}: two columns are called {name!r}")
        seen.add(key)


def _listed(text: str) -> list[Entry]:
    """`SMILES name`, or `name SMILES` if only that makes sense of the first lines."""
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line.strip(",;") and not line.startswith("#")]
    patterns = [
        re.compile(r'"?(?P<smiles>[^\s,;"]*)"?(?:\s+\|[^|]*\|)?[\s,;]*(?P<id>"[^"]*"|[^\t]*).*'),
        re.compile(r'(?P<id>.*?)[\s,;]*"?(?P<smiles>[^\s,;"]*)"?'),
    ]
    top = [line[:2000] for _, line in lines[:TOP]]

    def fields(pattern: re.Pattern[str], line: str) -> dict[str, str]:
        match = pattern.fullmatch(line)
        return {key: value.strip('",; ') for key, value in match.groupdict().items() if value} if match else {}

    pattern = max(patterns, key=lambda p: sum(is_smiles(fields(p, line).get("smiles", "")) for line in top))
    return [Entry(number, fields(pattern, line)) for number, line in lines]
