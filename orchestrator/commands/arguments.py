"""The command line's arguments and options, each described once."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_WHAT, _WHEN, _WHERE, _HOW = "What to compute", "When to stop", "Where to run", "How to read the input"


def _option(text: str, panel: str | None = None, metavar: str | None = None) -> object:
    return Option(help=text, rich_help_panel=panel, metavar=metavar, show_default=False)


Input = Annotated[
    str,
    Argument(
        help="A table or list of SMILES, a .sdf, .mol2 or .xyz file, a folder, or one SMILES.", show_default=False
    ),
]
Table = Annotated[Path, Argument(help="A table with a column for each level.", show_default=False)]
Folder = Annotated[Path, Argument(metavar="DIR", help="The campaign's folder.", show_default=False)]

Property = Annotated[
    str | None,
    _option(
        "vertical-ip, adiabatic-ip, vertical-ea, adiabatic-ea, oxidation-potential, reduction-potential, "
        "vertical-spin-splitting, adiabatic-spin-splitting or energy.",
        _WHAT,
    ),
]
Solvent = Annotated[str | None, _option("The solvent of a potential, as in acetonitrile.", _WHAT, "NAME")]
Electrode = Annotated[str | None, _option("The electrode that a potential is measured against.", _WHAT, "NAME")]
# A flag that is not given is None, so that it does not override a campaign.toml.
Zpe = Annotated[bool | None, Option("--zpe", help="Add the zero-point energy.", rich_help_panel=_WHAT)]
Reference = Annotated[
    str | None, _option("The level to reach, or external:NAME for your own. Default: ccsd(t)/cbs.", _WHAT, "LEVEL")
]
ReferenceColumn = Annotated[str, _option("The column of reference values.", _WHAT, "COL")]
Level = Annotated[str | None, Option("--level", help="As in ccsd(t)/cc-pvdz//b3lyp/def2-svp. Default: ccsd(t)/cbs.")]
MaxHeavyAtoms = Annotated[int | None, _option("Larger candidates are predicted, and never computed.", _WHAT, "N")]
Ladder = Annotated[str | None, _option("Rungs below the reference, cheapest first, or none.", _WHAT, "L1,L2")]
Costs = Annotated[str | None, _option("Core-seconds of each column: a number, or a column.", _WHAT, "COL=COST,…")]
Strategy = Annotated[str | None, _option("default, paper, random, delta-ml, delta-ml+ or ensemble.", _WHAT)]
Tune = Annotated[bool | None, Option("--tune", help="Tune the network of --strategy paper.", rich_help_panel=_WHAT)]
Seed = Annotated[int | None, _option("Fixes the random choices.", _WHAT, "N")]
StartFrom = Annotated[Path | None, _option("Start from an earlier campaign's labels and model.", _WHAT, "DIR")]

Target = Annotated[str | None, _option("The pool's mean absolute error, or none. Default: '1 kcal/mol'.", _WHEN)]
Tolerance = Annotated[str | None, _option("Go on until every 90% interval is within this of its value.", _WHEN)]
Find = Annotated[str | None, _option("'below 8 eV', 'between -5 and 5 kcal/mol' or 'lowest 50'.", _WHEN)]
Budget = Annotated[str | None, _option("The most candidates for the reference, or a cost: 20core-h.", _WHEN, "N")]

Dir = Annotated[
    Path | None, Option("--dir", help="The campaign's folder. Default: after the input.", rich_help_panel=_WHERE)
]
Db = Annotated[str | None, _option("PostgreSQL, as in postgresql://user@host/name. Default: SQLite.", _WHERE, "URL")]
Workers = Annotated[int | None, _option("Calculations at once. Default: one per core.", _WHERE, "N")]
Threads = Annotated[int | None, _option("Threads for each calculation. Default: 1.", _WHERE, "N")]
Memory = Annotated[str | None, _option("For each worker, as in 8GB. Default: a share of the machine's.", _WHERE)]
Dask = Annotated[str | None, _option("A Dask scheduler for parsing, features and scoring.", _WHERE, "ADDRESS")]
Site = Annotated[Path | None, _option("A site profile, for a cluster or a GPU.", _WHERE, "FILE")]

Structures = Annotated[Path | None, _option("3D structures for a table's rows, matched by id.", _HOW, "FILE")]
IdColumn = Annotated[str | None, _option("The column of names, if its heading does not say so.", _HOW, "COL")]
SmilesColumn = Annotated[str | None, _option("The column of SMILES, if there are several.", _HOW, "COL")]
StripSalts = Annotated[
    bool | None, Option("--strip-salts", help="Keep the largest molecule of a SMILES.", rich_help_panel=_HOW)
]
Cheap = Annotated[str | None, _option("Columns of values that you already have.", _HOW, "COL,COL")]
Charge = Annotated[int | None, _option("For candidates that state none.", _HOW, "N")]
Multiplicity = Annotated[int | None, _option("2S+1, for candidates that state none.", _HOW, "N")]
Units = Annotated[str | None, _option("eV, kcal/mol, kJ/mol, Eh or cm-1: of the output, and of any input values.")]

Output = Annotated[
    Path | None, Option("--output", "-o", help="A .csv, .parquet, .xlsx or .sdf file.", show_default=False)
]
Values = Annotated[str | None, _option("A column of reference values that you already have.", _HOW, "COL")]
Count = Annotated[int, Option("--count", "-n", help="How many candidates.", metavar="N")]
Again = Annotated[bool, Option("--again", help="Write those that have no value yet, and suggest no more.")]
Cause = Annotated[str | None, _option("chemistry, memory, timeout, lost or error. Default: any.")]
Now = Annotated[bool, Option("--now", help="Do not wait for the candidates that have been started.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Watch = Annotated[bool, Option("--watch", help="Keep showing it while it runs.")]
