"""On ip3405: the table of Swain et al. (2025), and larger molecules."""

import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from learning_pools import CACHE, IP_ONE, IP_THREE, Table, parser, record
from rdkit import Chem

from ccladder.chem.fragments import ionisation
from ccladder.chem.roster import Roster
from ccladder.chem.units import kcal_per
from ccladder.models.adviser import Adviser
from ccladder.models.convolution import Convolution
from ccladder.models.features.contacts import contacts
from ccladder.models.features.electronic import atom_by_atom, population_losses
from ccladder.models.features.graph import Graph
from ccladder.models.features.skeleton import graphs_in, skeleton
from ccladder.models.learners.growth import heavy_atoms
from ccladder.models.model import Model
from ccladder.models.records import CONTACTS, SKELETON, Forecast, Goal, Pool, Request, StateView

EV = kcal_per("eV")
Rows = Iterator[dict[str, Any]]


@cache
def populations(data: Path) -> pd.DataFrame:
    """The networks' features, and the CBH-2 fragment or the reason against one, all from GFN2-xTB populations."""
    if not (path := CACHE / "ip3405-populations.parquet").exists():
        with IP_ONE.campaign(data) as campaign:
            roster = Roster(pd.read_parquet(campaign.dir / "candidates.parquet"))
        rows = []
        for candidate in roster:
            neutral, cation = (frame.geometry for frame in sorted(candidate.frames, key=lambda frame: frame.charge))
            first, last = Graph.of_geometry(neutral), Graph.of_geometry(cation)
            states = StateView(-1, 0, 1, neutral), StateView(1, 1, 2, cation), first, last
            losses = population_losses(*states)
            found = ionisation(neutral, losses, cation=cation)
            blocks = {SKELETON: skeleton(first, None, 0, losses), CONTACTS: contacts(*atom_by_atom(*states))}
            row = {f"{block}/{name}": value for block, values in blocks.items() for name, value in values.items()}
            rows.append(row | {"fragment": found.fragment or "", "reason": found.reason or ""})
        pd.DataFrame(rows).fillna(0).to_parquet(path)
    return pd.read_parquet(path)


def default_model(
    table: Table,
    data: Path,
    features: pd.DataFrame,
    labelled: np.ndarray,
    reachable: np.ndarray | None = None,
    strategy: str = "default",
) -> tuple[Forecast, Model]:
    values = table.values(data)
    reachable = np.ones(len(values), dtype=bool) if reachable is None else reachable
    adviser = Adviser(strategy, Pool(features, values[list(table.cheap)], reachable), Goal(), 0)
    ledger = [Request(row, "imported", "done", values[table.reference][row]) for row in labelled.tolist()]
    return adviser.advise(ledger, budget_left=0).forecast, adviser.model


def methods(options: Namespace) -> Rows:
    """In eV. Every model is trained on the authors' training split."""
    table, found = pd.read_csv(options.data / "ip3405" / "candidates.csv"), populations(options.data)
    corrections, train = table.g4mp2 - table.b3lyp, np.flatnonzero(table.split == "train")
    molecules = table.smiles.map(lambda smiles: Chem.CanonSmiles(smiles, useChiral=0))
    by_fragment = found.fragment.map(
        corrections[found.reason.str.count("changes the bonds") == 0].groupby(molecules).mean()
    )
    tested = table.split == "test"
    print(Counter(found.reason.mask(by_fragment.isna() & (found.reason == ""), "the fragment is not a row")[tested]))

    def scored(case: str, predicted: Any, started: float, seed: int = 0) -> dict[str, Any]:
        errors = (predicted - corrections).abs()
        row = {"case": case, "seed": seed, "valid": errors[table.split == "valid"].mean(skipna=False)}
        row["test"] = errors[tested].mean(skipna=False)
        return row | {"with_cbh": errors[tested & by_fragment.notna()].mean(), "seconds": time.process_time() - started}

    yield scored("B3LYP", 0, time.process_time())
    yield scored("B3LYP and a constant", corrections[train].median(), time.process_time())
    yield scored("CBH-2", by_fragment, time.process_time())
    for name in ("delta-ml", "delta-ml+"):
        graphs = graphs_in(found, populations=name == "delta-ml+")
        for seed in range(options.seeds):
            started, rng = time.process_time(), np.random.default_rng(seed)
            network = Convolution.train(graphs.take(train), corrections[train].to_numpy(), rng, device=options.device)
            yield scored(name, network.apply(graphs, options.device)[0], started, seed)
    for pool in (IP_ONE, IP_THREE):
        features, started = pool.features(options.data), time.process_time()
        predicted = default_model(pool, options.data, features, train)[0].mean / EV
        yield scored(f"default, {pool}", predicted - table.b3lyp, started)
        features, started = pd.concat([features, found.filter(like=f"{CONTACTS}/")], axis=1), time.process_time()
        predicted = default_model(pool, options.data, features, train, strategy="ensemble")[0].mean / EV
        yield scored(f"ensemble, {pool}", predicted - table.b3lyp, started)


def sizes(options: Namespace) -> Rows:
    """In kcal/mol. The reference reaches 7 heavy atoms, and all such molecules are labelled, or 200 at random."""
    described = IP_ONE.features(options.data)
    heavy = heavy_atoms(described)
    small = np.flatnonzero(heavy <= 7)
    for pool in (IP_ONE, IP_THREE):
        truth = pool.values(options.data)[pool.reference].to_numpy()
        for seed, count in [(0, len(small)), *((seed, 200) for seed in range(5))]:
            labelled = np.random.default_rng(seed).permutation(small)[:count]
            forecast, model = default_model(pool, options.data, described, labelled, heavy <= 7)
            errors, widths = np.abs(forecast.mean - truth), forecast.upper - forecast.mean
            for size in (8, 9):
                rows, factor = heavy == size, (size / 7) ** model.exponent
                row = {"case": f"{pool}, {count} labels, {size} atoms", "seed": seed, "error": errors[rows].mean()}
                row |= {"exponent": model.exponent, "half_width": widths[rows].mean()}
                yield row | {
                    "coverage": (errors < widths)[rows].mean(),
                    "unwidened": (errors < widths / factor)[rows].mean(),
                }


def main() -> None:
    parts = {part.__name__: part for part in (methods, sizes)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments.add_argument("--seeds", type=int, default=3, help="of each graph network")
    arguments.add_argument("--device", default="cpu", help="for the graph networks")
    options = arguments.parse_args()
    for name in options.only:
        runs = record(f"ionisation-{name}", list(parts[name](options))).drop(columns="seed")
        print(name, runs.groupby("case", sort=False).median().round(4).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
