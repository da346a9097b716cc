"""The rungs of a live campaign."""

from ccladder.chem.levels import CBS, DZ, XTB, Level, parse_level
from ccladder.chem.properties import PROPERTIES
from ccladder.chem.roster import Roster
from ccladder.orchestrator.recipes import Recipe, search_basis
from ccladder.orchestrator.spec import Spec


def default_ladder(spec: Spec, candidates: Roster) -> tuple[str, ...]:
    """For small molecules MP2 costs a tenth of a DFT energy and is as good a guide. For metals it is no guide."""
    reference = parse_level(spec.reference)
    if spec.cheap or reference.method == XTB:
        return ()
    if not reference.is_coupled_cluster:
        return (XTB,)
    small = reference.basis not in (CBS, DZ) and search_basis(str(reference.basis), ("C", "H")) == reference.basis
    basis = reference.basis if small else DZ
    metals = candidates.table["metal"].any()
    rungs = [Level("b3lyp", "def2-svp")] if metals else [Level("hf", basis), Level("mp2", basis)]
    if spec.strategy == "default" and (reference.method in ("ccsd(t)", "uccsd(t)") or basis != reference.basis):
        rungs.append(Level("fno-ccsd(t)", basis))
    return tuple(map(str, rungs))


def recipes(spec: Spec) -> dict[str, Recipe]:
    """By the level's name, cheapest first. Where the reference re-optimises the input, the rungs do so with xTB."""
    prop, reference = PROPERTIES[str(spec.property)], parse_level(spec.reference)
    found = {}
    for name in spec.ladder or ():
        level = parse_level(name)
        found[name] = Recipe(prop, level.at(level.geometry or (reference.geometry and Level(XTB))), rough=True)
    return found | {spec.reference: Recipe(prop, reference)}
