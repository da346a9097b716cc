"""Commands that fit and apply a model."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from ccladder.chem.errors import InputError
from ccladder.orchestrator.calls import given
from ccladder.orchestrator.campaign import Campaign
from ccladder.orchestrator.commands import arguments as a
from ccladder.orchestrator.commands import display
from ccladder.orchestrator.commands.common import (
    check_output,
    counter,
    options_of,
    print_json,
    records,
    save,
    show_values,
)
from ccladder.orchestrator.tabular import words
from ccladder.orchestrator.tabular.api import TableModel

app = typer.Typer()

_READ, _MODEL, _CHECK, _FITTED = "How to read the table", "The model", "Validation", "For a fitted table"

Experiments = Annotated[Path, a.argument("A row for each measurement: SMILES, conditions, value.", "TABLE")]
Value = Annotated[str, a.option("The column of measured values.", "COL", _READ)]
Group = Annotated[str | None, a.option("What is held out whole, or none. Default: the catalyst.", "COL", _CHECK)]
FitDir = Annotated[
    Path | None, a.option("For the model and its report. Default: TABLE-VALUE-fit.", "DIR", None, "--dir")
]
Ignore = Annotated[str | None, a.option("Columns not to learn from, such as other outcomes.", "COL,COL", _READ)]
Categories = Annotated[str | None, a.option("Columns of labels that look like numbers or SMILES.", "COL,COL", _READ)]
_SETS = "metal, steric, rdkit, morgan (the default four), mordred, yang2024, 3d, electronic"
Descriptors = Annotated[str | None, a.option(f"Any of {_SETS}.", "A,B", _MODEL)]
_LEVEL = "For 3d and electronic descriptors. Default: b3lyp/def2-svp//gfn2-xtb."
Level = Annotated[str | None, a.option(_LEVEL, "LEVEL", _MODEL, "--level")]
_LEARNERS = "As in ridge,random-forest, or all. Default: all but graph-network."
Learners = Annotated[str | None, a.option(_LEARNERS, "A,B", _MODEL)]
_STEPS = "correlation (the default), importance, heuristic, vip, rfe"
Select = Annotated[str | None, a.option(f"In order, any of {_STEPS}.", "A,B", _MODEL)]
Keep = Annotated[int | None, a.option("The descriptors that the last selection keeps.", "N", _MODEL)]
Protocol = Annotated[str | None, a.option("Add the optimistic figures of yang2024 or sadiq2024.", "NAME", _CHECK)]
Shuffles = Annotated[int | None, a.option("Shuffles, through every learner. Default: 19, by ridge.", "N", _CHECK)]
Seed = Annotated[int | None, a.option("Fixes the splits and the learners.", "N", _CHECK)]
ModelDir = Annotated[Path, a.argument("A campaign, or the folder of a fit.", "DIR")]
Suggest = Annotated[int | None, a.option("Rank the N rows that are most worth measuring next.", "N", _FITTED)]
Find = Annotated[str | None, a.option("Suggest in search of the highest or lowest values.", "highest|lowest", _FITTED)]
Report = Annotated[Path | None, a.option("A page that draws each row's nearest catalysts.", "FILE.html", _FITTED)]
KValues = Annotated[list[float], a.argument("K(C12/C10), unless --c14.", "K...")]
C14 = Annotated[bool, a.flag("--c14", "The values are K(C14/C12).")]
Celsius = Annotated[float, a.option("The temperature of the reaction, in °C. Default: 25.", "T")]

_FEW = 10  # descriptors that fit in a terminal
_PREDICTED = ("rank", "id", "value", "lower", "upper", "source", "nearest", "note")


# fmt: off
@app.command(epilog="Example: ccladder fit catalysts.csv --value k --dir k-model")
def fit(
    table: Experiments, value: Value, dir: FitDir = None, group: Group = None, ignore: Ignore = None,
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
    memory: a.Memory = None, site: a.Site = None, db: a.Db = None, id_column: a.IdColumn = None,
    smiles_column: a.SmilesColumn = None, output: a.Output = None, as_json: a.Json = False,
) -> None:
    """Compute the descriptors of catalysts, with no model."""
    options = options_of(locals())
    check_output(output, input, structures)
    with display.live(str, str) as progress:
        table = TableModel.describe(progress=progress, **options)
    if table.select_dtypes("number").empty:
        raise InputError(table["note"].iat[0] or "none of these descriptors applies to the input")
    save(table, output, as_json)
    if as_json:
        print_json(records(table))
    elif not output:
        names = list(table.select_dtypes("number"))
        if len(table) == 1:
            return display.table([{"name": k, "value": v} for k, v in records(table)[0].items()], ["name", "value"])
        display.table(records(table), ["id" if any(table["id"]) else "smiles", *names[:_FEW], "note"])
        if len(names) > _FEW:
            display.out.print(f"These are {_FEW} of {len(names):,} descriptors; -o FILE or --json gives them all")
    return None


@app.command(epilog="Example: ccladder predict k-model new-catalysts.csv --suggest 5")
def predict(
    folder: ModelDir, input: a.Input, units: a.Units = None, workers: a.Workers = None, threads: a.Threads = None,
    memory: a.Memory = None, site: a.Site = None, db: a.OwnDb = None, structures: a.Structures = None,
    id_column: a.IdColumn = None, smiles_column: a.SmilesColumn = None, strip_salts: a.StripSalts = None,
    charge: a.Charge = None, multiplicity: a.Multiplicity = None, suggest: Suggest = None, find: Find = None,
    report: Report = None, output: a.Output = None, as_json: a.Json = False,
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
        show_values(table, as_json, output)
    else:
        summary = model.summary()
        own = [name for name in summary["inputs"] if name in table and name not in (*_PREDICTED, "smiles")]
        own = ["smiles"] * int(table["id"].str.startswith("row-").any()) + own[:8]
        shown = [name for name in _PREDICTED if name in table]
        # The second figure of the model's error is the last that means anything.
        digits = min(max(1 - math.floor(math.log10(summary["rmse"] or 1)), 0), 9)
        texts = {name: table[name].map(f"{{:.{digits}f}}".format, "ignore") for name in ("value", "lower", "upper")}
        display.table(records(table.assign(**texts)), [*shown[:-2], *own, *shown[-2:]])
    counts = ", ".join(f"{count:,} {source}" for source, count in table["source"].value_counts().items())
    report = f". The report is {options['report']}" if "report" in options else ""
    (display.err if as_json else display.out).print(f"{table['property'].iat[0]}: {counts}{report}")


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
        display.table(rows, list(rows[0]))
