"""What `fit` is asked to do. The fields are its options."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ccladder.chem.errors import InputError
from ccladder.chem.roster import Spread
from ccladder.models.tabular import molecular
from ccladder.models.tabular.learners import LEARNERS
from ccladder.models.tabular.pipeline import GRAPH, Plan
from ccladder.models.tabular.pruning import SELECTORS
from ccladder.orchestrator.execution.parallel import Parallel
from ccladder.orchestrator.settings.spec import Location, Names, Resources

SHAPE, ELECTRONIC = "3d", "electronic"
#: What each paper selects descriptors with, and the learners that it compares.
_PROTOCOLS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "yang2024": (("importance",), tuple(LEARNERS)),
    "sadiq2024": (("sadiq2024",), ("linear", "lasso", "elastic-net", "ridge")),
}


def _among(known: Collection[str]) -> Any:
    def check(names: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(dict.fromkeys(name.lower().replace("_", "-").replace(" ", "-") for name in names))
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return names

    return AfterValidator(check)


class Describing(Resources):
    """What `fit` and `predict` both need, to describe a catalyst in 3D."""

    structures: Location | None = None
    charge: Annotated[int, Field(ge=-99, le=99)] | None = None
    multiplicity: Annotated[int, Field(ge=1, le=99)] | None = None
    db: str | None = None


def spread_of(options: Describing) -> Spread:
    return Parallel.of(options).processes


class Predicting(Describing):
    suggest: Annotated[int, Field(ge=1, le=1000)] | None = None
    find: Literal["highest", "lowest"] | None = None
    report: Location | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.find and not self.suggest:
            raise InputError("find: it steers the suggestions, so give --suggest N too")
        return self


class Choosing(Describing):
    descriptors: Annotated[Names, _among([*molecular.SETS, SHAPE, ELECTRONIC])] | None = None
    level: str | None = None

    @model_validator(mode="after")
    def _needed(self) -> Self:
        for name in ("level", "structures"):
            if getattr(self, name) and not {SHAPE, ELECTRONIC} & set(self.sets(False, False)):
                raise InputError(f"{name}: it is for --descriptors {SHAPE} or {ELECTRONIC}")
        return self

    def sets(self, structures: bool, counts: bool) -> tuple[str, ...]:
        """The default depends on whether the input has `structures`, and on whether substructure `counts` will do."""
        usual = ("metal", "steric", "rdkit") + ("morgan",) * counts + (SHAPE,) * bool(structures or self.structures)
        return usual if self.descriptors is None else self.descriptors


class Listing(Choosing):
    id_column: str | None = None
    smiles_column: str | None = None


class Fitting(Choosing):
    value: str
    group: str | None = None
    ignore: Names = ()
    categories: Names = ()
    learners: Annotated[Names, _among([*LEARNERS, GRAPH, "all"])] | None = None
    select: Annotated[Names, _among(["correlation", *SELECTORS])] | None = None
    keep: Annotated[int, Field(ge=1)] | None = None
    protocol: Literal["yang2024", "sadiq2024"] | None = None
    shuffles: Annotated[int, Field(ge=0, le=999)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.keep and not self.plan().selects:
            raise InputError(f"keep: say how with --select, one of {', '.join(SELECTORS)}")
        if self.learners is not None and not set(self.learners) - {"mean"}:
            raise InputError("learners: name one at least, besides the mean")
        return self

    def plan(self) -> Plan:
        """The mean is always a contender, so that a table with no signal gets no model."""
        selection, learners = _PROTOCOLS.get(str(self.protocol), (("correlation",), tuple(LEARNERS)))
        learners = (*LEARNERS, GRAPH) if "all" in (self.learners or ()) else self.learners or learners
        selection = selection if self.select is None else self.select
        return Plan(("mean",), selection, self.keep, self.seed).adding(*learners)
