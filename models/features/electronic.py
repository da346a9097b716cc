"""What GFN2-xTB says of the two states: orbitals, and where and how widely the electrons move.

A density functional's error follows these closely: it favours a hole that is spread over many atoms.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ccladder.chem.units import KCAL_PER_HARTREE
from ccladder.chem.xtb import XtbError, single_point
from ccladder.models.features.graph import Graph, Values, difference, numbered
from ccladder.models.features.histograms import angular, by_pair, radial_about, smear
from ccladder.models.features.unpaired import spread_over, unpaired
from ccladder.models.records import Floats, StateView

_LARGEST = 150  # atoms; a single point then takes seconds
_KEPT = 0.7  # of the bonds; a rearrangement keeps more than that, and a new order of the atoms fewer
_BOND_ORDERS = np.linspace(0.25, 3, 12)


@dataclass(frozen=True)
class Solution:
    energy: float  # kcal/mol
    charges: Floats
    bond_orders: Floats
    summary: Values
    spin: Values
    share: Floats  # of the unpaired electrons, by atom


def electronic(start: StateView, end: StateView, first: Graph, last: Graph) -> dict[str, Values]:
    """Blocks of features, for the states on their graphs. There are none where xTB has no answer."""
    if (found := _solutions(start, end, first, last)) is None:
        return {}
    before, after, reverted = found
    blocks = {"spin-start": before.spin, "site-start": radial_about(first, before.share)}
    if start is end:
        return blocks | {"level": {"gfn2": before.energy}, "orbitals": before.summary}
    orders = _bond_orders(last, after)
    blocks |= {
        "level": {"gfn2": after.energy - before.energy},
        "orbitals": _prefixed("start", before.summary) | _prefixed("end", after.summary),
        "transfer": _transfer(last, reverted, after),
        "spin": after.spin,
        "site": radial_about(last, after.share),
        "site-angular": angular(last, after.share),
        "orders-change": difference(orders, _bond_orders(first, before)),
    }
    if last is not first:
        blocks["orbitals"] |= _prefixed("reverted", reverted.summary)
        blocks["transfer"]["relaxation"] = reverted.energy - before.energy
        blocks["orders-vertical"] = difference(orders, _bond_orders(last, reverted))
    return blocks


def atom_by_atom(
    start: StateView, end: StateView, first: Graph, last: Graph
) -> tuple[Graph, Graph, Solution, Solution, Solution] | None:
    """Both graphs, both states on them, and the first state on the last graph. None: xTB has no answer.

    If the two geometries do not list their atoms alike, the first stands for both.
    """
    alike = first.symbols == last.symbols and (first.bonded & last.bonded).sum() >= _KEPT * first.bonded.sum()
    last = last if alike else first
    found = _solutions(start, end, first, last)
    return found and (first, last, *found)


def population_losses(start: StateView, end: StateView, first: Graph, last: Graph) -> Floats | None:
    """The Mulliken electrons that each atom of `first` loses, with each state on its own geometry."""
    found = atom_by_atom(start, end, first, last)
    return None if found is None else found[3].charges - found[2].charges


@lru_cache(2)  # one candidate's, for its several blocks
def _solutions(
    start: StateView, end: StateView, first: Graph, last: Graph
) -> tuple[Solution, Solution, Solution] | None:
    """Each state on its graph, and the first on the last graph, which compares them without matching any atoms."""
    if len(first.symbols) > _LARGEST:
        return None
    try:
        before, result = _solve(first, start, None)
        reverted = before
        if last is not first:
            reverted, result = _solve(last, start, result if first.symbols == last.symbols else None)
        return before, reverted if start is end else _solve(last, end, result)[0], reverted
    except XtbError:
        return None


def _solve(graph: Graph, state: StateView, near: Any) -> tuple[Solution, Any]:
    """With tblite's result, which can start the next. No cache may hold that: it cannot be freed at exit."""
    if graph.geometry is None or state.charge is None or state.multiplicity is None:
        raise XtbError("GFN2-xTB needs a geometry, a charge and a spin")
    result = single_point(graph.geometry, state.charge, state.multiplicity, near)
    charges, levels = result.get("charges"), result.get("orbital-energies") * KCAL_PER_HARTREE
    highest = int(np.ceil(result.get("orbital-occupations").sum() / 2 - 1e-3)) - 1
    frontier = levels[np.clip(highest + np.arange(-3, 3), 0, len(levels) - 1)]
    # Gaps to virtual orbitals of a minimal basis can be huge, and small gaps matter most.
    summary = numbered("gap", np.log(5 + np.diff(frontier)))
    summary |= {"homo": frontier[3], "polarity": charges.std()}
    summary["force"] = np.log(0.01 + np.linalg.norm(result.get("gradient")))
    if len(graph.metals):
        summary["metal-charge"] = charges[graph.metals[0]]
    # tblite stores one matrix after another, the total first, though the shape that it gives has the spin last.
    orders = result.get("bond-orders").reshape(-1, len(charges), len(charges))[0]
    if len(graph.metals):
        summary["metal-valence"] = orders[graph.metals[0]].sum()
    spin, share = unpaired(graph, graph.geometry, result)
    return Solution(float(result.get("energy")) * KCAL_PER_HARTREE, charges, orders, summary, spin, share), result


def _transfer(graph: Graph, before: Solution, after: Solution) -> Values:
    """How the charges and bonds differ between two states on one geometry."""
    moved = after.charges - before.charges
    share = np.abs(moved) / max(np.abs(moved).sum(), 1e-9)
    rebonded = after.bond_orders - before.bond_orders
    values = {f"on-{name}": float(members @ moved) for name, members in graph.families.items()}
    return (
        values
        | spread_over(graph, share)
        | {
            "hardness": after.summary["homo"] - before.summary["homo"],
            "weakened": rebonded.min(),
            "strengthened": rebonded.max(),
            "rebonded": np.abs(rebonded).sum(),
            "net-bonding": rebonded.sum(),
            "through-space": np.abs(rebonded[~graph.bonded]).sum(),
        }
    )


def _bond_orders(graph: Graph, solution: Solution) -> Values:
    orders = solution.bond_orders
    return by_pair(graph, smear(orders, _BOND_ORDERS) * np.clip(4 * orders, 0, 1)[..., None] ** 2)


def _prefixed(prefix: str, values: Values) -> Values:
    return {f"{prefix}-{name}": value for name, value in values.items()}
