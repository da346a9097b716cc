"""`predict` for a fitted table: values, intervals, domain warnings, and the experiments to do next."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from rdkit import Chem

from ccladder.chem.errors import InputError
from ccladder.chem.readers.inputs import Source
from ccladder.chem.roster import in_turn
from ccladder.models.records import Mask
from ccladder.models.tabular import storage
from ccladder.models.tabular.design import Design
from ccladder.models.tabular.model import Model
from ccladder.orchestrator.pages.render import check_page_path, write_page
from ccladder.orchestrator.tabular import layout as layouts
from ccladder.orchestrator.tabular import report, spatial
from ccladder.orchestrator.tabular.cells import BLANK, Cells
from ccladder.orchestrator.tabular.folder import FitFolder
from ccladder.orchestrator.tabular.layout import STRUCTURE, Column, Content, Layout
from ccladder.orchestrator.tabular.options import Predicting, spread_of
from ccladder.orchestrator.tabular.summary import nearest

_MOST_ROWS, _CHUNK = 200_000, 2000
Warnings = list[list[str]]


def _cells(source: Source, layout: Layout) -> Cells:
    """With the columns spelled as they were in training. A group's name may be missing, and is then a new one."""
    wanted = [column.name for column in layout.columns if column.name != STRUCTURE]
    cells = Cells.read(source, [*wanted, "smiles", *filter(None, [layout.label, layout.catalyst])], _MOST_ROWS)
    text = dict(cells.text)
    for name in dict.fromkeys(filter(None, [layout.catalyst, layout.label, layout.group, *wanted])):
        if found := cells.find(name) or (name == layout.catalyst and cells.find("smiles")):
            text[name] = text.pop(found, cells.text[found])
        elif name in wanted and (name != layout.group or name == layout.catalyst):
            raise cells.lack(name)
    return replace(cells, text=text)


def _elements(molecules: list[str]) -> set[str]:
    return {
        atom.GetSymbol() for smiles in molecules if smiles != BLANK for atom in Chem.MolFromSmiles(smiles).GetAtoms()
    }


def _noun(column: Column, layout: Layout) -> str:
    return "catalyst" if column.name == layout.catalyst else column.name if column.block else "set of descriptors"


def _strangeness(column: Column, content: Content, layout: Layout) -> list[str]:
    """For each row, what is outside the domain in one column, or nothing."""
    if not isinstance(content.cells, list):
        beyond = (content.cells < column.low) | (content.cells > column.high)
        words = f"{column.name} is outside the range that was measured, {column.low:g} to {column.high:g}"
        blank = f"{column.name} is blank, and was taken as the median"
        return np.where(np.isnan(content.cells), blank, np.where(beyond & bool(column.block), words, "")).tolist()
    found, known = {}, None
    for key in set(content.cells) - set(column.seen):
        if column.name == STRUCTURE or (column.role == "category" and column.name == layout.group):
            continue
        if column.role == "category" or key == BLANK:
            found[key] = f"{column.name} was never {key!r}" if key != BLANK else f"{column.name} is blank"
        elif new := _elements([key]) - (known := known or _elements(column.seen)):
            found[key] = f"no {_noun(column, layout)} with {', '.join(sorted(new))} was measured"
    return [found.get(key, "") for key in content.cells]


def _far(model: Model, layout: Layout, design: Design) -> Warnings:
    names = {column.block: _noun(column, layout) for column in layout.columns}
    far = {names[territory.block]: territory.distance(design) > 1 for territory in model.territories}
    return [[f"its {n} is unlike any that was measured" for n in far if far[n][row]] for row in range(len(design))]


def _contents(
    cells: Cells, layout: Layout, folder: FitFolder, options: Predicting, progress: Callable[[str], None]
) -> tuple[dict[str, Content], dict[int, str]]:
    """By column; and by row, why it cannot be predicted."""
    spread, contents = spread_of(options), {}
    problems = {row: entry.problem for row, entry in enumerate(cells.entries) if entry.problem}
    cleared = {
        name: ["" if row in problems else cell for row, cell in enumerate(own)] for name, own in cells.text.items()
    }
    cells = replace(cells, text=cleared) if problems else cells
    for column in layout.columns:
        name = column.name
        if name == STRUCTURE:
            naming = (layout.label, layout.group)
            asked = spatial.Request(layout.catalyst, naming, layout.sets, layout.level, folder.path, layout.structures)
            found = spatial.describe(cells, asked, options, spread, progress)
            contents[name], problems = found.content, found.by_row() | problems
        elif name not in cells.text:
            contents[name] = Content(column.role, [""] * len(cells))
        else:
            sets = layouts.sets_for(name, layout.catalyst, layout.sets)
            contents[name] = layouts.read_content(cells, name, column.role, sets, spread)
            problems = (cells.molecules(name)[1] if column.role == "molecule" else {}) | problems
    return contents, problems


def _part(layout: Layout, contents: dict[str, Content], rows: np.ndarray) -> Design:
    def taken(content: Content) -> Content:
        cells = content.cells
        return replace(content, cells=[cells[row] for row in rows] if isinstance(cells, list) else cells[rows])

    return layouts.make_design(layout, {name: taken(content) for name, content in contents.items()})


def predict(source: Source, folder: FitFolder, options: Predicting, progress: Callable[[str], None]) -> pd.DataFrame:
    if options.report:
        check_page_path(options.report)
    model, stored = storage.load(folder.model)
    layout, summary = Layout.model_validate_json(stored), folder.summary()
    cells = _cells(source, layout)
    contents, problems = _contents(cells, layout, folder, options, progress)
    usable, familiar = np.ones((2, len(cells)), dtype=bool)
    usable[list(problems)] = False
    for column in layout.columns:
        if column.role != "number":
            familiar &= pd.Index(contents[column.name].cells).isin(column.seen)
    for unlearned, seen in layout.unlearned.items():
        familiar &= np.isin(cells.categories(name), seen) if (name := cells.find(unlearned)) else False
    own = [_strangeness(column, contents[column.name], layout) for column in layout.columns]
    for column in layout.constants:
        if name := cells.find(column.name):
            content = layouts.read_content(cells, name, column.role, (), in_turn)
            changed = content.cells != np.array(column.seen or column.low)
            stated = np.array(cells.text[name]) != ""
            own.append(
                np.where(changed & stated, f"only one {column.name} was measured, and this is another", "").tolist()
            )
    warnings = [list(filter(None, row)) for row in zip(*own, strict=True)]
    forecast, near = np.full((3, len(cells)), np.nan), [list[tuple[int, float]]() for _ in range(len(cells))]
    for start in range(0, int(usable.sum()), _CHUNK):
        design = _part(layout, contents, rows := np.flatnonzero(usable)[start : start + _CHUNK])
        forecast[:, rows] = model.forecast(design, familiar[rows])
        for row, far, proximities in zip(rows, _far(model, layout, design), model.proximity(design), strict=True):
            warnings[row] += far
            near[row] = nearest(proximities) if len(layout.catalysts) > 1 else []

    doubt = ["in validation the model did not clearly beat the mean"]
    trusted = np.where(familiar, (summary["random_splits"] or summary)["skill"], summary["skill"])
    blank = [""] * len(cells)
    names = cells.text.get(str(layout.label)) or cells.text.get("id", blank)
    table = pd.DataFrame(
        {
            "id": [name or f"row-{row + 1}" for row, name in enumerate(names)],
            "smiles": cells.text.get(str(layout.catalyst), blank),
            **dict(zip(("value", "lower", "upper"), forecast, strict=True)),
            "property": layout.value,
            "source": np.where(usable, np.where(list(map(bool, warnings)), "extrapolated", "predicted"), "failed"),
            "nearest": [layout.catalysts[own[0][0]].name if own else "" for own in near],
            "proximity": [own[0][1] if own else np.nan for own in near],
            "note": [problems.get(n) or "; ".join(own + doubt * (not trusted[n])) for n, own in enumerate(warnings)],
        }
    )
    rest = {n: own for n, own in cells.text.items() if n != layout.catalyst and own != table["id"].tolist()}
    table = pd.concat([table, pd.DataFrame(rest).rename(columns=lambda n: f"input_{n}" if n in table else n)], axis=1)
    if options.suggest:
        table = _ranked(table, model, layout, contents, usable, options)
    if options.report:
        write_page(options.report, report.prediction_page(table, near, layout, summary))
    return table.reset_index(drop=True)


def _ranked(
    table: pd.DataFrame, model: Model, layout: Layout, contents: dict[str, Content], usable: Mask, options: Predicting
) -> pd.DataFrame:
    """The suggested rows, best first. None is an experiment that was in the training table, or another's twin."""
    done = pd.Index(layouts.experiments(contents))
    rows = np.flatnonzero(usable & ~done.duplicated() & ~done.isin(layout.measured))
    if not len(rows):
        raise InputError("there is nothing to suggest: every row has been measured, or cannot be predicted")
    forecast = table[["value", "lower", "upper"]].to_numpy()[rows].T
    highest = None if options.find is None else options.find == "highest"

    def design(places: np.ndarray) -> Design:
        return _part(layout, contents, rows[places])

    chosen = table.iloc[rows[model.suggest(design, forecast, int(options.suggest or 1), highest, layout.seed)]]
    chosen = chosen.rename(columns={"rank": "input_rank"})
    chosen.insert(0, "rank", np.arange(1, len(chosen) + 1))
    return chosen
