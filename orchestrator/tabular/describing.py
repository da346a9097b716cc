"""`describe`: the descriptors that `fit` would use, for catalysts with no measurements."""

from collections.abc import Callable

import pandas as pd

from ccladder.chem.readers.inputs import Source, read_entries
from ccladder.models.tabular import molecular
from ccladder.orchestrator.tabular import spatial
from ccladder.orchestrator.tabular.cells import BLANK, Cells
from ccladder.orchestrator.tabular.layout import read_content
from ccladder.orchestrator.tabular.options import ELECTRONIC, SHAPE, Listing, spread_of
from ccladder.orchestrator.tabular.roles import catalyst_names


def describe(source: Source, options: Listing, progress: Callable[[str], None]) -> pd.DataFrame:
    entries = read_entries(source, id_column=options.id_column, smiles_column=options.smiles_column)
    text = {key: [entry.known.get(key, "") for entry in entries] for key in ("id", "smiles")}
    if not any(text["id"]) and (heading := catalyst_names(entries[0].columns)):
        text["id"] = [entry.columns.get(heading, "") for entry in entries]
    cells, spread = Cells(entries, text), spread_of(options)
    sets, (keys, problems) = options.sets(cells.has_structures, counts=False), cells.molecules("smiles")
    contents = []
    if set(sets) & molecular.SETS.keys():
        contents.append(read_content(cells, "smiles", "molecule", sets, spread))
        problems = {row: "it has no SMILES" for row, key in enumerate(keys) if key == BLANK} | problems
    if SHAPE in sets or ELECTRONIC in sets:
        asked = spatial.Request("smiles", ("id",), sets, options.level, None, {})
        found = spatial.describe(cells, asked, options, spread, progress)
        contents.append(found.content)
        problems = found.by_row() | problems
    problems |= {row: entry.problem for row, entry in enumerate(entries) if entry.problem}
    parts = [c.described.drop(BLANK, errors="ignore").reindex(c.cells) for c in contents if c.described is not None]
    notes = pd.DataFrame({"note": [problems.get(row, "") for row in range(len(cells))]})
    table = pd.concat([pd.DataFrame(cells.text), *(part.reset_index(drop=True) for part in parts), notes], axis=1)
    table = table.loc[:, ~table.columns.duplicated()].dropna(axis=1, how="all")
    return table.fillna({name: 0.0 for name in table if name.startswith(molecular.FRAGMENT)})
