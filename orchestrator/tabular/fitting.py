"""`fit`: from a table to a folder with a model, its held-out predictions and a report."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ccladder.chem.errors import InputError
from ccladder.chem.readers.inputs import Source
from ccladder.chem.roster import in_turn
from ccladder.models.tabular import protocols, storage
from ccladder.models.tabular.molecular import FRAGMENT
from ccladder.models.tabular.pipeline import GRAPH
from ccladder.models.tabular.study import study
from ccladder.models.tabular.validation import Validation
from ccladder.orchestrator.tabular import measurements, report
from ccladder.orchestrator.tabular.folder import FitFolder
from ccladder.orchestrator.tabular.layout import STRUCTURE
from ccladder.orchestrator.tabular.measurements import Measurements
from ccladder.orchestrator.tabular.options import Fitting, spread_of
from ccladder.orchestrator.tabular.summary import summarise
from ccladder.orchestrator.watching.export import write_table

_BRIEF = 1500  # rows times learners; less work is over before more processes have started


def fit(source: Source, folder: FitFolder, options: Fitting, progress: Callable[[str], None]) -> dict[str, Any]:
    """Nothing of an earlier fit in the folder is touched until this one has succeeded."""
    folder.check_free(source if isinstance(source, str | Path) else None)
    spread, plan = spread_of(options), options.plan()
    table = measurements.read(source, options, folder.path, spread, progress)
    if GRAPH in plan.learners and not table.design.graphs:
        if "all" not in (options.learners or ()):
            raise InputError(f"learners: {GRAPH} needs a column of SMILES that differ")
        plan = options.model_copy(update={"learners": plan.learners[:-1]}).plan()
    costly = GRAPH in plan.learners or options.shuffles or options.protocol == "yang2024"
    spread = spread if costly or len(table.design) * len(plan.learners) > _BRIEF else in_turn
    found = study(table.design, table.rows, plan, options.shuffles, spread, progress)
    progress("Explaining the model")
    summary = summarise(table, found, plan)
    if options.protocol:
        progress(f"Following {options.protocol}")
        figures, kept = protocols.run(options.protocol, table.design, table.rows.y, plan, spread)
        summary["protocol"] = figures | {"descriptors": [table.layout.features[n] for n in kept]}
    summary |= {"dir": str(folder.path), "report": str(folder.report)}
    held_out = _held_out(table, found.new)
    page = report.fit_page(summary, held_out)
    folder.path.mkdir(parents=True, exist_ok=True)
    storage.save(folder.model, found.model, table.layout.model_dump_json())
    write_table(held_out, folder.validation)
    write_table(_descriptors(table), folder.descriptors)
    folder.finish(summary, page)
    return summary


def _held_out(table: Measurements, found: Validation) -> pd.DataFrame:
    names = np.array([catalyst.name for catalyst in table.layout.catalysts])
    return pd.DataFrame(
        {"line": [entry.line for entry in table.cells.entries], "catalyst": names[table.rows.catalysts]}
        | {"fold": found.fold + 1, "measured": found.y}
        | {name: getattr(found, name) for name in ("predicted", "lower", "upper", "baseline")}
    )


def _descriptors(table: Measurements) -> pd.DataFrame:
    """A row for each catalyst."""
    first, places = np.unique(table.rows.catalysts, return_index=True)[1], table.layout.places()
    parts = [pd.DataFrame([catalyst.model_dump() for catalyst in table.layout.catalysts])]
    for column in table.layout.columns:
        if column.name in (table.layout.catalyst, STRUCTURE):
            parts.append(pd.DataFrame(table.design.values[first][:, places[column.name]], columns=column.descriptors))
    found = pd.concat(parts, axis=1)
    return found.loc[:, ~found.columns.duplicated() & ~found.columns.str.startswith(FRAGMENT)]
