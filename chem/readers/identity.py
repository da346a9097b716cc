"""From an entry to a candidate: its atoms, charge and spin, or the reason why it cannot be used."""

from hashlib import blake2b
from typing import Any

import numpy as np

from ccladder.chem.candidates import NO_STRUCTURE, Candidate, Frame
from ccladder.chem.complexes.typed import has_open_isomers
from ccladder.chem.elements import has_metal, hund_multiplicity
from ccladder.chem.errors import InputError
from ccladder.chem.properties import State, electron_count, spin_problem
from ccladder.chem.readers.entries import Entry
from ccladder.chem.readers.molecules import HIDDEN_TRIPLETS, Lewis, from_geometry, from_smiles
from ccladder.chem.readers.numbers import integer, yes

_NUMBERS = ("charge", "multiplicity", "low_spin", "high_spin", "oxidation_state")
_CLOSEST = 0.4  # Å between two atoms
_TAKEN_AS: dict[int | None, tuple[str, ...]] = {
    2: ("a radical, taken as a doublet",),
    3: ("taken as a triplet; give a multiplicity for another state",),
}


def identify(entry: Entry, position: int) -> Candidate:
    known = entry.known
    # The fields are gathered first, since a million rows cannot afford a new Candidate at each step.
    found: dict[str, Any] = {"smiles": known.get("smiles"), "notes": entry.notes}
    try:
        if entry.problem:
            raise InputError(entry.problem)
        stated = {key: integer(known[key], key) if key in known else None for key in _NUMBERS}
        if "spin" in known and not (stated["multiplicity"] or stated["low_spin"]):
            raise InputError("'spin' could mean S, 2S or 2S+1; give 2S+1 under the name multiplicity")
        found |= stated | {"unrefined": "optimise" in known and yes(known["optimise"], "optimise")}
        found = _completed(found, entry.frames)
    except InputError as error:
        found["problem"] = str(error)
    return Candidate(known.get("id") or f"row-{position + 1}", entry.line, columns=entry.columns, **found)


def _completed(found: dict[str, Any], frames: tuple[Frame, ...]) -> dict[str, Any]:
    if not found["smiles"] and not frames:
        raise InputError(NO_STRUCTURE)
    lewis = from_smiles(found["smiles"]) if found["smiles"] else None
    symbols = lewis.symbols if lewis and not frames else frames[0].geometry.symbols
    if frames:
        for frame in frames:
            _check_frame(frame, lewis.symbols if lewis else symbols)
        found = found | _states_of_frames(found, frames)
        lewis = lewis or from_geometry(frames[0].geometry, found["charge"] or 0)
    charge, multiplicity, metal = found["charge"], found["multiplicity"], has_metal(symbols)
    if charge is None and lewis and (lewis.charge or not (frames and metal)):
        charge = lewis.charge
    elif charge is None and multiplicity and not metal:
        charge = None if spin_problem(symbols, State(0, multiplicity)) else 0
    if lewis and lewis.charge and charge != lewis.charge:
        raise InputError(f"its charge is given as {charge}, but that of its SMILES is {lewis.charge}")
    spins = (multiplicity, found["low_spin"], found["high_spin"])
    for spin in spins:
        if spin is not None and charge is not None and (problem := spin_problem(symbols, State(charge, spin))):
            raise InputError(problem)
    notes = found["notes"]
    if charge is not None and not multiplicity and not metal:
        multiplicity = _usual_spin(symbols, charge, lewis if lewis and lewis.charge == charge else None)
        notes += _TAKEN_AS.get(multiplicity, ())
    if lewis and not frames and (lewis.undefined or metal):
        notes += _stereo_notes(lewis, metal)
    structure = lewis.canonical if lewis and not frames else frames
    same = repr((structure, charge, multiplicity, spins[1:], found["unrefined"] and bool(frames)))
    key = int.from_bytes(blake2b(same.encode(), digest_size=8).digest()) >> 1
    structures = {"smiles": lewis and lewis.smiles, "frames": frames, "symbols": symbols}
    return {**found, **structures, "charge": charge, "multiplicity": multiplicity, "notes": notes, "key": key}


def _stereo_notes(lewis: Lewis, metal: bool) -> tuple[str, ...]:
    if metal:
        return ("its isomer is not stated, so the least strained is built",) * has_open_isomers(lewis.smiles)
    plural = "s" * (lewis.undefined > 1)
    return (f"{lewis.undefined} undefined stereocentre{plural}: the lowest isomer found is used",) * bool(
        lewis.undefined
    )


def _check_frame(frame: Frame, symbols: tuple[str, ...]) -> None:
    geometry = frame.geometry
    if sorted(geometry.symbols) != sorted(symbols):
        raise InputError("its 3D structure does not have the same atoms as its SMILES or its other frames")
    nearest = (geometry.distances() + np.diag(np.full(len(symbols), np.inf))).min(axis=1)
    if nearest.min() < _CLOSEST:
        raise InputError(f"two of its atoms are {nearest.min():.2f} Å apart; coordinates must be in Å")
    if len(symbols) > 2 and "H" in symbols and not geometry.bonds().any():
        raise InputError("none of its atoms are bonded; coordinates must be in Å, not bohr")


def _states_of_frames(found: dict[str, Any], frames: tuple[Frame, ...]) -> dict[str, int | None]:
    """The frames of the lowest charge describe the candidate itself. Any others are of its ions."""
    charges = [frame.charge for frame in frames if frame.charge is not None]
    if 0 < len(charges) < len(frames):
        raise InputError("only some of its frames state their charge; give charge= in each")
    if charges and found["charge"] not in (None, *charges):
        raise InputError(f"its charge is given as {found['charge']}, but that of its structure is {charges[0]}")
    charge = min(charges, default=None) if found["charge"] is None else found["charge"]
    spins = [frame.multiplicity for frame in frames if frame.multiplicity and frame.charge in (None, charge)]
    if len(spins) > 1:
        return {
            "charge": charge,
            "low_spin": found["low_spin"] or min(spins),
            "high_spin": found["high_spin"] or max(spins),
        }
    return {"charge": charge} | ({"multiplicity": spins[0]} if spins and found["multiplicity"] is None else {})


def _usual_spin(symbols: tuple[str, ...], charge: int, lewis: Lewis | None) -> int | None:
    electrons = electron_count(symbols, charge)
    if len(symbols) == 1:
        return hund_multiplicity(symbols[0], charge)
    if charge == 0 and tuple(sorted(symbols)) in HIDDEN_TRIPLETS:
        return 3
    if lewis is None:
        return 2 if electrons % 2 else None
    return lewis.radicals + 1 if lewis.radicals <= 2 and lewis.radicals % 2 == electrons % 2 else None
