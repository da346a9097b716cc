"""A property of a candidate at a level."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ccladder.chem import fragments
from ccladder.chem.candidates import Candidate
from ccladder.chem.conformers import building_problem
from ccladder.chem.elements import has_metal
from ccladder.chem.errors import CcladderError, InputError
from ccladder.chem.geometry import Geometry, same_bonds
from ccladder.chem.levels import DEFAULT_GEOMETRY, G4MP2, HELIUM_GEOMETRY, XTB, Level
from ccladder.chem.multireference import DIAGNOSTICS, IMBALANCE
from ccladder.chem.properties import UNBOUND, Property, State, given_geometries
from ccladder.chem.readers.inputs import read_candidates
from ccladder.chem.units import KCAL_PER_HARTREE, kcal_per
from ccladder.db.records import StateEnergy
from ccladder.orchestrator.recipes.diagnostics import Diagnostics
from ccladder.orchestrator.recipes.energies import G4_GEOMETRY, state_energy
from ccladder.orchestrator.recipes.geometries import Geometries, has_fixed_helium
from ccladder.orchestrator.recipes.steps import Lookup, Needs, Steps, together
from ccladder.orchestrator.settings.spec import REVISION
from ccladder.workers import g4_basis
from ccladder.workers.basis import resolve
from ccladder.workers.failures import BONDS_CHANGED, ChemistryError


@dataclass(frozen=True)
class Value:
    kcal: float
    states: tuple[StateEnergy, ...]
    notes: tuple[str, ...]
    extras: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    prop: Property
    level: Level
    #: A rung below the reference: GFN2-xTB geometries will do, and MP2 may choose between close states.
    rough: bool = False
    #: The geometry level that the campaign's reference names.
    reference_geometry: Level | None = None
    #: A stored campaign keeps the meaning that its values have.
    revision: int = REVISION

    def geometry_level(self, candidate: Candidate) -> Level | None:
        """None: the input's geometries, as given.

        GFN2-xTB knows nothing of spin, so a metal's rungs share the reference's geometries.
        """
        if self.level.parts:
            return replace(self, level=self.level.parts[1]).geometry_level(candidate)
        if self.level.method == G4MP2:
            return G4_GEOMETRY
        if self.level.geometry:
            return self.level.geometry
        if not self.reference_geometry and not candidate.unrefined and given_geometries(candidate, self.prop):
            return None
        if self.rough and (self.revision < 2 or not has_metal(candidate.symbols)):
            return Level(XTB)
        return self.reference_geometry or (HELIUM_GEOMETRY if has_fixed_helium(candidate) else DEFAULT_GEOMETRY)

    def geometry_name(self, candidate: Candidate) -> str:
        try:
            return "" if candidate.problem else str(self.geometry_level(candidate) or "as given")
        except InputError:
            return ""

    def evaluate(self, candidate: Candidate, lookup: Lookup) -> Value | Needs | CcladderError:
        try:
            if problem := candidate.problem or building_problem(candidate):
                raise InputError(problem)
            return self.value(candidate, lookup)
        except (Needs, InputError, ChemistryError) as stop:  # a fault of the database is not the candidate's
            return stop

    def value(self, candidate: Candidate, lookup: Lookup) -> Value:
        evaluation = Evaluation(self, candidate, lookup)
        found = _fragment_corrected(self, candidate, lookup) if self.level.parts else evaluation.in_gas()
        return _potential(self, candidate, lookup, found) if self.prop.is_potential else found


class Evaluation:
    def __init__(self, recipe: Recipe, candidate: Candidate, lookup: Lookup) -> None:
        self.prop, self.level, self.candidate = recipe.prop, recipe.level, candidate
        self.terms = recipe.prop.terms(candidate)
        self.states = [state for term in self.terms for state in term.states]
        anionic = any(state.charge < 0 for state in self.states)
        self.steps = Steps(lookup, recipe.level, recipe.rough, anionic, stirred=recipe.revision > 2)
        optimiser, composite = recipe.geometry_level(candidate), recipe.level.method == G4MP2
        self.geometries = Geometries(self.steps, candidate, self.states[0], optimiser, precise=composite)
        self.vibrates = composite or recipe.prop.zpe
        if composite and (others := sorted(set(candidate.symbols) - set(g4_basis.ELEMENTS))):
            raise InputError(f"{G4MP2} is only for {', '.join(g4_basis.ELEMENTS)}, not {others[0]}")
        for level in (recipe.level, optimiser):  # a missing element is found before anything is run
            if level and level.basis:
                resolve(self.steps.basis_name(level.basis), candidate.symbols)

    def owner(self, state: State) -> State:
        """The state whose geometry this one has."""
        return state if self.prop.adiabatic else self.states[0]

    def in_gas(self, populations: bool = False) -> Value:
        each = together(partial(self._state, state, populations) for state in self.states)
        found = dict(zip(self.states, each, strict=True))
        chosen = [min((found[state] for state in term.states), key=lambda pair: pair[0].energy) for term in self.terms]
        lowest, signs = [state for state, _ in chosen], [term.sign * KCAL_PER_HARTREE for term in self.terms]
        first, last = lowest[0], lowest[-1]
        if first.geometry != last.geometry and not same_bonds(first.geometry, last.geometry):
            self.steps.note(BONDS_CHANGED)
        for anion, parent in ((first, last), (last, first)) if not self.steps.rough else ():  # HF binds few anions
            if anion.charge < min(parent.charge, 0) and anion.energy > parent.energy:
                self.steps.note(UNBOUND)
        extras = self._imbalance(first, last) if len(lowest) > 1 else {}
        if self.vibrates:
            extras["zpe_change"] = sum(sign * zpe for sign, (_, zpe) in zip(signs, chosen, strict=True))
        total = sum(sign * state.energy for sign, state in zip(signs, lowest, strict=True))
        return Value(total, tuple(lowest), tuple(self.steps.notes), extras)

    def _state(self, state: State, populations: bool) -> tuple[StateEnergy, float]:
        """Its energy, and the zero-point energy within that."""
        owner = self.owner(state)
        geometry, zpe = self.geometries.minimum(owner) if self.vibrates else (self.geometries.of(owner), 0.0)
        parts: list[Callable[[], Any]] = [partial(state_energy, self.steps, state, geometry, self.level, populations)]
        if self.level.diagnosed and self.level.is_dft:
            parts.append(self.diagnostics(state, geometry).dft)
        found, *more = together(parts)
        diagnostics = found.diagnostics | (more[0] if more else {})
        return replace(found, energy=found.energy + zpe, diagnostics=diagnostics), zpe

    def diagnostics(self, state: State, geometry: Geometry) -> Diagnostics:
        known = self.candidate.oxidation_state
        oxidation_state = None if known is None else known + state.charge - self.states[0].charge
        return Diagnostics(self.steps, state, geometry, str(self.level.basis), oxidation_state)

    def _imbalance(self, first: StateEnergy, last: StateEnergy) -> dict[str, float]:
        """Errors cancel between states that are equally multireference (Duan, Chu, Nandy and Kulik, 2022)."""
        pairs = {
            name: (value, last.diagnostics[name])
            for name, value in first.diagnostics.items()
            if name in last.diagnostics
        }
        extras = {}
        if "pct_ecorr" in pairs:
            extras["mr_imbalance"] = abs(pairs["pct_ecorr"][1] - pairs["pct_ecorr"][0])
            if extras["mr_imbalance"] > IMBALANCE:
                shares = " against ".join(f"{share:.1f}" for share in pairs["pct_ecorr"])
                self.steps.note(f"its states differ in multireference character (%Ecorr[(T)] {shares})")
        wanted = DIAGNOSTICS.get("dft" if self.level.is_dft else self.level.method, ()) if self.level.diagnosed else ()
        for name in (*wanted, *["spin_contamination"] * has_metal(self.candidate.symbols)):
            if name in pairs:
                extras |= {f"{name}_sum": sum(pairs[name]), f"{name}_difference": pairs[name][1] - pairs[name][0]}
        return extras


def _potential(recipe: Recipe, candidate: Candidate, lookup: Lookup, gas: Value) -> Value:
    """The solvent term is the same at every level, so the models learn nothing about it and no audit tests it."""
    cheap = Evaluation(replace(recipe, level=DEFAULT_GEOMETRY, rough=True), candidate, lookup)
    level = Level("b3lyp", "def2-svpd" if cheap.steps.anionic else "def2-svp")

    notes = list(gas.notes)

    def solvation(found: StateEnergy) -> float:
        state = State(found.charge, found.multiplicity)
        geometry = cheap.geometries.of(state)
        energies = cheap.steps.dft("solvation", state, geometry, level, solvent=recipe.prop.solvent).energies
        if geometry != found.geometry and not same_bonds(geometry, found.geometry):
            notes.append(f"the solvent term at charge {state.charge} is for a structure with other bonds")
        return (energies["solution"] - energies["gas"]) * KCAL_PER_HARTREE

    parts = together(partial(solvation, state) for state in gas.states)
    term = sum(each.sign * part for each, part in zip(cheap.terms, parts, strict=True))
    total = gas.kcal + term - recipe.prop.electrode * kcal_per("V")
    return replace(gas, kcal=total, notes=tuple(notes), extras=gas.extras | {"solvent_term": term})


def _fragment_corrected(recipe: Recipe, candidate: Candidate, lookup: Lookup) -> Value:
    """IP_low(molecule) + IP_high(fragment) − IP_low(fragment), for the CBH-2 fragment that loses the electron."""
    structure = candidate.frames[0].geometry if candidate.frames else str(candidate.smiles)
    if reason := fragments.exclusion(structure, candidate.charge or 0):
        raise InputError(f"no fragment correction: {reason}")
    high, low = recipe.level.parts
    whole = Evaluation(replace(recipe, level=low), candidate, lookup).in_gas(populations=True)
    neutral, cation = whole.states
    if neutral.geometry.symbols != cation.geometry.symbols:
        raise ChemistryError("no fragment correction: its two structures list their atoms in different orders")
    losses = [before - after for before, after in zip(neutral.populations, cation.populations, strict=True)]
    site = fragments.ionisation(neutral.geometry, losses, neutral.charge, cation.geometry)
    if site.fragment is None:
        raise ChemistryError(f"no fragment correction: {site.reason}")
    fragment = read_candidates([site.fragment])[0]
    # The low level treats the fragment as it did the molecule, and the high one as it would a reference.
    as_given = recipe.geometry_level(candidate) is None
    levels = [replace(recipe, level=low, rough=recipe.rough and not as_given), Recipe(recipe.prop, high)]
    below, above = together(Evaluation(level, fragment, lookup).in_gas for level in levels)
    for value in (below, above):
        before, after = (state.geometry for state in value.states)
        if reason := fragments.rearranged(before, after, f"its fragment {site.fragment}"):
            raise ChemistryError(f"no fragment correction: {reason}")
    notes = (*whole.notes, f"corrected by the fragment {site.fragment}", *filter(None, [site.warning]))
    return replace(whole, kcal=whole.kcal + above.kcal - below.kcal, notes=notes)
