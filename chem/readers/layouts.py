"""Finding a table's header, and the columns that hold its SMILES and names, from its first rows."""

import re
from dataclasses import dataclass, replace

from ccladder.chem.complexes.ligands import is_ligand_name
from ccladder.chem.errors import InputError
from ccladder.chem.readers.entries import known_columns, plain
from ccladder.chem.readers.molecules import is_molecule
from ccladder.chem.units import NUMBER

TOP = 30  # lines in which a header is looked for
Row = tuple[int, list[str]]
_SMILES_LETTERS = set("BCNOPSFIHbcnopslr")


@dataclass(frozen=True)
class Wanted:
    """What the caller knows about the columns."""

    #: A heading, or in a table, a position from 1.
    id: str | None = None
    smiles: str | None = None
    #: Headings that mark the header. With them the table needs no column of SMILES or names.
    headings: tuple[str, ...] = ()
    #: False if the structures come from elsewhere, so that no column is taken for SMILES by its looks.
    guess: bool = True

    @property
    def names(self) -> list[str]:
        return [name for name in (self.smiles, self.id, *self.headings) if name]

    def chosen(self) -> dict[str, str]:
        return {key: name for key, name in (("id", self.id), ("smiles", self.smiles)) if name}


@dataclass(frozen=True)
class Layout:
    #: The last line before the data.
    line: int
    names: list[str]
    #: The column of each field that we know.
    where: dict[str, str]
    #: Larger for a more convincing reading of the same file.
    evidence: tuple[int, ...]
    headed: bool = True


def find_layout(
    top: list[Row], wanted: Wanted, loose: bool = False, alone: bool = False, headed: bool = False
) -> Layout | None:
    """The likeliest reading of these rows, if any.

    `loose`: they were split at a mark that may be part of a title, a name or an extended SMILES.
    `alone`: a bare list has no other reader. `headed`: the first row is the header.
    """
    layouts = _by_headings(top, wanted, headed)
    if not layouts:
        layouts = _by_content(top, wanted, headed, 1 if alone or wanted.names else 3)
        if loose and not wanted.names:  # a list's reader takes a SMILES at either end
            layouts = [one for one in layouts if not one.headed and one.where["smiles"] in one.names[1:-1]]
    if (layout := max(layouts, key=lambda layout: layout.evidence, default=None)) is None:
        return None
    chosen = {key: column_named(name, layout.names) for key, name in wanted.chosen().items()}
    if None in chosen.values():
        return None
    layout = replace(layout, where=layout.where | {key: str(name) for key, name in chosen.items()})
    if "smiles" in layout.where or not wanted.guess or wanted.headings:
        return layout
    return _with_smiles(layout, [cells for line, cells in top if line > layout.line])


def no_layout(top: list[Row], wanted: Wanted) -> InputError:
    first = ", ".join(top[0][1][:20])[:300] if top else "nothing"
    sought = " or ".join(map(repr, wanted.names[:5])) or "smiles or id"
    return InputError(f"the table has no column called {sought}; its first row has: {first}")


def column_named(name: str, names: list[str]) -> str | None:
    same = [other for other in names if other == name] or [o for o in names if plain(o) == plain(name) != ""]
    placed = names[int(name) - 1 : int(name)] if re.fullmatch(r"[1-9]\d{0,5}", name) else []
    return next(iter(same + placed), None)


def _by_headings(top: list[Row], wanted: Wanted, headed: bool) -> list[Layout]:
    """A header may follow a title, but not a molecule. A first line such as "IP screen" could be either."""
    found, sought = [], {plain(name) for name in wanted.names if wanted.headings or not name.isdecimal()}
    titled = len(top) > 1 and "smiles" in known_columns(top[1][1])
    for index, (line, cells) in enumerate(top[: 1 if headed else None]):
        known, named = known_columns(cells), len(sought & set(map(plain, cells)))
        if "smiles" not in known and not (named or headed or (titled and not index)) and is_molecule(cells[0]):
            break
        if named or (not wanted.headings and ("smiles" in known or "id" in known)):
            below = top[index + 1][1] if index + 1 < len(top) else cells
            evidence = (1, named, "smiles" in known, len(known), len(below) == len(cells))
            found.append(Layout(line, cells, known, evidence))
    return found


def _by_content(top: list[Row], wanted: Wanted, headed: bool, fewest: int) -> list[Layout]:
    """For a table with no heading that we know. Without a header it needs `fewest` columns."""
    rows = [row for row in top if not row[1][0].startswith("#")]
    if wanted.headings or not (columns := _smiles_columns([cells for _, cells in rows[headed:]])):
        return []
    at = columns[0]
    first = next(n for n, (_, cells) in enumerate(rows) if n >= headed and is_molecule("".join(cells[at : at + 1])))
    width, (line, above) = len(rows[first][1]), rows[0 if headed else max(first - 1, 0)]
    evidence = (0, 0, 1, sum(len(cells) == width for _, cells in rows), width)
    # A title may be padded to the table's width, but only the index column of a header is blank.
    if headed or (first and len(above) == width >= min(fewest, 2) and all(above[1:]) and is_word(above[at])):
        return [Layout(line, above, known_columns(above), evidence)]
    if width < fewest or any(len(cells) != width for _, cells in rows[first:]):
        return []
    names = [str(n + 1) for n in range(width)]
    filled = [n for n in range(width) if n != at and any(cells[n] for _, cells in rows[first:])]
    worded = [n for n in filled if not all(re.fullmatch(NUMBER, cells[n]) for _, cells in rows[first:])]
    label = next(iter(worded + filled if at else filled), None)
    where = {"smiles": names[at]} | ({} if label is None else {"id": names[label]})
    return [Layout(0, names, where, evidence, headed=False)]


def is_word(cell: str) -> bool:
    """Rather than a mistyped SMILES."""
    letters = [letter for letter in cell if letter.isalpha()]
    return 3 * sum(letter not in _SMILES_LETTERS for letter in letters) >= max(len(letters), 3)


def _smiles_columns(rows: list[list[str]]) -> list[int]:
    """The columns that are mostly molecules, fullest first."""
    width = min(max(map(len, rows), default=0), 200)
    counts = [sum(is_molecule(cells[n]) for cells in rows if n < len(cells)) for n in range(width)]
    return sorted((n for n, count in enumerate(counts) if 2 * count >= len(rows)), key=lambda n: -counts[n])


def _is_telling(cell: str) -> bool:
    """A class, an element or a ligand such as CO or NCS passes for a SMILES without being meant as one."""
    return len(cell) > 2 and not is_ligand_name(cell) and is_molecule(cell)


def _with_smiles(layout: Layout, rows: list[list[str]]) -> Layout:
    """A column that says SMILES somewhere in its heading, or else the one that looks like it."""
    names = layout.names
    found = [name for name in names if "smiles" in plain(name)]
    if not found:
        columns = [n for n in _smiles_columns(rows) if any(_is_telling("".join(cells[n : n + 1])) for cells in rows)]
        found = [names[n] for n in columns if n < len(names) and names[n]]
    if len(found) > 1:
        raise InputError(f"{' and '.join(found[:5])} could each hold the SMILES; choose one with --smiles-column")
    if not found:
        return layout
    return replace(layout, where=layout.where | {"smiles": found[0]}, evidence=(*layout.evidence, 1))
