"""The command line's arguments and options, each described once."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

_WHAT, _WHEN, _WHERE, _HOW = "What to compute", "When to stop", "Where to run", "How to read the input"


def option(text: str, metavar: str, panel: str | None = None, *names: str) -> Any:
    """`text` gives any default."""
    return Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


def flag(name: str, text: str, panel: str | None = None) -> Any:
    """With no --no- twin, and no type beside it."""
    return option(text, "", panel, name)


def argument(text: str, metavar: str) -> Any:
    return Argument(help=text, metavar=metavar, show_default=False)


def output(text: str) -> Any:
    return option(text, "FILE", None, "--output", "-o")


_INPUTS = "A table or list of SMILES, a .sdf, .mol2 or .xyz file, a folder, or one SMILES"
Input = Annotated[str, argument(f"{_INPUTS}.", "INPUT")]
InputOrToml = Annotated[str, argument(f"{_INPUTS}; or a campaign.toml that names it.", "INPUT")]
Table = Annotated[Path, argument("A table with a column for each level.", "TABLE")]
Folder = Annotated[Path, argument("The campaign's folder.", "DIR")]

Property = Annotated[
    str | None,
    option(
        "vertical-ip, adiabatic-ip, vertical-ea, adiabatic-ea, oxidation-potential, reduction-potential, "
        "vertical-spin-splitting, adiabatic-spin-splitting or energy. It has no default.",
        "NAME",
        _WHAT,
    ),
]
Solvent = Annotated[str | None, option("The solvent of a potential, as in acetonitrile.", "NAME", _WHAT)]
Electrode = Annotated[str | None, option("What a potential is measured against. Default: SHE.", "NAME", _WHAT)]
# A flag that is not given is None, so that it does not override a campaign.toml.
Zpe = Annotated[bool | None, flag("--zpe", "Add the zero-point energy.", _WHAT)]
_USUAL = "Default: ccsd(t)/cbs, or with metals ccsd(t)/cbs-dk."
Reference = Annotated[str | None, option(f"The level to reach, or external:NAME for yours. {_USUAL}", "LEVEL", _WHAT)]
ReferenceColumn = Annotated[str, option("The column of reference values.", "COL", _WHAT)]
Level = Annotated[str | None, option(f"As in ccsd(t)/cc-pvdz//b3lyp/def2-svp. {_USUAL}", "LEVEL", _WHAT, "--level")]
MaxHeavyAtoms = Annotated[int | None, option("Larger candidates are predicted, and never computed.", "N", _WHAT)]
Ladder = Annotated[str | None, option("Rungs below the reference, cheapest first, or none.", "L1,L2", _WHAT)]
Costs = Annotated[str | None, option("Core-seconds of each column: a number, or a column.", "COL=COST,…", _WHAT)]
Strategy = Annotated[str | None, option("default, paper, random, delta-ml, delta-ml+ or ensemble.", "NAME", _WHAT)]
Tune = Annotated[bool | None, flag("--tune", "Tune the network of --strategy paper.", _WHAT)]
Seed = Annotated[int | None, option("Fixes the random choices.", "N", _WHAT)]
StartFrom = Annotated[Path | None, option("Start from an earlier campaign's labels and model.", "DIR", _WHAT)]

Target = Annotated[
    str | None, option("The pool's mean absolute error, or none. Default: '1 kcal/mol'.", "ENERGY", _WHEN)
]
Tolerance = Annotated[str | None, option("Go on until every 90% interval is within ± this.", "ENERGY", _WHEN)]
Find = Annotated[str | None, option("'below 8 eV', 'between -5 and 5 kcal/mol' or 'lowest 50'.", "HITS", _WHEN)]
Budget = Annotated[str | None, option("The most candidates for the reference, or a cost: 20core-h.", "N", _WHEN)]

_PASSWORD = "Keep a password in ~/.pgpass or PGPASSWORD, since other users can read a command line."
Dir = Annotated[Path | None, option("The campaign's folder. Default: named after the input.", "DIR", _WHERE, "--dir")]
Db = Annotated[str | None, option(f"postgresql://user@host/name. Default: SQLite. {_PASSWORD}", "URL", _WHERE)]
OwnDb = Annotated[str | None, option(f"The campaign's PostgreSQL, if it has moved. {_PASSWORD}", "URL")]
Workers = Annotated[int | None, option("Calculations at once. Default: one per core.", "N", _WHERE)]
Threads = Annotated[int | None, option("Threads for each calculation. Default: 1.", "N", _WHERE)]
Memory = Annotated[str | None, option("For each worker, as in 8GB. Default: a share of the machine's.", "SIZE", _WHERE)]
Dask = Annotated[str | None, option("A Dask scheduler for parsing, features and scoring.", "ADDRESS", _WHERE)]
Site = Annotated[Path | None, option("A site profile, for a cluster or a GPU.", "FILE", _WHERE)]

Structures = Annotated[Path | None, option("A file or folder of 3D structures, matched by id.", "PATH", _HOW)]
IdColumn = Annotated[str | None, option("The column of names, if its heading does not say so.", "COL", _HOW)]
SmilesColumn = Annotated[str | None, option("The column of SMILES, if there are several.", "COL", _HOW)]
StripSalts = Annotated[bool | None, flag("--strip-salts", "Keep the largest molecule of a SMILES.", _HOW)]
Cheap = Annotated[str | None, option("Columns of values that you already have.", "COL,COL", _HOW)]
Values = Annotated[str | None, option("A column of reference values that you already have.", "COL", _HOW)]
Charge = Annotated[int | None, option("For candidates that state none.", "N", _HOW)]
Multiplicity = Annotated[int | None, option("2S+1, for candidates that state none.", "N", _HOW)]
Units = Annotated[str | None, option("eV, V, kcal/mol, kJ/mol, Eh or cm-1, for the values read and written.", "UNIT")]

Output = Annotated[Path | None, output("A .csv, .parquet, .xlsx or .sdf file.")]
Count = Annotated[int, option("How many candidates. Default: 20.", "N", None, "--count", "-n")]
Again = Annotated[bool, flag("--again", "Write those that have no value yet, and suggest no more.")]
Cause = Annotated[str | None, option("chemistry, memory, timeout, lost or error. Default: any.", "NAME")]
Now = Annotated[bool, flag("--now", "Do not wait for the candidates that have been started.")]
Json = Annotated[bool, flag("--json", "Print one JSON document.")]
