"""From the user's table to what the models learn from, saying all that was decided on the way."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ccladder.chem.dative import is_detached
from ccladder.chem.errors import InputError
from ccladder.chem.readers.inputs import Source
from ccladder.chem.roster import Spread
from ccladder.models.records import Floats, Indices
from ccladder.models.tabular.design import Design, unit_columns
from ccladder.models.tabular.study import Rows
from ccladder.models.tabular.validation import FEWEST_GROUPS
from ccladder.orchestrator.tabular import layout as layouts
from ccladder.orchestrator.tabular import spatial
from ccladder.orchestrator.tabular.cells import BLANK, Cells
from ccladder.orchestrator.tabular.layout import STRUCTURE, Catalyst, Content, Layout, codes
from ccladder.orchestrator.tabular.options import ELECTRONIC, SHAPE, Fitting
from ccladder.orchestrator.tabular.roles import Roles, assign, counters, listed

_FEWEST_ROWS, _MOST_ROWS = 8, 10_000
_SUSPECT = 0.98  # a column's correlation with the values


@dataclass(frozen=True)
class Measurements:
    cells: Cells
    layout: Layout
    design: Design
    rows: Rows
    notes: list[str]
    #: The deviation between repeats of one experiment, which no model can beat.
    noise: float | None


def _usable_rows(cells: Cells, options: Fitting) -> tuple[Cells, Roles, list[str]]:
    value = cells.need(options.value)
    reasons = {row: entry.problem for row, entry in enumerate(cells.entries) if entry.problem}
    if reasons:  # its cells may be under the wrong headings, so nothing about it can be trusted
        row = next(iter(reasons))
        raise InputError(f"line {cells.entries[row].line}: {reasons[row]}")
    blank = np.isnan(cells.numbers(value))
    lines = [cells.entries[row].line for row in np.flatnonzero(blank)]
    notes = [f"Left out, as {value} is blank: line{'s' * (len(lines) > 1)} {listed(lines)}."] * bool(lines)
    counting, cells = counters(cells), cells.take(np.flatnonzero(~blank))
    if len(cells) < _FEWEST_ROWS:
        raise InputError(f"{value} has {len(cells)} values, and a model needs {_FEWEST_ROWS} at least")
    if not np.ptp(cells.numbers(value)):
        raise InputError(f"{value} is the same in every row, so there is nothing to learn")
    roles = assign(cells, options, counting | counters(cells))
    for name in (name for name in roles.molecules if name not in map(cells.need, options.ignore)):
        for row, reason in cells.molecules(name)[1].items():
            raise InputError(f"line {cells.entries[row].line}: {reason}")
    return cells, roles, notes + list(roles.notes)


def read(
    source: Source, options: Fitting, folder: Path, spread: Spread, progress: Callable[[str], None]
) -> Measurements:
    cells, roles, notes = _usable_rows(Cells.read(source, [options.value, "smiles"], _MOST_ROWS), options)
    # Selection is for a model that can be read, which one of folded substructure counts cannot.
    sets = options.sets(cells.has_structures, counts=not options.plan().selects)
    progress("Describing the molecules")
    contents = {
        name: layouts.read_content(cells, name, role, layouts.sets_for(name, roles.catalyst, sets), spread)
        for name, role in roles.inputs.items()
    }
    constants = {name: layouts.read_content(cells, name, role, (), spread) for name, role in roles.constants.items()}
    notes += _blanks(contents)
    remembered = {}
    if SHAPE in sets or ELECTRONIC in sets:
        asked = spatial.Request(roles.catalyst, (roles.label, roles.group), sets, options.level, folder, {})
        found = spatial.describe(cells, asked, options, spread, progress)
        if len(found.problems) == len(set(found.content.cells)):
            raise InputError(next(iter(found.problems.values())))
        contents[STRUCTURE], remembered = found.content, found.descriptors
        notes += found.notes + [f"{problem}. The medians stand in." for problem in found.problems.values()]
    if not contents:
        raise InputError(f"no column is left to learn {roles.value} from. {' '.join(roles.notes)}".strip())

    done = layouts.experiments(contents)
    rows = _rows(cells, roles, codes(done))
    first = np.unique(rows.catalysts, return_index=True)[1]
    layout = Layout(
        **{key: getattr(roles, key) for key in ("value", "group", "catalyst", "label")},
        sets=sets,
        level=options.level,
        seed=options.seed,
        columns=layouts.make_columns(contents, rows.catalysts),
        constants=layouts.make_columns(constants, rows.catalysts),
        structures=remembered,
        unlearned={name: list(dict.fromkeys(cells.categories(name))) for name in roles.unlearned},
        catalysts=_catalysts(cells, roles, first),
        measured=list(dict.fromkeys(done)),
    )
    design = layouts.make_design(layout, contents)
    if wide := [column.name for column in layout.columns if column.logarithmic]:
        notes.append(f"Taken as logarithms, since they span decades: {listed(wide)}.")
    if loose := [c.name for c in layout.catalysts if c.smiles and is_detached(c.smiles)]:
        notes.append(f"The metal is not bonded to the ligand, which most descriptors need, in {listed(loose, 3)}.")
    repeats, noise = _repeats(rows)
    return Measurements(cells, layout, design, rows, notes + repeats + _suspects(contents, rows.y), noise)


def _rows(cells: Cells, roles: Roles, experiments: Indices) -> Rows:
    def numbered(name: str | None) -> Indices:
        """A column that is different in every row groups nothing, and must not part an experiment's repeats."""
        if name is None:
            return experiments
        own = codes(cells.molecules(name)[0] if name in roles.molecules else cells.categories(name))
        return experiments if own.max() + 1 == len(own) else own

    groups = numbered(roles.group)
    if groups.max() + 1 < FEWEST_GROUPS:
        raise InputError(f"the table has {groups.max() + 1} distinct experiments; validation needs {FEWEST_GROUPS}")
    catalysts = numbered(roles.identity)
    return Rows(cells.numbers(roles.value), groups, catalysts, experiments)


def _catalysts(cells: Cells, roles: Roles, first: Indices) -> list[Catalyst]:
    smiles = cells.molecules(roles.catalyst)[0] if roles.catalyst else [BLANK] * len(cells)
    names = cells.text[roles.title] if roles.title else [""] * len(cells)
    return [
        Catalyst(name=names[row] or f"line {cells.entries[row].line}", smiles=smiles[row].replace(BLANK, ""))
        for row in first
    ]


def _blanks(contents: dict[str, Content]) -> list[str]:
    numbers, others = list[str](), list[str]()
    for name, content in contents.items():
        cells = content.cells
        if count := cells.count(BLANK) if isinstance(cells, list) else int(np.isnan(cells).sum()):
            (numbers if content.role == "number" else others).append(f"{name} ({count:,})")
    texts = [(numbers, "take the median of the training rows"), (others, 'count as "none", a category of its own')]
    return [f"Blank cells {text}: {listed(columns)}." for columns, text in texts if columns]


def _repeats(rows: Rows) -> tuple[list[str], float | None]:
    counts = np.bincount(rows.experiments)
    if not (extra := len(rows.y) - len(counts)):
        return [], None
    departures = rows.y - (np.bincount(rows.experiments, rows.y) / counts)[rows.experiments]
    noise = float(np.sqrt(departures @ departures / extra))
    note = (
        f"Repeated measurements: {int(counts[counts > 1].sum()):,} rows are {int((counts > 1).sum()):,} experiments. "
        f"All are used, and held out together. They scatter by {noise:.3g}, which no model can beat."
    )
    return [note], noise


def _suspects(contents: dict[str, Content], y: Floats) -> list[str]:
    numbers = pd.DataFrame({name: c.cells for name, c in contents.items() if c.role == "number"}, index=range(len(y)))
    correlations = unit_columns(y[:, None])[:, 0] @ unit_columns(numbers.fillna(numbers.median()).to_numpy(float))
    close = list(numbers.columns[np.abs(correlations) > _SUSPECT])
    return [f"Almost the values themselves: {listed(close)}. If that is an outcome too, --ignore it."] * bool(close)
