"""Commands that check and make inputs."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ccladder.chem.errors import InputError
from ccladder.orchestrator.campaign import Campaign
from ccladder.orchestrator.commands import arguments as a
from ccladder.orchestrator.commands import display
from ccladder.orchestrator.commands.common import counter, options_of, print_json, records
from ccladder.orchestrator.commands.display import out
from ccladder.orchestrator.wording import counted

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer()

#: The table shows only the first rows, so the notes that matter are counted below it.
_NOTED = {
    "a duplicate of": "Duplicates, each computed once",
    "stripped from": "Salts, stripped to their largest molecule",
    "taken as a": "Radicals, with the spin that their notes give",
    "undefined stereo": "With undefined stereocentres, taken as the lowest isomer found",
}

_SHOWN = 20  # rows

Metals = Annotated[str | None, a.option("Default: Cr,Mn,Fe,Co.", "M,M")]
OxidationStates = Annotated[str | None, a.option("Default: 2,3, or 2 for an IP.", "N,N")]
Spins = Annotated[str | None, a.option("Multiplicities, or low, intermediate, high. Default: all.", "N,N")]
Ligands = Annotated[str | None, a.option("Names or SMILES, or a file of them. '4 water,2 CO' fixes the counts.", "L,L")]
Mix = Annotated[int | None, a.option("The most kinds of ligand in one complex. Default: 2.", "N")]
Isomers = Annotated[str | None, a.option("Where there is a choice: cis, trans, fac, mer. Default: all.", "I,I")]
Helium = Annotated[bool, a.flag("--helium", "MHe6, MLHe5, and cis- and trans-ML2He4.")]
Distances = Annotated[str | None, a.option("From the metal to helium, in Å. Default: 1.5 to 2.7 by 0.2.", "D,D")]
Purpose = Annotated[str | None, a.option("The states to write: spin-splitting (the default), ip or energy.", "NAME")]
Xyz = Annotated[Path | None, a.output("An .xyz file. Default: complexes.xyz.")]


def _split(table: "pd.DataFrame", *named_by: str) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The rows that can be used, and those that have a reason why not."""
    usable = table["reason"].isna()
    return records(table[usable].drop(columns="reason")), records(table.loc[~usable, [*named_by, "reason"]])


def _print_readings(usable: list[dict[str, Any]]) -> None:
    """Where not all fit, those with the rarest notes come first."""
    notes = Counter(row["note"] for row in usable)
    rows = sorted(usable, key=lambda row: (not row["note"], notes[row["note"]])) if len(usable) > _SHOWN else usable
    hidden = ["line"] + ["structures"] * (not any(row["structures"] for row in usable))
    display.table(rows, [name for name in rows[0] if name not in hidden], most=_SHOWN)
    for words, what in _NOTED.items():
        if count := sum(rows for note, rows in notes.items() if words in note):
            out.print(f"{what}: {count:,}")


# fmt: off
@app.command(epilog="Example: ccladder check molecules.csv --smiles-column parent")
def check(
    input: a.Input, structures: a.Structures = None, id_column: a.IdColumn = None, smiles_column: a.SmilesColumn = None,
    charge: a.Charge = None, multiplicity: a.Multiplicity = None, strip_salts: a.StripSalts = None,
    as_json: a.Json = False,
) -> None:
    """Show how an input is read, and which rows cannot be used."""
    table = Campaign.check(**options_of(locals()))
    usable, rejected = _split(table, "line", "id")
    if as_json:
        return print_json({"candidates": usable, "rejected": rejected})
    if taken := ", ".join(f"{field} from {column!r}" for field, column in table.attrs["columns"].items()):
        nameless = "id" not in table.attrs["columns"] and table["id"].str.startswith("row-").all()
        out.print(f"Columns: {taken}" + "; none gives the ids, but --id-column can choose one" * bool(nameless))
    if usable:
        _print_readings(usable)
    display.listed([f"line {row['line']} ({row['id']}): {row['reason']}" for row in rejected], most=100)
    unknown = [row["id"] for row in usable if row["charge"] is None or not (row["multiplicity"] or row["low_spin"])]
    named = display.inert(", ".join(unknown[:5])) + ", …" * (len(unknown) > 5)
    asking = f" A charge or spin is still needed for {len(unknown):,} ({named}):"
    asking += " add columns, or use --charge and --multiplicity."
    total = counted(len(table), "candidate")
    return out.print(f"{total}: {len(usable):,} usable, {len(rejected):,} rejected.{asking * bool(unknown)}")


@app.command(epilog="Example: ccladder build --metals Fe,Co --ligands water,CO,bpy -o complexes.xyz")
def build(
    metals: Metals = None, oxidation_states: OxidationStates = None, spins: Spins = None, ligands: Ligands = None,
    mix: Mix = None, isomers: Isomers = None, helium: Helium = False, distances: Distances = None,
    property: Purpose = None, output: Xyz = None, as_json: a.Json = False,
) -> None:
    """Make a candidates file of octahedral metal complexes."""
    options = options_of(locals())
    from ccladder.orchestrator.tools import building

    path = output or Path("complexes.xyz")
    if output is None and path.exists():
        raise InputError(f"{path} exists; to replace it, name it with -o")
    with display.live(counter, counter) as progress:
        made, skipped = _split(building.build(path, progress=progress, **options), "id")
    if as_json:
        return print_json({"file": str(path), "candidates": made, "skipped": skipped})
    display.table(made, ["id", "charge", "multiplicities", "atoms"], most=10)
    display.listed([f"Skipped {row['id']}: {row['reason']}" for row in skipped], most=100)
    return out.print(f"{counted(len(made), 'candidate')} in {path}.")
# fmt: on
