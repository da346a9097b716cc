"""What each column of a table is for, and which one names the catalyst."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ccladder.chem.elements import METALS
from ccladder.chem.errors import InputError
from ccladder.chem.readers.entries import known_columns, plain
from ccladder.chem.readers.molecules import is_smiles
from ccladder.chem.readers.numbers import is_blank
from ccladder.models.tabular.validation import FEWEST_GROUPS
from ccladder.orchestrator.tabular.cells import Cells
from ccladder.orchestrator.tabular.options import Fitting

Role = Literal["molecule", "number", "category"]
_CATALYST = re.compile(r"(pre)?(catalyst|cat|complex|ligand)(id|no|number|name|code|smiles)?|smiles")
_SERIAL = re.compile(r"entry|index|row|run|no|experiment|exp|(entry|run|experiment|exp|reaction)(id|no)|unnamed\d+")
_REMARK = re.compile(r"ref|references?|doi|publication|paper|citation|notes?|comments?|remarks?|date")
_NUMBER = re.compile(r"[<>~≈≤≥]?\s*[-+−]?[\d.,]*\d[.,]?([eE][-+]?\d+)?(\s*%)?")
_METAL = re.compile(rf"\[\d*({'|'.join(sorted(METALS))})(?![a-z])")


@dataclass(frozen=True)
class Roles:
    value: str
    #: The columns that the model learns from.
    inputs: dict[str, Role]
    #: The column whose entries are held out whole. None: each experiment is.
    group: str | None
    #: The column of SMILES that is the catalyst, and the column that names the catalyst or else the row.
    catalyst: str | None
    label: str | None
    #: The column that tells catalysts apart, and the one by which they are shown.
    identity: str | None
    title: str | None
    molecules: tuple[str, ...]
    #: Columns that never change, so that the model holds only for their one entry.
    constants: dict[str, Role]
    #: Columns that tell a new catalyst from a known one, though the model does not learn from them.
    unlearned: tuple[str, ...]
    notes: tuple[str, ...]


def _role(name: str, cells: list[str]) -> Role:
    """By what most of its entries are, so that one slip of the pen gets an error and does not change the role."""
    entries = list(dict.fromkeys(cell for cell in cells if not is_blank(cell)))[:200]
    if "smiles" in plain(name) and entries:
        return "molecule"
    if 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in entries) > len(entries):
        labels = _CATALYST.fullmatch(plain(name)) and all(map(str.isalnum, entries))
        # One amount among blanks says where something was added.
        return "category" if labels or (len(entries) == 1 and any(map(is_blank, cells))) else "number"
    # Such labels as B, N, Cl or OCN pass for SMILES too.
    valid = [cell for cell in entries if is_smiles(cell)]
    return "molecule" if len(valid) >= 0.7 * len(entries) and max(map(len, valid), default=0) > 4 else "category"


def _keys(cells: Cells, name: str, role: Role) -> list[str]:
    return cells.molecules(name)[0] if role == "molecule" else cells.categories(name)


def catalyst_names(headings: Iterable[str]) -> str | None:
    """The first that sounds like a column of catalysts' names."""
    return next((name for name in headings if _CATALYST.fullmatch(plain(name)) and "smiles" not in plain(name)), None)


def counters(cells: Cells) -> set[str]:
    """The columns that only number the rows."""
    counts = [[str(n) for n in range(start, start + len(cells))] for start in (0, 1)]
    return {name for name, own in cells.text.items() if own in counts}


def assign(cells: Cells, options: Fitting, counting: set[str]) -> Roles:
    value, notes = cells.need(options.value), []
    ungrouped = (options.group or "").lower() == "none" and not cells.find("none")
    group = None if ungrouped or options.group is None else cells.need(options.group)
    if group == value:
        raise InputError(f"{value} cannot be both the value and the group")
    ignored, forced = ({cells.need(name) for name in names} for names in (options.ignore, options.categories))
    roles: dict[str, Role] = {
        name: "category" if name in forced else _role(name, own) for name, own in cells.text.items() if name != value
    }
    label = known_columns([name for name, role in roles.items() if role != "molecule"]).get("id")
    texts = {
        name: _keys(cells, name, role) for name, role in roles.items() if role != "number" or name in (label, group)
    }
    sizes = {name: len(set(keys)) for name, keys in texts.items()}

    def likeness(name: str) -> tuple[bool, bool, bool, int]:
        molecule = roles[name] == "molecule"
        named = bool(_CATALYST.fullmatch(plain(name)) or (molecule and any(map(_METAL.search, set(texts[name])))))
        return sizes[name] >= FEWEST_GROUPS, named, molecule, sizes[name]

    ranked = sorted((name for name in texts if name not in ignored), key=likeness, reverse=True)
    molecules = [name for name in ranked if roles[name] == "molecule"]
    catalyst = group if group in molecules else next(iter(molecules), None)
    names = [name for name in ranked if roles[name] == "category" and _CATALYST.fullmatch(plain(name))]
    if group is None and not ungrouped:
        possible = (name for name in ranked if name in (*molecules, *names, label) and sizes[name] >= FEWEST_GROUPS)
        if (group := next(possible, None)) is None:
            notes.append("No column tells three catalysts apart, so single experiments are held out; see --group.")
    elif group and sizes[group] < FEWEST_GROUPS:
        raise InputError(f"{group} has {sizes[group]} groups, and validation needs {FEWEST_GROUPS} at least")

    if group and roles[group] == "number":  # the order of labels may well follow the values
        roles[group] = "category"

    def is_alias(name: str) -> bool:
        """It only gives the catalysts another name."""
        pairs = len(set(zip(texts[name], texts[catalyst], strict=True))) if catalyst else 0
        return roles[name] == "category" and pairs == sizes[name] == sizes[str(catalyst)] > 1

    aliases = [name for name in (*names, group, label) if name and is_alias(name)]
    named = group if group and roles[group] == "category" and _CATALYST.fullmatch(plain(group)) else None
    if named and catalyst and named not in aliases and not likeness(catalyst)[1]:  # it is a substrate, or the like
        catalyst, aliases = None, []
    label = next(iter(aliases), None) or label or next(iter(names), None)
    repeated = label if label and (sizes[label] < len(cells) or not group) else None
    identity = catalyst or named or next(iter(names), None) or repeated or group
    inputs: dict[str, Role] = {}
    left_out: dict[str, list[str]] = {}
    for name, role in roles.items():
        if name in ignored:
            continue
        why = _unusable(cells, name, role, sizes.get(name), name in forced or name == group, name in counting)
        if name in aliases or (name == label and name != group and name not in (*names, *forced)):
            why = "a name"
        if why:
            left_out.setdefault(why, []).append(name)
        else:
            inputs[name] = role
    notes += [f"Not used, as {why}: {listed(columns)}." for why, columns in left_out.items()]
    constants = {name: roles[name] for name in left_out.get("constant", ())}
    smiles = tuple(name for name in roles if roles[name] == "molecule")
    unlearned = tuple(name for name in (identity, group) if name and name not in (*inputs, *aliases, *constants))
    title = next(iter(aliases), identity)
    return Roles(value, inputs, group, catalyst, label, identity, title, smiles, constants, unlearned, tuple(notes))


def _unusable(cells: Cells, name: str, role: Role, size: int | None, wanted: bool, counts: bool) -> str | None:
    if all(map(is_blank, cells.text[name])):
        return "blank"
    if role != "molecule" and not wanted:
        if _SERIAL.fullmatch(plain(name)) or not plain(name) or counts:
            return "a count of the rows"
        if _REMARK.fullmatch(plain(name)):
            return "a remark"
    if role == "number":
        try:
            values = cells.numbers(name)
        except InputError as error:
            raise InputError(f"{error}, or name the column under --categories or --ignore") from None
        return "constant" if np.nanmin(values) == np.nanmax(values) else None
    if size == 1:
        return "constant"
    return "different in nearly every row" if role == "category" and size and size > 0.8 * len(cells) else None


def listed(items: list, most: int = 8) -> str:
    return ", ".join(map(str, items[:most])) + (f" and {len(items) - most:,} more" if len(items) > most else "")
