from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from ccladder.chem.conformers import low_conformers
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.models import convolution, model
from ccladder.models.adviser import Adviser
from ccladder.models.convolution import Convolution, Schedule
from ccladder.models.features import combine, describe
from ccladder.models.features.skeleton import graphs_in
from ccladder.models.graphs import Graphs
from ccladder.models.learners import blend
from ccladder.models.records import Goal, Pool, StateView, Subject

SMALL = Schedule(width=16, epochs=60, batch=32)


def ionised(smiles=None, neutral=None, cation=None):
    return Subject(smiles, (StateView(-1, 0, 1, neutral), StateView(1, 1, 2, cation or neutral)))


def random_graphs(count, rng):
    """Trees, as lists. Some have one node and no edge."""
    sizes = rng.integers(1, 7, count)
    ends = [np.array([(rng.integers(node), node) for node in range(1, size)], int).reshape(-1, 2) for size in sizes]
    return [rng.normal(size=(size, 2)) for size in sizes], ends, [rng.normal(size=(size - 1, 1)) for size in sizes]


def test_a_layer_is_the_papers_sum_over_neighbours():
    graphs = Graphs.of(*random_graphs(1, np.random.default_rng(0)))
    batch, layer = convolution._Batch.of(graphs, "cpu"), convolution._Layer(2, 1, SMALL).eval()
    x, matrices = batch.nodes, layer.matrices.weight.reshape(SMALL.width, -1, 2)
    expected = layer.root(x)
    for (i, j), edge in zip(graphs.ends, torch.tensor(graphs.edges).float(), strict=True):
        matrix = torch.einsum("k,oki->io", torch.cat([layer.hidden(edge).relu(), torch.ones(1)]), matrices)
        expected[i], expected[j] = expected[i] + x[j] @ matrix, expected[j] + x[i] @ matrix
    assert len(graphs.ends) > 2
    assert torch.allclose(layer(x, batch), layer.norm(expected).relu(), atol=1e-5)


def test_the_network_learns_from_edges_and_from_features_of_the_whole():
    rng = np.random.default_rng(0)
    nodes, ends, edges = random_graphs(300, rng)
    whole = rng.normal(size=(300, 1))
    bonded = [
        (own[pairs, 0].sum(axis=1) * edge[:, 0]).sum() for own, pairs, edge in zip(nodes, ends, edges, strict=True)
    ]
    graphs, truth = Graphs.of(nodes, ends, edges, whole), 100 + np.array(bonded) + 2 * whole[:, 0]
    network = Convolution.train(graphs.take(np.arange(250)), truth[:250], rng, SMALL)
    predicted = network.apply(graphs)[0]
    assert np.abs(predicted - truth)[250:].mean() < 0.3 * np.abs(truth - 100).mean()
    assert network.apply(graphs.take(np.array([7, 3])))[0] == pytest.approx(predicted[[7, 3]], abs=1e-4)


def test_a_molecules_graph_has_the_papers_features():
    table = describe([ionised("Nc1ccccc1C1CC1"), ionised("not smiles"), ionised("O")], graphs=True)
    row = table.iloc[0]
    own = {name: [row.get(f"skeleton/{name}-{atom}", 0) for atom in range(10)] for name in ("ring", "aromatic", "loss")}
    assert (own["ring"], own["aromatic"]) == ([0] + [1] * 9, [0] + [1] * 6 + [0] * 3)
    assert np.argmax(own["loss"]) == 0
    assert row.filter(like="loss-").sum() == pytest.approx(1, abs=0.01)
    plain, plus = (graphs_in(table, populations=populations) for populations in (False, True))
    assert plain.sizes.tolist() == [[10, 11], [0, 0], [1, 0]]
    assert plus.nodes.shape[1] == plain.nodes.shape[1] + 2
    flat = graphs_in(describe([ionised("Nc1ccccc1C1CC1")], flat=True, graphs=True), populations=False)
    assert (flat.nodes == plain.nodes[:10]).all()


def test_the_order_of_the_atoms_changes_no_prediction():
    geometry = low_conformers("CC(=O)CN")[0]
    backwards = Geometry.of(geometry.symbols[::-1], geometry.positions[::-1])
    pairs = [(geometry, geometry), (backwards, backwards), (geometry, backwards)]
    table = combine(describe([ionised(None, *pair)], graphs=True) for pair in pairs)
    rng = np.random.default_rng(0)
    others = graphs_in(describe([ionised("CCO"), ionised("CN")], graphs=True), populations=True)
    network = Convolution.train(others, np.array([0.0, 1.0]), rng, replace(SMALL, epochs=5, fewest_steps=5))
    assert np.ptp(network.apply(graphs_in(table, populations=True))[0]) < 1e-3


@pytest.mark.parametrize("strategy", ["delta-ml", "delta-ml+"])
def test_it_advises_a_campaign_and_is_saved(strategy, imported, tmp_path):
    strings = [
        f"{left}C{right}" for left in ("C", "O", "N", "F", "CC", "CO") for right in ("C", "O", "N", "C#N", "C=O")
    ]
    features = describe([ionised(smiles) for smiles in [*strings, None]], graphs=True)
    cheap = pd.DataFrame({"dft": np.linspace(200, 230, len(features))})
    truth = (
        cheap.dft.to_numpy() + 10 + 3 * features["composition/O"].to_numpy() - 2 * features["composition/N"].to_numpy()
    )
    pool, rest = Pool(features, cheap, np.ones(len(truth), dtype=bool)), np.arange(0, 30, 7)
    adviser = Adviser(strategy, pool, Goal(), 0)
    advice = adviser.advise(imported(truth, np.setdiff1d(np.arange(30), rest)))
    assert np.abs(advice.forecast.mean - truth)[rest].mean() < 1
    assert (advice.forecast.distance > 0).all() and {pick.row for pick in advice.picks} <= {*rest, 30}
    model.save(adviser.model, tmp_path / "model")
    again = model.load(tmp_path / "model")
    assert again.graphs and not again.flat
    assert again.forecast(features.iloc[rest], cheap.iloc[rest]).upper == pytest.approx(
        advice.forecast.upper[rest], abs=1e-3
    )


def test_it_cannot_start_from_labels_without_graphs(make_pool, imported):
    pool, truth = make_pool(20)
    earlier = Adviser("default", pool, Goal(), 0)
    earlier.advise(imported(truth, range(5)))
    with pytest.raises(InputError, match="start-from"):
        Adviser("delta-ml", pool, Goal(), 0, earlier.model)


def test_the_ensemble_adds_networks_only_with_many_labels(imported, tmp_path, monkeypatch):
    strings = [f"{left}C{right}" for left in ("C", "O", "N", "F") for right in ("C", "O", "N", "C#N")]
    features = describe([ionised(smiles) for smiles in [*strings, None]], graphs=True)
    cheap = pd.DataFrame({"dft": np.linspace(200, 230, len(features))})
    truth = cheap.dft.to_numpy() + 3 * features["composition/O"].to_numpy()
    pool, ledger = Pool(features, cheap, np.ones(len(truth), dtype=bool)), imported(truth, range(14))
    default, few = (Adviser(strategy, pool, Goal(), 0).advise(ledger) for strategy in ("default", "ensemble"))
    monkeypatch.setattr(blend, "FEWEST_LABELS", 10)
    adviser = Adviser("ensemble", pool, Goal(), 0)
    mean = adviser.advise(ledger).forecast.mean
    assert few.picks == default.picks and (few.forecast.mean == default.forecast.mean).all()
    assert (mean != default.forecast.mean).tolist() == [True] * 16 + [False]  # the last row has no graph
    assert np.abs(mean - truth)[14:16].max() < 1.5
    model.save(adviser.model, tmp_path / "model")
    again = model.load(tmp_path / "model").forecast(features.iloc[14:], cheap.iloc[14:])
    assert again.mean == pytest.approx(mean[14:], abs=1e-3)


@pytest.mark.parametrize(("strategy", "flat"), [("delta-ml+", False), ("ensemble", False), ("ensemble", True)])
@pytest.mark.parametrize("strings", [["[H][H]", None, "C(("], ["[He]", "O", "Cl[Fe]Cl"]])
def test_rows_with_few_atoms_or_none_get_a_forecast(strategy, flat, strings, imported, monkeypatch):
    monkeypatch.setattr(convolution, "Schedule", lambda: replace(SMALL, epochs=2, fewest_steps=2))
    features = describe([ionised(smiles) for smiles in strings], flat=flat, graphs=True)
    pool = Pool(features, pd.DataFrame({"dft": [1.0, 2, 3]}), np.ones(3, dtype=bool))
    assert np.isfinite(Adviser(strategy, pool, Goal(), 0).advise(imported([2, 4], range(2))).forecast.upper).all()
