"""The `ccladder` command."""

import json
import os
import shlex
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from ccladder.chem.errors import CcladderError, InputError
from ccladder.orchestrator import arguments as a
from ccladder.orchestrator import display
from ccladder.orchestrator.campaign import Campaign
from ccladder.orchestrator.display import err, out

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(
    help="Coupled-cluster accuracy for a whole pool of molecules, by active learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_SIGNALS, _LONGEST_STOP = (signal.SIGINT, signal.SIGTERM), 9.0
_RESULT_COLUMNS = ["id", "value", "lower", "upper", "units", "source", "level", "geometry", "note"]


def _options(parameters: dict[str, Any], *others: str) -> dict[str, Any]:
    return {key: value for key, value in parameters.items() if key not in ("as_json", "output", *others)}


def _print_json(document: Any) -> None:
    print(json.dumps(document, indent=1, allow_nan=False))


def _records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _drive(campaign: Campaign, as_json: bool, output: Path | None = None, **changes: Any) -> None:
    here = _quoted(campaign)
    try:
        with display.live(display.summary, display.progress_line) as progress:
            campaign.resume(progress, **changes)
    except KeyboardInterrupt:
        _leave(1, f"Stopped, with all finished work saved. To go on: ccladder resume {here}")
    except (CcladderError, OSError) as error:
        if isinstance(error, InputError) or _state(campaign) != "paused":
            raise
        _leave(1, f"Paused: {error}\nOnce that is put right: ccladder resume {here}")
    status = campaign.status()
    if output:
        campaign.export(output)
    if as_json:
        _print_json(status)
    else:
        out.print(display.summary(status))
        out.print(f"Results are in {output}" if output else f"For the results: ccladder export {here} -o results.csv")
    if status["state"] == "failed":
        raise typer.Exit(1)


def _check_output(output: Path | None, *inputs: str | Path | None) -> None:
    if output:
        from ccladder.orchestrator.export import check_destination

        check_destination(output)
        if output.exists() and any(str(output.resolve()) == os.path.realpath(name) for name in inputs if name):
            raise InputError(f"{output} is the input; choose another name for the results")


def _show(table: "pd.DataFrame", as_json: bool, output: Path | None) -> None:
    if output:
        from ccladder.orchestrator.export import write_table

        write_table(table.drop(columns="states", errors="ignore"), output)
    if as_json:
        _print_json(_records(table))
    elif not output:
        display.table(_records(table), [name for name in _RESULT_COLUMNS if name in table], most=len(table))
    if table["value"].isna().all():
        started = "core_seconds" in table and table["core_seconds"].any()
        raise (CcladderError if started else InputError)(f"{table['id'].iat[0]}: {table['note'].iat[0]}")


def _counter(done: int, total: int) -> str:
    return f"{done:,} of {total:,} done"


# fmt: off
@app.command()
def run(
    input: a.Input, dir: a.Dir = None, property: a.Property = None, reference: a.Reference = None,
    ladder: a.Ladder = None, target: a.Target = None, tolerance: a.Tolerance = None, find: a.Find = None,
    budget: a.Budget = None, strategy: a.Strategy = None, seed: a.Seed = None, start_from: a.StartFrom = None,
    workers: a.Workers = None, threads: a.Threads = None, memory: a.Memory = None, site: a.Site = None,
    db: a.Db = None, structures: a.Structures = None, cheap: a.Cheap = None, charge: a.Charge = None,
    multiplicity: a.Multiplicity = None, units: a.Units = None, dask: a.Dask = None, output: a.Output = None,
    as_json: a.Json = False,
) -> None:
    """Run a campaign on a file of candidates or a campaign.toml. Repeating the command resumes it."""
    options = _options(locals())
    _check_output(output, input, structures)
    _drive(Campaign.create(**options), as_json, output)


@app.command()
def replay(
    table: a.Table, reference: a.ReferenceColumn, units: a.Units = None, dir: a.Dir = None,
    structures: a.Structures = None, cheap: a.Cheap = None, ladder: a.Ladder = None, costs: a.Costs = None,
    property: a.Property = None, target: a.Target = None, tolerance: a.Tolerance = None, find: a.Find = None,
    budget: a.Budget = None, strategy: a.Strategy = None, seed: a.Seed = None, start_from: a.StartFrom = None,
    workers: a.Workers = None, dask: a.Dask = None, db: a.Db = None, output: a.Output = None, as_json: a.Json = False,
) -> None:
    """Run a campaign on a table that already has the reference values, to see what it would have cost."""
    options = _options(locals(), "table")
    _check_output(output, table, structures)
    _drive(Campaign.create(table, replay=True, **options), as_json, output)


@app.command()
def resume(
    folder: a.Folder, target: a.Target = None, tolerance: a.Tolerance = None, find: a.Find = None,
    budget: a.Budget = None, workers: a.Workers = None, threads: a.Threads = None, memory: a.Memory = None,
    site: a.Site = None, dask: a.Dask = None, db: a.Db = None, output: a.Output = None, as_json: a.Json = False,
) -> None:
    """Go on with a campaign. No finished calculation is repeated."""
    changes = _options(locals(), "folder", "db")
    _check_output(output)
    _drive(Campaign(folder, db), as_json, output, **changes)


@app.command()
def plan(
    input: a.Input, property: a.Property = None, reference: a.Reference = None, ladder: a.Ladder = None,
    target: a.Target = None, tolerance: a.Tolerance = None, find: a.Find = None, budget: a.Budget = None,
    strategy: a.Strategy = None, workers: a.Workers = None, threads: a.Threads = None, memory: a.Memory = None,
    site: a.Site = None, structures: a.Structures = None, cheap: a.Cheap = None, charge: a.Charge = None,
    multiplicity: a.Multiplicity = None, units: a.Units = None, as_json: a.Json = False,
) -> None:
    """Show the ladder, likely cost and peak memory of a campaign, without running it."""
    document = Campaign.plan(**_options(locals()))
    _print_json(document) if as_json else out.print(display.plan(document))


@app.command()
def compute(
    input: a.Input, property: a.Property = ..., level: a.Level = None, units: a.Units = None,  # type: ignore[assignment]
    workers: a.Workers = None, threads: a.Threads = None, memory: a.Memory = None, site: a.Site = None,
    structures: a.Structures = None, charge: a.Charge = None, multiplicity: a.Multiplicity = None,
    output: a.Output = None, as_json: a.Json = False,
) -> None:
    """Compute a property of every candidate at one level, with no learning."""
    options = _options(locals())
    _check_output(output, input, structures)
    with display.live(_counter, _counter) as progress:
        table = Campaign.compute(progress=progress, **options)
    _show(table, as_json, output)


@app.command()
def predict(
    folder: a.Folder, input: a.Input, units: a.Units = None, workers: a.Workers = None, threads: a.Threads = None,
    memory: a.Memory = None, site: a.Site = None, db: a.Db = None, structures: a.Structures = None,
    charge: a.Charge = None, multiplicity: a.Multiplicity = None, output: a.Output = None, as_json: a.Json = False,
) -> None:
    """Apply a finished campaign's model to new candidates."""
    options = _options(locals(), "folder", "db")
    _check_output(output, input, structures)
    with display.live(_counter, _counter) as progress:
        table = Campaign(folder, db).predict(progress=progress, **options)
    _show(table, as_json, output)


@app.command()
def add(
    folder: a.Folder, input: a.Input, values: a.Values = None, units: a.Units = None, db: a.Db = None,
    structures: a.Structures = None, charge: a.Charge = None, multiplicity: a.Multiplicity = None,
) -> None:
    """Add candidates, or reference values that you already have, to a running or finished campaign."""
    options = _options(locals(), "folder", "db")
    campaign = Campaign(folder, db)
    out.print(f"{campaign.add(**options):,} rows handed over. {_next_step(campaign)}")


@app.command()
def check(
    input: a.Input, structures: a.Structures = None, charge: a.Charge = None,
    multiplicity: a.Multiplicity = None, as_json: a.Json = False,
) -> None:
    """Show how an input is read, and which rows cannot be used."""
    rows = _records(Campaign.check(**_options(locals())))
    usable = [{key: value for key, value in row.items() if key != "reason"} for row in rows if not row["reason"]]
    rejected = [{key: row[key] for key in ("line", "id", "reason")} for row in rows if row["reason"]]
    if as_json:
        return _print_json({"candidates": usable, "rejected": rejected})
    if usable:
        display.table(usable, [name for name in usable[0] if name != "line"], most=20)
    for row in rejected:
        out.print(f"line {row['line']} ({row['id']}): {row['reason']}")
    unknown = sum(row["charge"] is None or not (row["multiplicity"] or row["low_spin"]) for row in usable)
    asking = f" {unknown:,} need a charge or spin: add columns, or use --charge and --multiplicity." * bool(unknown)
    return out.print(f"{len(usable):,} candidates, {len(rejected):,} rejected.{asking}")
# fmt: on


@app.command()
def status(folder: a.Folder, watch: a.Watch = False, as_json: a.Json = False) -> None:
    """Show how far a campaign has come. This works from any host that sees its folder."""
    campaign = Campaign(folder)
    with display.live(display.summary, display.progress_line) as progress:
        while (current := campaign.status())["state"] == "running" and watch:
            progress(current)
            time.sleep(1)
    _print_json(current) if as_json else out.print(display.summary(current))


@app.command()
def export(folder: a.Folder, output: a.Output = ..., units: a.Units = None, db: a.Db = None) -> None:  # type: ignore[assignment]
    """Write a row for every candidate: its value and interval, or the reason why it has none."""
    Campaign(folder, db).export(Path(str(output)), units)


@app.command()
def stop(folder: a.Folder, now: a.Now = False) -> None:
    """Tell a running campaign to stop. `resume` takes it up again."""
    Campaign(folder).stop(now)
    out.print("The campaign is stopping." if now else "The campaign will stop when its running work is done.")


@app.command()
def retry(folder: a.Folder, cause: a.Cause = None, db: a.Db = None) -> None:
    """Request again what has failed."""
    campaign = Campaign(folder, db)
    count = campaign.retry(cause)
    out.print(f"{count:,} to try again. {_next_step(campaign)}" if count else "Nothing has failed that way.")


def _state(campaign: Campaign) -> str | None:
    with suppress(InputError):
        return campaign.status()["state"]
    return None


def _next_step(campaign: Campaign) -> str:
    running = _state(campaign) == "running"
    return "The running campaign takes this up." if running else f"To go on: ccladder resume {_quoted(campaign)}"


def _quoted(campaign: Campaign) -> str:
    return shlex.quote(min(os.path.relpath(campaign.dir), str(campaign.dir), key=len))


def _leave(code: int, message: str) -> NoReturn:
    """Without Python's own clean-up, which a model that is being fitted on another thread would crash."""
    err.print(message)
    sys.stdout.flush()
    os._exit(code)


def _interrupt(*_: object) -> None:
    """Only the first signal interrupts, so that saving is not cut short. All finished work is safe even if it is."""
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)
    deadline = threading.Timer(_LONGEST_STOP, _leave, (1, "Stopped. To go on, repeat the command."))
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt


def main() -> None:
    # The controller's own arithmetic is small, and idle threads that spin would be charged as core time.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    for number in _SIGNALS:
        signal.signal(number, _interrupt)
    try:
        app()
    except SystemExit as end:
        if end.code == 128 + signal.SIGINT:  # Typer's answer to an interrupt
            _leave(1, "Stopped.")
        raise
    except InputError as error:
        _leave(2, f"Error: {error}")
    except (CcladderError, OSError) as error:
        _leave(1, f"Error: {error}")
