"""Commands that fit and apply a model."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ccladder.chem.errors import InputError
from ccladder.orchestrator.calls import given
from ccladder.orchestrator.campaign import Campaign
from ccladder.orchestrator.commands import arguments as a
from ccladder.orchestrator.commands import display
from ccladder.orchestrator.commands.common import check_output, counter, options_of, print_json, records, show_values
from ccladder.orchestrator.tabular import words
from ccladder.orchestrator.tabular.api import TableModel

app = typer.Typer()

_READ, _MODEL, _CHECK, _FITTED = "How to read the table", "The model", "Validation", "For a fitted table"


def _option(text: str, panel: str, metavar: str | None = None) -> Any:
    return Option(help=text, rich_help_panel=panel, metavar=metavar, show_default=False)


Experiments = Annotated[
    Path, Argument(metavar="TABLE", help="A row for each measurement: SMILES, conditions, value.", show_default=False)
]
Value = Annotated[str, _option("The column of measured values.", _READ, "COL")]
Group = Annotated[str | None, _option("What is held out whole, or none. Default: the catalyst.", _CHECK, "COL")]
FitDir = Annotated[Path, Option("--dir", help="The folder for the model and its report.", show_default=False)]
Ignore = Annotated[str | None, _option("Columns not to learn from, such as other outcomes.", _READ, "COL,COL")]
Categories = Annotated[str | None, _option("Columns of labels that look like numbers or SMILES.", _READ, "COL,COL")]
Descriptors = Annotated[
    str | None,
    _option(
        "Any of metal, steric, rdkit, morgan (the default four), mordred, yang2024, 3d, electronic.", _MODEL, "A,B"
    ),
]
Level = Annotated[
    str | None, _option("For 3d and electronic descriptors. Default: b3lyp/def2-svp//gfn2-xtb.", _MODEL, "LEVEL")
]
Learners = Annotated[
    str | None, _option("As in ridge,random-forest, or all. Default: all but graph-network.", _MODEL, "A,B")
]
Select = Annotated[
    str | None, _option("In order, any of correlation (the default), importance, heuristic, vip, rfe.", _MODEL, "A,B")
]
Keep = Annotated[int | None, _option("The descriptors that the last selection keeps.", _MODEL, "N")]
Protocol = Annotated[str | None, _option("Add the optimistic figures of yang2024 or sadiq2024.", _CHECK, "NAME")]
Shuffles = Annotated[int | None, _option("Shuffles, through every learner. Default: 19, by ridge.", _CHECK, "N")]
Seed = Annotated[int | None, _option("Fixes the splits and the learners.", _CHECK, "N")]
ModelDir = Annotated[Path, Argument(metavar="DIR", help="A campaign, or the folder of a fit.", show_default=False)]
Suggest = Annotated[int | None, _option("Rank the N rows that are most worth measuring next.", _FITTED, "N")]
Find = Annotated[str | None, _option("Suggest in search of the highest or lowest values.", _FITTED, "highest|lowest")]
Report = Annotated[Path | None, _option("A page that draws each row's nearest catalysts.", _FITTED, "FILE.html")]
KValues = Annotated[list[float], Argument(metavar="K...", help="K(C12/C10), unless --c14.", show_default=False)]
C14 = Annotated[bool, Option("--c14", help="The values are K(C14/C12).")]
Celsius = Annotated[float, Option(help="The temperature of the reaction, in °C.")]

_PREDICTED = ("rank", "id", "value", "lower", "upper", "source", "nearest", "note")


# fmt: off
@app.command(epilog="Example: ccladder fit catalysts.csv --value k --group smiles --dir k-model")
def fit(
    table: Experiments, value: Value, dir: FitDir, group: Group = None, ignore: Ignore = None,
    categories: Categories = None, structures: a.Structures = None, charge: a.Charge = None,
    multiplicity: a.Multiplicity = None, descriptors: Descriptors = None, level: Level = None,
    learners: Learners = None, select: Select = None, keep: Keep = None, protocol: Protocol = None,
    shuffles: Shuffles = None, seed: Seed = None, workers: a.Workers = None, threads: a.Threads = None,
    memory: a.Memory = None, site: a.Site = None, db: a.Db = None, as_json: a.Json = False,
) -> None:
    """Learn a measured value from a table of catalysts and conditions, and validate the model."""
    options = options_of(locals())
    with display.live(str, str) as progress:
        summary = TableModel.fit(progress=progress, **options).summary()
    if as_json:
        print_json(summary)
    else:
        display.out.print(words.in_terminal(summary))


@app.command(epilog="Example: ccladder describe catalysts.smi --descriptors yang2024,steric,3d -o descriptors.csv")
def describe(
    input: a.Input, descriptors: Descriptors = None, level: Level = None, structures: a.Structures = None,
    charge: a.Charge = None, multiplicity: a.Multiplicity = None, workers: a.Workers = None, threads: a.Threads = None,
    memory: a.Memory = None, site: a.Site = None, db: a.Db = None, output: a.Output = None, as_json: a.Json = False,
) -> None:
    """Compute the descriptors of catalysts, with no model."""
    options = options_of(locals())
    check_output(output, input, structures)
    with display.live(str, str) as progress:
        table = TableModel.describe(progress=progress, **options)
    if table.select_dtypes("number").empty:
        raise InputError(table["note"].iat[0] or "none of these descriptors applies to the input")
    if output:
        from ccladder.orchestrator.watching.export import write_table

        write_table(table, output)
    if as_json:
        print_json(records(table))
    elif not output:
        for row in records(table):
            display.table([{"name": name, "value": value} for name, value in row.items()], ["name", "value"], len(row))


@app.command(epilog="Example: ccladder predict k-model new-catalysts.csv --suggest 5")
def predict(
    folder: ModelDir, input: a.Input, units: a.Units = None, workers: a.Workers = None, threads: a.Threads = None,
    memory: a.Memory = None, site: a.Site = None, db: a.Db = None, structures: a.Structures = None,
    id_column: a.IdColumn = None, smiles_column: a.SmilesColumn = None, charge: a.Charge = None,
    multiplicity: a.Multiplicity = None, suggest: Suggest = None, find: Find = None, report: Report = None,
    output: a.Output = None, as_json: a.Json = False,
) -> None:
    """Apply the model of a finished campaign, or of a fitted table, to new rows."""
    options = given(options_of(locals(), "folder"))
    check_output(output, input, structures)
    if (model := TableModel(folder)).folder.exists():
        return _predict_table(model, options, as_json, output)
    if misplaced := options.keys() & {"suggest", "find", "report"}:
        raise InputError(f"--{min(misplaced)} is for the folder of a fit, and {folder} is not one")
    with display.live(counter, counter) as progress:
        table = Campaign(folder, options.pop("db", None)).predict(progress=progress, **options)
    return show_values(table, as_json, output)
# fmt: on


def _predict_table(model: TableModel, options: dict[str, Any], as_json: bool, output: Path | None) -> None:
    with display.live(str, str) as progress:
        table = model.predict(options.pop("input"), progress, **options)
    if as_json or output or table["value"].isna().all():
        return show_values(table, as_json, output)
    own = [name for name in model.summary()["inputs"] if name in table and name not in (*_PREDICTED, "smiles")]
    own = ["smiles"] * int(table["id"].str.startswith("row-").any()) + own[:8]
    shown = [name for name in _PREDICTED if name in table]
    return display.table(records(table), [*shown[:-2], *own, *shown[-2:]], most=len(table))


@app.command(epilog="Example: ccladder k-value 0.70 0.81 --celsius 60")
def k_value(values: KValues, c14: C14 = False, celsius: Celsius = 25.0, as_json: a.Json = False) -> None:
    """Turn oligomerisation K-values into K(C12/C10), and into the gap between two barriers."""
    from ccladder.chem.kvalues import k_c12_c10, k_free_energy

    if not all(map(math.isfinite, [*values, celsius])):
        raise InputError("K-values and the temperature must be finite numbers")
    scaled = k_c12_c10(values).tolist() if c14 else values
    rows = [
        {"given": k, "k_c12_c10": own, "free_energy": gap, "units": "kcal/mol"}
        for k, own, gap in zip(values, scaled, k_free_energy(scaled, celsius + 273.15).tolist(), strict=True)
    ]
    if as_json:
        print_json(rows)
    else:
        display.table(rows, list(rows[0]), most=len(rows))
