"""Recipes on real calculations, run in this process and remembered."""

import numpy as np

from ccladder.chem.candidates import Candidate, Frame
from ccladder.chem.geometry import Geometry
from ccladder.chem.levels import parse_level
from ccladder.chem.readers.inputs import read_candidates
from ccladder.orchestrator.recipes import Recipe
from ccladder.orchestrator.recipes.ladder import configured
from ccladder.workers.compute import compute
from ccladder.workers.workspace import Workspace

RESULTS = {}


def run(task):
    if task.key not in RESULTS:
        RESULTS[task.key] = compute(task, Workspace())
    return RESULTS[task.key]


def recording(tasks):
    return lambda task: tasks.append(task) or run(task)


def evaluate(candidate, prop, level, lookup=run, **settings):
    candidate = read_candidates(candidate)[0] if isinstance(candidate, str) else candidate
    return Recipe(configured(prop, **settings), parse_level(level)).evaluate(candidate, lookup)


def given(atoms, charge=0, multiplicity=1):
    words = np.array(atoms.split()).reshape(-1, 4)
    geometry = Geometry.of(words[:, 0], words[:, 1:].astype(float))
    return Candidate("x", 1, None, (Frame(geometry),), charge, multiplicity, symbols=geometry.symbols)


def atoms_of(geometry):
    return list(zip(geometry.symbols, geometry.coordinates, strict=True))
