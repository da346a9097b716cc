"""The rungs of a live campaign."""

from dataclasses import replace

from ccladder.chem import electrodes
from ccladder.chem.errors import InputError
from ccladder.chem.levels import CBS, CBS_DK, DEFAULT_REFERENCE, DZ, METAL_REFERENCE, XTB, Level, parse_level
from ccladder.chem.properties import PROPERTIES, Property, find_property
from ccladder.chem.roster import Roster
from ccladder.orchestrator.recipes import Recipe, search_basis
from ccladder.orchestrator.settings.spec import Spec


def default_reference(candidates: Roster) -> str:
    return str(METAL_REFERENCE if candidates.table["metal"].any() else DEFAULT_REFERENCE)


def default_ladder(spec: Spec, candidates: Roster) -> tuple[str, ...]:
    """For small molecules MP2 costs a tenth of a DFT energy and is as good a guide. For metals it is no guide."""
    reference = parse_level(spec.reference)
    if spec.cheap or reference.method == XTB:
        return ()
    if not reference.is_coupled_cluster and not reference.is_external:
        return (XTB,)
    named = reference.basis not in (None, CBS, CBS_DK, DZ)
    basis = reference.basis if named and search_basis(str(reference.basis), ("C", "H")) == reference.basis else DZ
    metals = candidates.table["metal"].any()
    rungs = [Level("b3lyp", "def2-svp")] if metals else [Level("hf", basis), Level("mp2", basis)]
    dearer = reference.method in ("ccsd(t)", "uccsd(t)") or basis != reference.basis
    if spec.strategy == "default" and dearer and not reference.is_external:
        rungs.append(Level("fno-ccsd(t)", basis))
    return tuple(map(str, rungs))


def configured(
    name: str, solvent: str | None = None, electrode: str | None = None, zpe: bool | None = None
) -> Property:
    """A property with the user's settings."""
    prop = replace(find_property(name), zpe=bool(zpe))
    if zpe and not prop.adiabatic and prop.name != "energy":
        raise InputError(f"zpe: the states of {prop.name} share a geometry, so there is no zero-point energy to add")
    if not prop.is_potential:
        if solvent or electrode:
            raise InputError(f"{'solvent' if solvent else 'electrode'}: it is for potentials, not for {prop.name}")
        return prop
    if not solvent:
        raise InputError(f"solvent: {prop.name} needs one, as in --solvent acetonitrile")
    from ccladder.workers.names import solvent_name

    return replace(prop, solvent=solvent_name(solvent), electrode=electrodes.electrode(electrode or "SHE")[1])


def recipe_for(prop: Property, level: Level, reference: Level) -> Recipe:
    if level.parts and not (prop.adiabatic and prop.terms is PROPERTIES["adiabatic-ip"].terms):
        raise InputError(f"{level} corrects only adiabatic-ip and oxidation-potential")
    return Recipe(prop, level, level != reference, reference.geometry)


def recipes(spec: Spec) -> dict[str, Recipe]:
    """By the level's name, cheapest first."""
    prop, reference = (
        configured(str(spec.property), spec.solvent, spec.electrode, spec.zpe),
        parse_level(spec.reference),
    )
    if reference.parts:
        raise InputError(f"reference: {reference} is only an estimate, about 5 kcal/mol off; put it in --ladder")
    found = {name: recipe_for(prop, parse_level(name), reference) for name in (*(spec.ladder or ()), spec.reference)}
    return {name: replace(recipe, revision=spec.revision) for name, recipe in found.items()}
