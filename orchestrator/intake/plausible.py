"""Refusing a column of the user's values whose sign or units cannot be right. The limits are ccladder's own."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccladder.chem.errors import InputError
from ccladder.chem.roster import Roster
from ccladder.chem.units import kcal_per
from ccladder.orchestrator.settings.spec import Spec

_SAMPLE, _PEERS, _FEWEST = 500, 5, 10
#: Ratios of two columns' spreads. The nearest units, kJ/mol and kcal/mol, are 4.184 apart, and the next 23.
_APART, _FAR_APART = 3.3, 12.0


@dataclass(frozen=True)
class _Limits:
    """Of the median, in eV, with wide room for a poor method."""

    meaning: str
    low: float
    high: float
    #: Each positive charge raises `high` by this. The low limit is not for anions.
    per_charge: float = 0.0


def _limits(prop: str, metals: bool) -> _Limits:
    if prop.endswith("-ip"):
        return _Limits("the ion's energy minus the molecule's", 3.0, 26.0, 30.0)
    if prop.endswith("-ea"):
        return _Limits("the molecule's energy minus the anion's", -12.0, 8.0, 30.0)
    if prop.endswith("-spin-splitting"):  # the triplet of NH or O lies about 2 eV below its singlet
        return _Limits("high spin minus low spin", -8.0 if metals else -3.5, 8.0 if metals else 21.0)
    if prop.endswith("-potential"):  # a column of gas-phase energies guides it as well
        return _Limits("the potential", -12.0, 26.0, 30.0)
    return _Limits("a total energy", -np.inf, 0.0)


def check_columns(spec: Spec, candidates: Roster, table: pd.DataFrame, units: str | None, names: Iterable[str]) -> None:
    """`table` has a row for each candidate, in kcal/mol. The user gave its columns `names` in `units`."""
    units = units or spec.shown_units()
    for name in names:
        known = table[name].dropna()
        if len(known):
            rows = known.index[:: -(-len(known) // _SAMPLE)]
            _check_range(spec, candidates, known[rows], units)
            _check_peers(name, table.loc[rows], units)


def _check_range(spec: Spec, candidates: Roster, values: pd.Series, units: str) -> None:
    limits = _limits(str(spec.property), bool(candidates.table["metal"].any()))
    charges = pd.Series([candidates[row].charge for row in values.index[:50]], dtype=float)
    # A complex of unknown charge may be any ion.
    charge = charges.fillna(3 if candidates.table["metal"].any() else 0).max()
    low = -12.0 if limits.per_charge and charges.min() < 0 else limits.low
    high = limits.high + limits.per_charge * max(charge, 0)
    median, size = (typical / kcal_per("eV") for typical in (values.median(), values.abs().median()))
    if low <= median <= high and size <= max(-low, high):
        return
    said = (
        f"the column {values.name} cannot be the {spec.property}: its median is {values.median() / kcal_per(units):.4g}"
    )
    if low <= -median <= high and size <= max(-low, high):
        raise InputError(f"{said} {units}, which has the wrong sign; give {limits.meaning}")
    raise InputError(f"{said}, which is not plausible in {units}; check --units, and that it is {limits.meaning}")


def _check_peers(name: str, table: pd.DataFrame, units: str) -> None:
    """Columns of one property rise together, and by like amounts. The odd one out is named."""
    peers = table.drop(columns=name).count().nlargest(_PEERS)
    faults = {peer: _fault(table[[name, peer]].dropna(), units) for peer in peers.index[peers >= _FEWEST]}
    found = [(peer, fault) for peer, fault in faults.items() if fault]
    if 2 * len(found) > len(faults):
        peer, fault = found[0]
        blame = f"the column {name}" if len(found) > 1 else f"one of the columns {name} and {peer}"
        raise InputError(f"{blame} {fault.format(name=name, peer=peer)}")


def _fault(pair: pd.DataFrame, units: str) -> str:
    spreads = (pair.quantile(0.8) - pair.quantile(0.2)).to_numpy()
    if not spreads.all():
        return ""
    # Outliers fool one measure of the spread, and clusters the other.
    ratio = min(spreads[0] / spreads[1], pair.std().iat[0] / pair.std().iat[1], key=lambda ratio: abs(np.log(ratio)))
    agreement = pair.corr("spearman").iat[0, 1]
    # With no relation, a rank correlation has a standard deviation of 1/√(n − 1).
    chance = 2.7 / np.sqrt(len(pair) - 1)
    if agreement < -max(chance, 0.5):
        return "has the wrong sign: {name} falls where {peer} rises"
    if agreement > chance and max(ratio, 1 / ratio) > (_APART if agreement > 0.8 else _FAR_APART):
        return f"is not in {units}: {{name}} varies {ratio:.3g} times as much as {{peer}}"
    return ""
