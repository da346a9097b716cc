"""The table of features.

A column is named `block/feature`. A column that a table lacks stands for zeros, so a row does not depend on
its neighbours. `block/known` is 1 in the rows that have the block, and 0 in those that could not be given it.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from rdkit import Chem, rdBase
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers

from ccladder.chem.elements import NUMBER, has_metal
from ccladder.chem.geometry import Geometry
from ccladder.models.features import identity
from ccladder.models.features.contacts import contacts
from ccladder.models.features.electronic import atom_by_atom, electronic, population_losses
from ccladder.models.features.fingerprints import morgan_counts
from ccladder.models.features.flat import flat_table
from ccladder.models.features.graph import Graph, Values, difference
from ccladder.models.features.histograms import angular, radial
from ccladder.models.features.racs import complex_racs, whole_racs
from ccladder.models.features.skeleton import skeleton
from ccladder.models.records import CONTACTS, SKELETON, Subject

KNOWN = "known"
_LARGEST_SKETCH = 100  # atoms; embedding more can take many seconds


def describe(subjects: Sequence[Subject], *, flat: bool = False, graphs: bool = False) -> pd.DataFrame:
    """One row of features per subject. What cannot be worked out for one is marked as unknown.

    `flat` keeps to what the SMILES string says, which is about a hundred times as fast. `graphs` adds what the graph
    networks read.
    """
    if flat:
        molecules = flat_table([subject.smiles for subject in subjects], KNOWN)
        return pd.concat([molecules, _table([_row(_flat_blocks(subject, graphs)) for subject in subjects])], axis=1)
    return _table([_row(_blocks(subject, graphs)) for subject in subjects])


def describe_racs(geometries: Sequence[Geometry]) -> pd.DataFrame:
    """The composition and the CD-RACs alone."""
    graphs = map(Graph.of_geometry, geometries)
    return _table([_row({"composition": identity.composition(graph), "cdracs": _cdracs(graph)}) for graph in graphs])


def _table(rows: list[Values]) -> pd.DataFrame:
    columns = {name: index for index, name in enumerate(sorted(set().union(*rows)))}
    table = np.zeros((len(rows), len(columns)), dtype=np.float32)
    for line, row in zip(table, rows, strict=True):
        line[[columns[name] for name in row]] = list(row.values())
    return pd.DataFrame(table, columns=list(columns))


def combine(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Stack tables, as if their subjects had been described together."""
    tables = list(frames) or [describe([])]
    columns = sorted(set().union(*(table.columns for table in tables)))
    parts = [table.reindex(columns=columns, fill_value=0).to_numpy(np.float32) for table in tables]
    return pd.DataFrame(np.concatenate(parts), columns=columns, copy=False)


def block_of(features: pd.DataFrame, name: str) -> pd.DataFrame:
    """One block's columns, without its flag."""
    columns = features.columns.astype(str)
    return features.loc[:, columns.str.startswith(f"{name}/") & (columns != f"{name}/{KNOWN}")]


def _row(blocks: dict[str, Values]) -> Values:
    row: Values = {}
    for block, values in blocks.items():
        if values and math.isfinite(sum(values.values())):
            row |= {f"{block}/{name}": value for name, value in values.items() if abs(value) > 1e-4}
            row[f"{block}/{KNOWN}"] = 1.0
    return row


def _blocks(subject: Subject, with_graphs: bool) -> dict[str, Values]:
    blocks = {"state": identity.charge_and_spin(subject)}
    graphs = _graphs(subject)
    if graphs is None:
        return blocks
    first, last = graphs
    blocks |= {"composition": identity.composition(first), "ion": identity.metal_ion(subject, first)}
    start = _structural(first)
    blocks |= start
    if last is not first:
        blocks |= {f"{name}-change": difference(end, start[name]) for name, end in _structural(last).items()}
    if with_graphs:
        blocks |= _graph_blocks(subject, first, last)
    return blocks | electronic(subject.states[0], subject.states[-1], first, last)


def _graph_blocks(subject: Subject, first: Graph, last: Graph) -> dict[str, Values]:
    states = subject.states[0], subject.states[-1], first, last
    blocks = {SKELETON: skeleton(first, subject.smiles, subject.states[0].charge, population_losses(*states))}
    return blocks | {CONTACTS: contacts(*found)} if (found := atom_by_atom(*states)) else blocks


def _flat_blocks(subject: Subject, with_graphs: bool) -> dict[str, Values]:
    """The charge and spin, and the bond graph where a geometry has to stand in for SMILES."""
    blocks = {"state": identity.charge_and_spin(subject)}
    graph = _sketch(subject.smiles, embed=False) if with_graphs else None
    if not subject.smiles and (geometry := subject.states[0].geometry) is not None:
        graph = Graph(geometry.symbols, geometry.bonds())
        blocks |= {"ion": identity.metal_ion(subject, graph)} | _structural(graph)
    if graph and with_graphs:
        blocks[SKELETON] = skeleton(graph, subject.smiles, subject.states[0].charge, None)
    return blocks


def _structural(graph: Graph) -> dict[str, Values]:
    blocks = {"morgan": morgan_counts(graph), "donors": identity.donors(graph)}
    if graph.geometry is None:
        plain = {"decay": False, "divide": False}
        return blocks | {"racs": whole_racs(graph, **plain) | complex_racs(graph, **plain)}
    return blocks | {
        "cdracs": _cdracs(graph),
        "radial": radial(graph),
        "angular": angular(graph),
        "shell": identity.first_shell(graph),
    }


def _cdracs(graph: Graph) -> Values:
    return whole_racs(graph, decay=True, divide=True) | complex_racs(graph, decay=True, divide=True)


def _graphs(subject: Subject) -> tuple[Graph, Graph] | None:
    """The first and the last state's graphs: one object if there is only one structure."""
    start, end = subject.states[0].geometry, subject.states[-1].geometry
    if start is not None and end is not None and start != end:
        return Graph.of_geometry(start), Graph.of_geometry(end)
    geometry = start or end
    graph = Graph.of_geometry(geometry) if geometry else _sketch(subject.smiles)
    return (graph, graph) if graph else None


def _sketch(smiles: str | None, *, embed: bool = True) -> Graph | None:
    """The graph of a SMILES string, with one force-field conformer where that can be had quickly."""
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles) if smiles else None
        if molecule is None:
            return None
        molecule = Chem.AddHs(molecule)
        graph = Graph.of_molecule(molecule)
        if not graph.symbols or not set(graph.symbols) <= NUMBER.keys():
            return None
        if not embed or has_metal(graph.symbols) or len(graph.symbols) > _LARGEST_SKETCH or "." in str(smiles):
            return graph
        try:
            if rdDistGeom.EmbedMolecule(molecule, maxAttempts=5, randomSeed=1) < 0:
                return graph
            rdForceFieldHelpers.MMFFOptimizeMolecule(molecule)
        except (RuntimeError, ValueError):
            return graph
    return Graph(graph.symbols, graph.bonded, Geometry.of(graph.symbols, molecule.GetConformer().GetPositions()))
