"""What the commands share."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from ccladder.chem.errors import CcladderError, InputError
from ccladder.orchestrator.commands import display
from ccladder.orchestrator.commands.display import err, out

if TYPE_CHECKING:
    import pandas as pd


def options_of(parameters: dict[str, Any], *others: str) -> dict[str, Any]:
    return {key: value for key, value in parameters.items() if key not in ("as_json", "output", *others)}


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=1, allow_nan=False))


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def check_output(output: Path | None, *inputs: str | Path | None) -> None:
    if output:
        from ccladder.orchestrator.watching.export import check_destination

        check_destination(output, *inputs)


def save(table: "pd.DataFrame", output: Path | None, as_json: bool) -> None:
    if output:
        from ccladder.orchestrator.watching.export import write_table

        write_table(table, output)
        (err if as_json else out).print(f"Results are in {output}")


def show_values(table: "pd.DataFrame", as_json: bool, output: Path | None) -> None:
    from ccladder.orchestrator.folder import PARTS

    save(table.drop(columns="states", errors="ignore"), output, as_json)
    if as_json:
        print_json(records(table))
    elif not output:
        columns = ["id", "value", "lower", "upper", *PARTS, "units", "source", "level", "geometry", "note"]
        display.table(records(table), [name for name in columns if name in table])
    require_any(table, table["value"].notna())


def require_any(table: "pd.DataFrame", answered: "pd.Series") -> None:
    if not answered.any():
        started = "core_seconds" in table and table["core_seconds"].any()
        raise (CcladderError if started else InputError)(f"{table['id'].iat[0]}: {table['note'].iat[0]}")


def counter(done: int, total: int) -> str:
    return f"{done:,} of {total:,} done"


def leave(code: int, message: str) -> NoReturn:
    """Without Python's own clean-up, which a model that is being fitted on another thread would crash."""
    err.print(message)
    sys.stdout.flush()
    os._exit(code)
