"""A table of experiments as text, and its cells as numbers, categories and molecules."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ccladder.chem.dative import charge_separated
from ccladder.chem.errors import InputError
from ccladder.chem.readers import numbers
from ccladder.chem.readers.entries import Entry, plain
from ccladder.chem.readers.inputs import Source, read_entries
from ccladder.models.records import Floats, Indices

#: How a blank category or molecule is named. It is a level of its own, as in "no additive".
BLANK = "(blank)"
_MOST_COLUMNS = 5000


@dataclass(frozen=True)
class Cells:
    entries: list[Entry]
    text: dict[str, list[str]]

    @classmethod
    def read(cls, source: Source, headings: Sequence[str], most_rows: int) -> Self:
        entries = read_entries(source, headings=headings)
        names = list(dict.fromkeys(name for entry in entries for name in entry.columns))
        if len(entries) > most_rows or len(names) > _MOST_COLUMNS:
            raise InputError(f"the table may have {most_rows:,} rows and {_MOST_COLUMNS:,} columns at most")
        text = {name: [entry.columns.get(name, "") for entry in entries] for name in names}
        for key in ("id", "smiles"):  # an SDF or a list of SMILES has these outside its columns
            own = [entry.known.get(key, "") for entry in entries]
            if any(own) and own not in text.values():
                text.setdefault(key, own)
        return cls(entries, text)

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def has_structures(self) -> bool:
        return any(entry.frames for entry in self.entries)

    def take(self, rows: Indices) -> Self:
        text = {name: [cells[row] for row in rows] for name, cells in self.text.items()}
        return type(self)([self.entries[row] for row in rows], text)

    def find(self, name: str) -> str | None:
        """The table's own spelling of a column's name."""
        matches = [name] if name in self.text else [other for other in self.text if plain(other) == plain(name)]
        return matches[0] if len(matches) == 1 else None

    def need(self, name: str) -> str:
        """The column that the user means, who may leave out the units that its heading ends in."""
        bare = [own for own in self.text if plain(re.sub(r"[(\[].*[)\]]\s*$", "", own)) == plain(name)]
        if (found := self.find(name) or (bare[0] if len(bare) == 1 else None)) is None:
            raise self.lack(name)
        return found

    def lack(self, name: str) -> InputError:
        names = ", ".join(list(self.text)[:30]) + ", …" * (len(self.text) > 30)
        return InputError(f"the table has no column {name!r}; it has {names or 'none'}")

    def numbers(self, name: str) -> Floats:
        """A blank is NaN."""
        with suppress(ValueError):  # a table may have thousands of columns, nearly all of them clean
            if np.isfinite(values := np.array(self.text[name], dtype=float)).all():
                return values
        lines, own = pd.Series([entry.line for entry in self.entries]), self.text[name]
        if all(cell.endswith("%") or numbers.is_blank(cell) for cell in own):  # among plain ones, 0.85 could be either
            own = [cell.removesuffix("%").strip() for cell in own]
        return numbers.column(pd.DataFrame({name: own}, dtype=str), name, lines)

    def categories(self, name: str) -> list[str]:
        """Case and spacing do not matter."""
        return [" ".join(cell.casefold().split()) or BLANK for cell in self.text[name]]

    def molecules(self, name: str) -> tuple[list[str], dict[int, str]]:
        """Each cell as its one canonical SMILES, and by row the reason why any cannot be read."""
        forms, reasons = {}, {}
        for cell in set(self.text[name]):
            try:
                forms[cell] = BLANK if numbers.is_blank(cell) else charge_separated(cell)
            except InputError as error:
                reasons[cell] = f"in {name}, {error}"
        cells = self.text[name]
        problems = {row: reasons[cell] for row, cell in enumerate(cells) if cell in reasons}
        return [forms.get(cell, BLANK) for cell in cells], problems
