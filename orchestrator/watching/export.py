"""Results as a table in any units, and as a file."""

import os
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from pyarrow.parquet import read_schema

from ccladder.chem.errors import InputError
from ccladder.chem.files import check_writable, replacing
from ccladder.chem.geometry import Geometry
from ccladder.chem.readers.entries import known_columns, plain
from ccladder.chem.roster import INPUT
from ccladder.chem.units import NUMBER, kcal_per, unit
from ccladder.orchestrator.folder import EXTRAS, NEAREST, ORIGINAL, Folder

_EXCEL_ROWS = 1_048_575
#: Text that a spreadsheet holds as a number without loss, unlike 007 or 1e5.
_NUMERAL = r"-?(?:0|[1-9][0-9]{0,8})(?:\.[0-9]+)?"


def read_results(folder: Folder, units: str | None = None) -> pd.DataFrame:
    """With the input's other columns after ours, as they were written."""
    table = pd.read_parquet(folder.published_results())
    table = table.drop(columns=[name for name in table if name.startswith((NEAREST, ORIGINAL))])
    if units:
        table[table.attrs["energies"]] *= kcal_per(table["units"].iat[0]) / kcal_per(units)
        table["units"] = unit(units)
    names = [name for name in read_schema(folder.roster).names if name.startswith(INPUT)]
    own = pd.read_parquet(folder.roster, columns=names).rename(columns=lambda name: name.removeprefix(INPUT))[
        : len(table)
    ]
    shown = [name.removeprefix("input_") for name in table.attrs["energies"][3:] if name not in EXTRAS]
    # Another column may have been chosen in its place, as with --id-column, and then it is the user's like any other.
    for key, name in known_columns(list(own)).items():
        if key in ("id", "smiles") and ((own[name] == "") | (own[name] == table[key][: len(own)])).all():
            shown.append(name)
    taken = [name for name in own if name in table or plain(name) in ("id", "smiles")]  # as the readers see them
    own = own.drop(columns=shown, errors="ignore").rename(columns={name: f"input_{name}" for name in taken})
    return pd.concat([table, own.loc[:, ~own.columns.duplicated()]], axis=1)


def check_destination(path: Path, *inputs: str | Path | None) -> None:
    check_writable(path, ".csv", ".parquet", ".xlsx", ".sdf")
    real = path.resolve()
    if path.exists() and any(str(real) == os.path.realpath(name) for name in inputs if name):
        raise InputError(f"{path} is the input; choose another name for the results")
    if (around := Folder(real.parent)).identity_file.exists() and real in vars(around).values():
        raise InputError(f"{path} is one of the campaign's own files; choose another name")


def write_table(table: pd.DataFrame, path: Path, geometries: Mapping[int, Geometry] | None = None) -> None:
    """`geometries`, by row, are for an SDF."""
    check_destination(path)
    with replacing(path) as temporary:
        match path.suffix.lower():
            case ".csv":
                _defused(table).to_csv(temporary, index=False, float_format="%.10g")
            case ".parquet":
                table.to_parquet(temporary, index=False)
            case ".xlsx":
                _write_excel(table, temporary)
            case _:
                _write_sdf(table, temporary, geometries or {})


def _defused(table: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet runs a cell that starts like a formula, unless a quote comes first."""

    def defuse(cells: pd.Series) -> pd.Series:
        risky = cells.str.match(r"[=+\-@\t\r]", na=False) & ~cells.str.fullmatch(f"{NUMBER}|[-+][0-9.,]*", na=False)
        return cells.mask(risky, "'" + cells)

    texts = {name: defuse(table[name].astype(str)) for name in table.select_dtypes(exclude=["number", "bool"])}
    return table.assign(**texts).set_axis(defuse(pd.Series(table.columns, dtype=str)), axis=1)


def _with_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """The user's columns are kept as text, which a spreadsheet would neither plot nor sum."""
    texts = table.select_dtypes("str").drop(columns="id", errors="ignore")
    cells = {name: column.mask(column == "") for name, column in texts.items()}
    return table.assign(**{n: c.astype(float) for n, c in cells.items() if c.dropna().str.fullmatch(_NUMERAL).all()})


def _write_excel(table: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(table) > _EXCEL_ROWS:
        raise InputError(f"a sheet holds {_EXCEL_ROWS:,} rows at most; export to .csv or .parquet")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("results")
    sheet.freeze_panes = "B2"

    def cell(content: object) -> object:
        if not isinstance(content, str):
            return None if pd.isna(content) else content
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", content))
        text.data_type = "s"  # never a formula
        return text

    for row in (table.columns, *_with_numbers(table).astype(object).itertuples(index=False)):
        sheet.append([cell(content) for content in row])
    book.save(path)


def _write_sdf(table: pd.DataFrame, path: Path, geometries: Mapping[int, Geometry]) -> None:
    from ccladder.chem.molblocks import molblock

    def one_line(content: object) -> str:
        return " ".join(str(content).split()).replace("$$$$", "$ $ $ $")

    with path.open("w", encoding="utf-8") as file:
        for index, row in enumerate(table.to_dict("records")):
            file.write(one_line(row["id"]) + molblock(row["smiles"], geometries.get(index)))
            for name, content in row.items():
                if not pd.isna(content) and content != "":
                    file.write(f">  <{one_line(name).replace('>', '_')}>\n{one_line(content)}\n\n")
            file.write("$$$$\n")
