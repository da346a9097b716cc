"""What a campaign is asked to do. The fields are the options of `run` and `replay`, and the keys of campaign.toml."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ccladder.chem.electrodes import electrode
from ccladder.chem.errors import InputError
from ccladder.chem.levels import CBH2, DEFAULT_REFERENCE, EXTERNAL, expand_ladder, parse_level, split_levels
from ccladder.chem.properties import PROPERTIES, find_property
from ccladder.chem.units import unit
from ccladder.models.records import Goal, Strategy
from ccladder.orchestrator.settings.options import (
    checked,
    parse_accuracy,
    parse_budget,
    parse_find,
    parse_memory,
    validated,
)

#: 2 gave a metal's rungs the reference's geometries, and 3 the search of its d shell.
REVISION = 3
DEFAULT_TARGET = "1 kcal/mol"
#: What a resume may change. The rest gives the stored results their meaning.
ADJUSTABLE = {
    "target",
    "tolerance",
    "find",
    "budget",
    "workers",
    "threads",
    "memory",
    "site",
    "dask",
    "max_heavy_atoms",
}


def _names(value: Any) -> Any:
    if isinstance(value, dict):
        return [f"{name}={cost}" for name, cost in value.items()]
    names = split_levels(value) if isinstance(value, str) else value
    return [] if names == ["none"] else names


Names = Annotated[tuple[str, ...], BeforeValidator(_names), AfterValidator(lambda names: tuple(dict.fromkeys(names)))]
Location = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]


class Resources(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    workers: Annotated[int, Field(ge=1, le=4096)] | None = None
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    memory: Annotated[str, checked(parse_memory)] | None = None
    site: Location | None = None
    dask: str | None = None


class Spec(Resources):
    #: Of the recipes that it began with. It is no option, and a stored spec that lacks it is of the first.
    revision: int = 1
    replay: bool = False
    property: Annotated[str, AfterValidator(lambda name: find_property(name).name)] | None = None
    solvent: str | None = None
    electrode: str | None = None
    zpe: bool = False
    #: Levels, or in a replay, columns.
    reference: str = str(DEFAULT_REFERENCE)
    #: Larger candidates are predicted, and never sent to the reference.
    max_heavy_atoms: Annotated[int, Field(ge=1)] | None = None
    ladder: Names | None = None
    cheap: Names = ()
    #: In a replay, `column=cost`, where the cost is a number of core-seconds or a column of them.
    costs: Names = ()
    units: Annotated[str, AfterValidator(unit)] | None = None
    target: Annotated[str, checked(parse_accuracy)] | None = None
    tolerance: Annotated[str, checked(parse_accuracy)] | None = None
    find: Annotated[str, checked(parse_find)] | None = None
    budget: Annotated[str, checked(parse_budget)] | None = None
    strategy: Strategy = "default"
    tune: bool = False
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    start_from: Location | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.replay and not self.units:
            raise InputError("units: say in which units the table's values are, as in --units eV")
        if not self.replay and not self.property:
            raise InputError(f"property: choose one of {', '.join(PROPERTIES)}")
        if self.costs and not self.replay:
            raise InputError("costs: only a replay is told its costs")
        if self.tune and self.strategy != "paper":
            raise InputError("tune: only --strategy paper has a network to tune")
        if parse_budget(self.budget).references == 0 and "cbh" not in str(self.ladder).lower():
            raise InputError("budget: with no reference values, only a cbh2 rung can give results")
        rungs = [*self.cheap, *(self.ladder or ()), self.reference]
        if len(set(rungs)) < len(rungs):
            raise InputError(f"{max(rungs, key=rungs.count)} is named twice among cheap, ladder and reference")
        return self

    def goal(self) -> Goal:
        find, tolerance = parse_find(self.find), parse_accuracy(self.tolerance)
        other = find or tolerance or parse_budget(self.budget).references == 0
        return Goal(parse_accuracy(self.target or (None if other else DEFAULT_TARGET)), tolerance, find)

    def shown_units(self) -> str:
        return self.units or PROPERTIES[str(self.property)].units

    def check_current(self) -> None:
        """Before more is computed for a campaign, or its model is used."""
        levels = () if self.replay or self.revision > 1 else (*(self.ladder or ()), self.reference)
        if stale := [name for name in levels if "-dk" in name]:
            raise InputError(
                f"the campaign's values at {stale[0]} were computed without the relativistic Hamiltonian (X2C) that "
                "this basis needs and now gets. They can still be shown and exported; to go on, start a new campaign"
            )

    def is_external(self) -> bool:
        """Whether the reference is the user's own program."""
        return not self.replay and self.reference.startswith(EXTERNAL)

    def first_rungs(self) -> tuple[str, ...]:
        """The rungs that every candidate climbs. The user's own cheap values take their place."""
        ladder = self.ladder or ()
        if self.strategy != "default" or self.is_external():  # whose price is unknown, so no rung can be weighed
            return ladder
        # One calculation gives both HF and MP2, and their difference tells the model how far to trust either.
        paired = len(ladder) > 1 and ladder[0].startswith("hf/") and ladder[1] == ladder[0].replace("hf", "mp2", 1)
        # Diagnostics are features, and a fragment correction is for those that cannot have the reference.
        needed = [place for place, name in enumerate(ladder, 1) if "+diagnostics" in name or name.startswith(CBH2)]
        return ladder[: max([0 if self.cheap else 1 + paired, *needed])]

    def estimating_rung(self) -> str | None:
        """A fragment correction to the reference, which gives a value where the model cannot."""
        corrections = [] if self.replay else [name for name in self.ladder or () if name.startswith(CBH2)]
        reference = corrections and parse_level(self.reference).at(None)
        return next((name for name in corrections[::-1] if parse_level(name).parts[0].at(None) == reference), None)

    def middle_rungs(self) -> tuple[str, ...]:
        return (self.ladder or ())[len(self.first_rungs()) :]

    def changed(self, options: dict[str, Any]) -> "Spec":
        """This spec with the options of a resume."""
        options = {k: None if k in ("site", "dask") and str(v) == "none" else v for k, v in options.items()}
        refuse_revision(options)
        if not options:
            return self
        # Checking a level imports PySCF, and those that are stored have been checked.
        make = (
            make_spec if options.keys() & {"reference", "ladder", "solvent", "electrode"} else partial(validated, Spec)
        )
        new = make(self.model_dump() | options)
        if new.site != self.site:  # the sizes that suited the old site would override the new one's
            new = new.model_copy(update=dict.fromkeys({"workers", "threads", "memory"} - options.keys()))
        for name in options.keys() - ADJUSTABLE:
            if getattr(new, name) != (old := getattr(self, name)):
                old = ",".join(old) if isinstance(old, tuple) else old
                raise InputError(
                    f"{name} cannot change in a campaign that has begun (it is {old or 'none'}); use another --dir"
                )
        return new


def refuse_revision(options: dict[str, Any]) -> None:
    if "revision" in options:
        raise InputError("revision: there is no such setting")


def likely_labels(size: int, goal: Goal) -> int:
    """A rule of thumb for the references that a pool needs, from replays of ionisation energies."""
    accuracy = min(goal.target or 1.0, (goal.tolerance or 2.0) / 2)
    return min(size, round(15 + 3.5 * size**0.5 / accuracy))


def make_spec(options: dict[str, Any]) -> Spec:
    spec = validated(Spec, options)
    if spec.replay:
        return spec
    reference = checked_level(spec.reference, "reference")
    names = spec.ladder and expand_ladder(spec.ladder, parse_level(reference))
    spelled: dict[str, Any] = {"ladder": names and [checked_level(text, "ladder") for text in names]}
    spelled |= {"reference": reference} if "reference" in options else {}
    if spec.solvent or spec.electrode or spec.zpe or PROPERTIES[str(spec.property)].is_potential:
        from ccladder.orchestrator.recipes.ladder import configured

        prop = configured(str(spec.property), spec.solvent, spec.electrode, spec.zpe)
        if prop.is_potential:
            spelled |= {"solvent": prop.solvent, "electrode": electrode(spec.electrode or "SHE")[0]}
    return validated(Spec, options | spelled)


def checked_level(text: str, option: str) -> str:
    """The standard spelling of a level that the workers can compute."""
    try:
        level = parse_level(text)
        if level.geometry or not level.is_external:  # this takes a second to import
            from ccladder.workers.names import check_level

            check_level(level)
    except InputError as error:
        raise InputError(f"{option}: {error}") from None
    return str(level)
