"""Commands that check and make inputs."""

from pathlib import Path
from typing import Annotated

import typer

from ccladder.chem.errors import InputError
from ccladder.orchestrator.campaign import Campaign
from ccladder.orchestrator.commands import arguments as a
from ccladder.orchestrator.commands import display
from ccladder.orchestrator.commands.common import counter, options_of, print_json, records
from ccladder.orchestrator.commands.display import err, out

app = typer.Typer()

#: The table shows only the first rows, so the notes that matter are counted below it.
_NOTED = {
    "a duplicate of": "Duplicates, each computed once",
    "stripped from": "Salts, stripped to their largest molecule",
    "taken as a": "Radicals, with the spin that their notes give",
    "undefined stereo": "With undefined stereocentres, taken as the lowest isomer found",
}


def _option(text: str, metavar: str | None = None) -> object:
    return typer.Option(help=text, metavar=metavar, show_default=False)


Metals = Annotated[str | None, _option("Default: Cr,Mn,Fe,Co.", "M,M")]
OxidationStates = Annotated[str | None, _option("Default: 2,3, or 2 for an IP.", "N,N")]
Spins = Annotated[str | None, _option("Multiplicities, or low, intermediate, high. Default: all.", "N,N")]
Ligands = Annotated[str | None, _option("Names or SMILES, or a file of them. '4 water,2 CO' fixes the counts.", "L,L")]
Mix = Annotated[int | None, _option("The most kinds of ligand in one complex. Default: 2.", "N")]
Isomers = Annotated[str | None, _option("Where there is a choice: cis, trans, fac, mer. Default: all.", "I,I")]
Helium = Annotated[bool, typer.Option("--helium", help="MHe6, MLHe5, and cis- and trans-ML2He4.")]
Distances = Annotated[str | None, _option("From the metal to helium, in Å. Default: 1.5 to 2.7 by 0.2.", "D,D")]
Purpose = Annotated[str | None, _option("spin-splitting (the default), ip or energy: which states to write.")]
Xyz = Annotated[Path | None, typer.Option("--output", "-o", help="Default: complexes.xyz.", show_default=False)]


# fmt: off
@app.command(epilog="Example: ccladder check molecules.csv --smiles-column parent")
def check(
    input: a.Input, structures: a.Structures = None, id_column: a.IdColumn = None, smiles_column: a.SmilesColumn = None,
    charge: a.Charge = None, multiplicity: a.Multiplicity = None, strip_salts: a.StripSalts = None,
    as_json: a.Json = False,
) -> None:
    """Show how an input is read, and which rows cannot be used."""
    rows = records(Campaign.check(**options_of(locals())))
    usable = [{key: value for key, value in row.items() if key != "reason"} for row in rows if not row["reason"]]
    rejected = [{key: row[key] for key in ("line", "id", "reason")} for row in rows if row["reason"]]
    if as_json:
        return print_json({"candidates": usable, "rejected": rejected})
    if usable:
        display.table(usable, [name for name in usable[0] if name != "line"], most=20)
    for row in rejected:
        out.print(display.inert(f"line {row['line']} ({row['id']}): {row['reason']}"))
    for words, what in _NOTED.items():
        if count := sum(words in row["note"] for row in usable):
            out.print(f"{what}: {count:,}")
    unknown = sum(row["charge"] is None or not (row["multiplicity"] or row["low_spin"]) for row in usable)
    asking = f" {unknown:,} need a charge or spin: add columns, or use --charge and --multiplicity." * bool(unknown)
    return out.print(f"{len(usable):,} candidates, {len(rejected):,} rejected.{asking}")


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
        rows = records(building.build(path, progress=progress, **options))
    made = [{key: value for key, value in row.items() if key != "reason"} for row in rows if not row["reason"]]
    skipped = [{key: row[key] for key in ("id", "reason")} for row in rows if row["reason"]]
    if as_json:
        return print_json({"file": str(path), "candidates": made, "skipped": skipped})
    display.table(made, ["id", "charge", "multiplicities", "atoms"], most=10)
    for row in skipped:
        err.print(display.inert(f"Skipped {row['id']}: {row['reason']}"))
    return out.print(f"{len(made):,} candidates are in {path}.")
# fmt: on
