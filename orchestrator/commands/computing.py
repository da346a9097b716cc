"""Commands that compute values outright."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ccladder.chem.multireference import LABELS
from ccladder.orchestrator.campaign import Campaign
from ccladder.orchestrator.commands import arguments as a
from ccladder.orchestrator.commands import display
from ccladder.orchestrator.commands.common import (
    check_output,
    counter,
    options_of,
    print_json,
    records,
    require_any,
    save,
    show_values,
)

app = typer.Typer()

UpTo = Annotated[str | None, a.option("dft, mp2, ccsd(t) or casscf. Default: ccsd(t), or dft with --from.", "METHOD")]
Basis = Annotated[str | None, a.option("Default: tz-dz for metal complexes, and otherwise dz.", "NAME")]
Active = Annotated[str, a.option("The sizes of CASSCF's active spaces. Default: 10,12,14.", "N,N")]
AllElectron = Annotated[bool, a.flag("--all-electron", "Correlate the core too.")]
Learned = Annotated[
    Path | None, a.option("Predict the dearer ones from this campaign's results.", "DIR", None, "--from")
]


def _print_diagnosis(row: dict[str, Any]) -> None:
    state = f", charge {row['charge']}, multiplicity {row['multiplicity']}" if row["multiplicity"] else ""
    display.out.print(f"{display.inert(row['id'])}{state}, in {row['basis']}")
    for name, value in row["diagnostics"].items():
        if value is not None:
            display.out.print(f"  {LABELS[name]:<13}{value:9.4f}{'  predicted' * (name in row['predicted'].split())}")
    display.out.print("\n".join(filter(None, [row["verdict"], row["note"]])), end="\n\n")


# fmt: off
@app.command(epilog="Example: ccladder compute CCO --property vertical-ip --level 'ccsd(t)/cc-pvdz'")
def compute(
    input: a.Input, property: a.Property, level: a.Level = None, solvent: a.Solvent = None,
    electrode: a.Electrode = None, zpe: a.Zpe = None, units: a.Units = None, workers: a.Workers = None,
    threads: a.Threads = None, memory: a.Memory = None, site: a.Site = None, structures: a.Structures = None,
    id_column: a.IdColumn = None, smiles_column: a.SmilesColumn = None, strip_salts: a.StripSalts = None,
    charge: a.Charge = None, multiplicity: a.Multiplicity = None, output: a.Output = None, as_json: a.Json = False,
) -> None:
    """Compute a property of every candidate at one level, with no learning."""
    options = options_of(locals())
    check_output(output, input, structures)
    with display.live(counter, counter) as progress:
        table = Campaign.compute(progress=progress, **options)
    show_values(table, as_json, output)


@app.command(epilog="Example: ccladder diagnose 'O=[O+][O-]' --up-to 'ccsd(t)'")
def diagnose(
    input: a.Input, up_to: UpTo = None, basis: Basis = None, active: Active = "10,12,14",
    all_electron: AllElectron = False, learned: Learned = None, workers: a.Workers = None, threads: a.Threads = None,
    memory: a.Memory = None, site: a.Site = None, structures: a.Structures = None, id_column: a.IdColumn = None,
    smiles_column: a.SmilesColumn = None, strip_salts: a.StripSalts = None, charge: a.Charge = None,
    multiplicity: a.Multiplicity = None, output: a.Output = None, as_json: a.Json = False,
) -> None:
    """Compute multireference diagnostics, and say whether a single-reference method can be trusted."""
    options = options_of(locals())
    check_output(output, input, structures)
    from ccladder.orchestrator.tools import diagnosis

    with display.live(counter, counter) as progress:
        table = diagnosis.diagnose(progress=progress, **options)
    names = [name for name in LABELS if name in table]
    rows = [
        {key: value for key, value in row.items() if key not in names} | {"diagnostics": {n: row[n] for n in names}}
        for row in records(table)
    ]
    save(table, output, as_json)
    if as_json:
        print_json(rows)
    for row in rows if not (as_json or output) else ():
        _print_diagnosis(row)
    require_any(table, table[names].notna().any(axis=1))
# fmt: on
