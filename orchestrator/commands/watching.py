"""Commands that look at a campaign."""

import socket
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from ccladder.orchestrator.campaign import Campaign
from ccladder.orchestrator.commands import arguments as a
from ccladder.orchestrator.commands import display
from ccladder.orchestrator.commands.account import account
from ccladder.orchestrator.commands.common import print_json
from ccladder.orchestrator.commands.display import err, out

app = typer.Typer()

Watch = Annotated[bool, a.flag("--watch", "Keep showing it while it runs.")]
Id = Annotated[str | None, a.argument("The candidate's id, or its SMILES.", "ID")]
Row = Annotated[int | None, a.option("Its row instead, from 0: for ids that are repeated.", "N")]
Page = Annotated[Path | None, a.output("An .html file.")]
Port = Annotated[int | None, a.option("Default: 8765, or any that is free.", "N")]
Host = Annotated[str, a.option("Default: 127.0.0.1. Beyond loopback, the pages travel unencrypted.", "ADDRESS")]


# fmt: off
@app.command(epilog="Example: ccladder status screen --watch")
def status(folder: a.Folder, watch: Watch = False, as_json: a.Json = False) -> None:
    """Show how far a campaign has come. This works from any host that sees its folder."""
    campaign = Campaign(folder)
    summary = partial(display.summary, folder=campaign.dir)
    with display.live(summary, display.progress_line, at_once=True) as progress:
        while (current := campaign.status())["state"] == "running" and watch:
            progress(current)
            time.sleep(1)
    print_json(current) if as_json else out.print(summary(current))


@app.command(epilog="Example: ccladder dashboard screen --port 8765")
def dashboard(folder: a.Folder, port: Port = None, host: Host = "127.0.0.1", db: a.OwnDb = None) -> None:
    """Serve a live, read-only page about a campaign, until Ctrl-C."""
    with suppress(KeyboardInterrupt), Campaign(folder, db).dashboard(port, host) as url:
        out.print(url)
        where = urlsplit(url)
        err.print(f"From another machine, first: ssh -N -L {where.port}:{where.netloc} {socket.gethostname()}")
        while True:
            time.sleep(3600)


@app.command(epilog="Example: ccladder show screen caffeine -o caffeine.html")
def show(
    folder: a.Folder, id: Id = None, row: Row = None, output: Page = None, db: a.OwnDb = None, as_json: a.Json = False,
) -> None:
    """Show where a value came from: its calculations, or the model and its neighbours, and why."""
    document = Campaign(folder, db).show(id, row, output)
    print_json(document) if as_json else out.print(account(document))


@app.command(epilog="Example: ccladder report screen -o report.html")
def report(folder: a.Folder, output: Page = ..., db: a.OwnDb = None) -> None:  # type: ignore[assignment]
    """Write the dashboard's views and a methods paragraph as one self-contained file."""
    Campaign(folder, db).report(Path(str(output)))
    out.print(f"The report is in {output}")


@app.command(epilog="Example: ccladder export screen -o results.xlsx --units kJ/mol")
def export(folder: a.Folder, output: a.Output = ..., units: a.Units = None, db: a.OwnDb = None) -> None:  # type: ignore[assignment]
    """Write a row for every candidate: its value and interval, or the reason why it has none."""
    Campaign(folder, db).export(Path(str(output)), units)
    out.print(f"Results are in {output}")
# fmt: on
