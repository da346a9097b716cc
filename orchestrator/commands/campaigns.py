"""Commands that start and steer a campaign."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import typer

from ccladder.chem.errors import CcladderError, InputError
from ccladder.orchestrator.calls import Progress
from ccladder.orchestrator.campaign import Campaign
from ccladder.orchestrator.commands import arguments as a
from ccladder.orchestrator.commands import display
from ccladder.orchestrator.commands.common import check_output, leave, options_of, print_json, records
from ccladder.orchestrator.commands.display import out
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.wording import counted, quoted

app = typer.Typer()


@contextmanager
def _running(campaign: Campaign, output: Path | None = None) -> Iterator[Progress]:
    here = quoted(campaign.dir) + (f" -o {quoted(output)}" if output else "")
    try:
        with display.live(display.summary, display.progress_line) as progress:
            yield progress
    except KeyboardInterrupt:
        leave(1, f"Stopped, with all finished work saved. To go on: ccladder resume {here}")
    except (CcladderError, OSError) as error:
        if isinstance(error, InputError) or _state(campaign) != "paused":
            raise
        leave(1, f"Paused: {error}\nOnce that is put right: ccladder resume {here}")


def _drive(campaign: Campaign, as_json: bool, output: Path | None = None, **changes: Any) -> None:
    check_output(output, *Folder(campaign.dir).identity().sources)
    with _running(campaign, output) as progress:
        campaign.resume(progress, **changes)
    status, here = campaign.status(), quoted(campaign.dir)
    if output:
        campaign.export(output)
    if as_json:
        print_json(status)
    else:
        out.print(display.summary(status, campaign.dir))
        if output:
            out.print(f"Results are in {output}")
        elif status["state"] != "waiting":
            out.print(f"For the results: ccladder export {here} -o results.csv")
    if status["state"] == "failed":
        raise typer.Exit(1)


def _state(campaign: Campaign) -> str | None:
    with suppress(InputError):
        return campaign.status()["state"]
    return None


def _next_step(campaign: Campaign) -> str:
    running = _state(campaign) == "running"
    return "The running campaign takes this up." if running else f"To go on: ccladder resume {quoted(campaign.dir)}"


# fmt: off
@app.command(epilog="Example: ccladder run molecules.smi --property vertical-ip --target '1 kcal/mol' -o results.csv")
def run(
    input: a.InputOrToml, dir: a.Dir = None, property: a.Property = None, reference: a.Reference = None,
    ladder: a.Ladder = None, target: a.Target = None, tolerance: a.Tolerance = None, find: a.Find = None,
    budget: a.Budget = None, strategy: a.Strategy = None, seed: a.Seed = None, start_from: a.StartFrom = None,
    workers: a.Workers = None, threads: a.Threads = None, memory: a.Memory = None, site: a.Site = None, db: a.Db = None,
    structures: a.Structures = None, id_column: a.IdColumn = None, smiles_column: a.SmilesColumn = None,
    cheap: a.Cheap = None, charge: a.Charge = None, multiplicity: a.Multiplicity = None, units: a.Units = None,
    solvent: a.Solvent = None, electrode: a.Electrode = None, zpe: a.Zpe = None, tune: a.Tune = None,
    max_heavy_atoms: a.MaxHeavyAtoms = None, strip_salts: a.StripSalts = None,
    dask: a.Dask = None, output: a.Output = None, as_json: a.Json = False,
) -> None:
    """Run a campaign on a file of candidates or a campaign.toml. Repeating the command resumes it."""
    options = options_of(locals())
    check_output(output, input, structures)
    _drive(Campaign.create(starting=True, **options), as_json, output)


@app.command(epilog="Example: ccladder replay table.csv --cheap b3lyp --reference ccsdt --units eV")
def replay(
    table: a.Table, reference: a.ReferenceColumn, units: a.Units = None, dir: a.Dir = None,
    structures: a.Structures = None, id_column: a.IdColumn = None, smiles_column: a.SmilesColumn = None,
    cheap: a.Cheap = None, ladder: a.Ladder = None, costs: a.Costs = None, property: a.Property = None,
    target: a.Target = None, tolerance: a.Tolerance = None, find: a.Find = None, budget: a.Budget = None,
    strategy: a.Strategy = None, seed: a.Seed = None, start_from: a.StartFrom = None, workers: a.Workers = None,
    max_heavy_atoms: a.MaxHeavyAtoms = None, charge: a.Charge = None, multiplicity: a.Multiplicity = None,
    strip_salts: a.StripSalts = None,
    tune: a.Tune = None, dask: a.Dask = None, db: a.Db = None, output: a.Output = None, as_json: a.Json = False,
) -> None:
    """Run a campaign on a table that already has the reference values, to see what it would have cost."""
    options = options_of(locals(), "table")
    check_output(output, table, structures)
    _drive(Campaign.create(table, starting=True, replay=True, **options), as_json, output)


@app.command(epilog="Example: ccladder resume molecules-vertical-ip --target '0.5 kcal/mol'")
def resume(
    folder: a.Folder, target: a.Target = None, tolerance: a.Tolerance = None, find: a.Find = None,
    budget: a.Budget = None, workers: a.Workers = None, threads: a.Threads = None, memory: a.Memory = None,
    max_heavy_atoms: a.MaxHeavyAtoms = None,
    site: a.Site = None, dask: a.Dask = None, db: a.OwnDb = None, output: a.Output = None, as_json: a.Json = False,
) -> None:
    """Go on with a campaign. No finished calculation is repeated."""
    changes = options_of(locals(), "folder", "db")
    _drive(Campaign(folder, db), as_json, output, **changes)


@app.command(epilog="Example: ccladder plan molecules.smi --property vertical-ip --memory 8GB")
def plan(
    input: a.InputOrToml, property: a.Property = None, reference: a.Reference = None, ladder: a.Ladder = None,
    target: a.Target = None, tolerance: a.Tolerance = None, find: a.Find = None, budget: a.Budget = None,
    strategy: a.Strategy = None, workers: a.Workers = None, threads: a.Threads = None, memory: a.Memory = None,
    site: a.Site = None, structures: a.Structures = None, id_column: a.IdColumn = None,
    smiles_column: a.SmilesColumn = None, cheap: a.Cheap = None, charge: a.Charge = None,
    multiplicity: a.Multiplicity = None, units: a.Units = None, solvent: a.Solvent = None,
    electrode: a.Electrode = None, zpe: a.Zpe = None, max_heavy_atoms: a.MaxHeavyAtoms = None,
    strip_salts: a.StripSalts = None, as_json: a.Json = False,
) -> None:
    """Show the ladder, likely cost and peak memory of a campaign, without running it."""
    document = Campaign.plan(**options_of(locals()))
    print_json(document) if as_json else out.print(display.plan(document))


@app.command(epilog="Example: ccladder suggest iron -n 20 -o batch.csv")
def suggest(
    folder: a.Folder, count: a.Count = 20, output: a.Output = None, again: a.Again = False, db: a.OwnDb = None,
    as_json: a.Json = False,
) -> None:
    """Write the next candidates for a reference that you compute by hand, with their geometries in an .xyz file."""
    if not (output or as_json):
        raise InputError("say where the batch goes, as in -o batch.csv")
    campaign = Campaign(folder, db)
    with _running(campaign) as progress:
        batch = campaign.suggest(count, output, again, progress)
    if as_json:
        print_json(records(batch))
    elif len(batch) and output:
        units, geometries = batch["units"].iat[0], output.with_suffix(".xyz")
        out.print(f"Wrote {counted(len(batch), 'candidate')} to {output}, with geometries in {geometries}.")
        out.print(f"Hand back their id and value, in {units}: ccladder add {quoted(campaign.dir)} values.csv")
        if earlier := campaign.status()["rungs"][-1]["running"] - len(batch):
            out.print(f"Values for {earlier:,} of earlier batches are still awaited too; --again writes them all.")
    else:
        out.print(f"There is nothing to suggest.\n{display.summary(campaign.status(), campaign.dir)}")


@app.command(epilog="Example: ccladder add molecules-vertical-ip more.smi")
def add(
    folder: a.Folder, input: a.Input, values: a.Values = None, units: a.Units = None, db: a.OwnDb = None,
    structures: a.Structures = None, id_column: a.IdColumn = None, smiles_column: a.SmilesColumn = None,
    charge: a.Charge = None, multiplicity: a.Multiplicity = None, strip_salts: a.StripSalts = None,
) -> None:
    """Add candidates, or reference values that you already have, to a running or finished campaign."""
    options = options_of(locals(), "folder", "db")
    campaign = Campaign(folder, db)
    out.print(f"{counted(campaign.add(**options), 'row')} handed over. {_next_step(campaign)}")


@app.command(epilog="Example: ccladder stop molecules-vertical-ip --now")
def stop(folder: a.Folder, now: a.Now = False) -> None:
    """Tell a running campaign to stop. `resume` takes it up again."""
    Campaign(folder).stop(now)
    out.print("The campaign is stopping." if now else "The campaign will stop when its running work is done.")


@app.command(epilog="Example: ccladder retry molecules-vertical-ip --cause memory")
def retry(folder: a.Folder, cause: a.Cause = None, db: a.OwnDb = None) -> None:
    """Request again what has failed."""
    campaign = Campaign(folder, db)
    count = campaign.retry(cause)
    out.print(f"{count:,} to try again. {_next_step(campaign)}" if count else "Nothing has failed that way.")
# fmt: on
