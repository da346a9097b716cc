"""The `ccladder` command."""

import gc
import os
import re
import signal
import sys
import threading
from typing import Annotated

import typer

from ccladder.chem.errors import CcladderError, InputError
from ccladder.orchestrator.commands import campaigns, computing, inputs, predicting, watching
from ccladder.orchestrator.commands.common import leave

app = typer.Typer(
    help="Coupled-cluster accuracy for a whole pool of molecules, by active learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
_GROUPS = {
    "Campaigns": campaigns,
    "Watching and results": watching,
    "Inputs": inputs,
    "Single calculations": computing,
    "Models and measured data": predicting,
}
for title, group in _GROUPS.items():
    for command in group.app.registered_commands:
        command.rich_help_panel = title
    app.add_typer(group.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("ccladder", version("ccladder"))
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", help="Show the version.", metavar="", callback=_print_version)]


@app.callback()
def _options(version: Version = False) -> None:
    pass


_SIGNALS, _LONGEST_STOP = (signal.SIGINT, signal.SIGTERM), 9.0
_STOPPED = "Stopped. To go on, repeat the command."


def _interrupt(*_: object) -> None:
    """Only the first signal interrupts, so that saving is not cut short. All finished work is safe even if it is."""
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)
    deadline = threading.Timer(_LONGEST_STOP, leave, (1, _STOPPED))
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt


def _hide_password() -> None:
    """Any user of the machine may read a process's arguments, for all the days that it runs."""
    if any(re.search(r"://[^/]*:[^/]*@|password=", word) for word in sys.argv):
        os.environ.setdefault("SPT_NOENV", "1")
        from setproctitle import setproctitle

        setproctitle("ccladder")


def main() -> None:
    _hide_password()
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    # The controller's own arithmetic is small, and idle threads that spin would be charged as core time.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    for number in _SIGNALS:
        signal.signal(number, _interrupt)
    try:
        app()
    except SystemExit as end:
        if end.code == 128 + signal.SIGINT:  # Typer's answer to an interrupt
            leave(1, _STOPPED)
        raise
    except InputError as error:
        leave(2, f"Error: {error}")
    except (CcladderError, OSError) as error:
        leave(1, f"Error: {error}")
    finally:
        gc.freeze()  # or the interpreter would search them all again as it ends
