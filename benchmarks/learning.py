"""Labels needed, interval coverage, screening and the ladder's saving, all through replays from a cold start."""

import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from learning_pools import IP_ONE, IP_THREE, ROOT, SPIN, Table, parser, record

from ccladder.models.adviser import Adviser
from ccladder.models.records import Goal, Pool, Request
from ccladder.orchestrator import Campaign

SEEDS = range(11, 16)
#: A pool, a target in kcal/mol, and the labels within which it should be reached.
CASES = ((IP_ONE, 1, 200), (IP_THREE, 1, 65), (IP_THREE, 0.5, 380), (SPIN, 2, 122), (SPIN, 1, 217))
Rows = Iterator[dict[str, Any]]


def measure(campaign: Campaign, truth: pd.Series) -> dict[str, float]:
    results = campaign.results("kcal/mol").assign(truth=truth)
    rest = results.query("source == 'predicted'")
    inside = rest.truth.between(rest.lower, rest.upper)
    return {
        "labels": len(results) - len(rest),
        "error": (results.value - results.truth).abs().mean(),
        "coverage": inside.mean(),
        "coverage_far": inside[rest.latent_distance >= rest.latent_distance.quantile(0.8)].mean(),
    }


def reference(table: Table, data: Path) -> pd.Series:
    return table.values(data)[table.reference]


def headline(data: Path) -> Rows:
    """The README's comparison."""
    for strategy, seed in product(("default", "paper"), SEEDS):
        with IP_ONE.campaign(data, target="none", budget=200, strategy=strategy, seed=seed) as campaign:
            found = measure(campaign.resume(), reference(IP_ONE, data))
        yield {"case": strategy, "seed": seed} | found


def budgets(data: Path) -> Rows:
    for (table, target, budget), seed in product(CASES, SEEDS):
        with table.campaign(data, target="none", budget=budget, seed=seed) as campaign:
            found = measure(campaign.resume(), reference(table, data))
        yield {"case": f"{table}, {target}", "seed": seed} | found


def stops(data: Path) -> Rows:
    for (table, target, _), seed in product(CASES, SEEDS):
        with table.campaign(data, target=f"{target} kcal/mol", seed=seed) as campaign:
            found = measure(campaign.resume(), reference(table, data))
            audits = (campaign.ledger().why == "audit").sum()
        yield {"case": f"{table}, {target}", "seed": seed, "audits": audits, "false": found["error"] > target} | found


def curves(data: Path) -> Rows:
    """One campaign per seed, resumed with ever larger budgets."""
    for table, strategy, seed in product((IP_ONE, IP_THREE, SPIN), ("default", "random", "paper"), SEEDS):
        with table.campaign(data, target="none", budget=25, strategy=strategy, seed=seed) as campaign:
            for budget in (25, 50, 100, 200, 300 if table is SPIN else 400):
                found = measure(campaign.resume(budget=budget), reference(table, data))
                yield {"case": f"{table}, {strategy}, {budget}", "seed": seed} | found


def screening(data: Path) -> Rows:
    truth = pd.read_csv(data / IP_ONE.folder / "candidates.csv")[IP_ONE.reference]
    searches = {
        "lowest 100": (40, truth.rank(method="first") <= 100),
        "between 8.9 and 9.1 eV": (450, truth.between(8.9, 9.1)),
    }
    for (find, (budget, actual)), seed in product(searches.items(), SEEDS):
        with IP_ONE.campaign(data, find=find, target="none", budget=budget, seed=seed) as campaign:
            results = campaign.resume().results()
        hit, chance, predicted = results.hit, results.hit_probability, results.source == "predicted"
        row = {"case": find, "seed": seed, "labels": (~predicted).sum()}
        row |= {"precision": actual[hit].mean(), "recall": hit[actual].mean()}
        for low, high in ((0.02, 0.2), (0.2, 0.8), (0.8, 0.98)):
            among = predicted & chance.between(low, high)
            row |= {
                f"rows_{low}": among.sum(),
                f"expected_{low}": chance[among].sum(),
                f"hits_{low}": actual[among].sum(),
            }
        yield row


def ladder(_: Path) -> Rows:
    """On the project's own table. A share is of the core-seconds of the reference on every molecule."""
    folder = ROOT / "examples" / "ip150"
    table = pd.read_csv(folder / "table.csv")
    for middle, seed in product((["fno"], []), range(21, 41)):
        with tempfile.TemporaryDirectory() as scratch:
            started = time.process_time()
            campaign = Campaign.replay(
                folder / "table.csv",
                "ccsd_t_cbs",
                structures=folder / "structures.xyz",
                cheap="hf,mp2",
                ladder=",".join(middle) or None,
                costs=",".join(f"{level}={level}_seconds" for level in ("hf", "mp2", *middle, "ccsd_t_cbs")),
                units="kcal/mol",
                target="1 kcal/mol",
                workers=2,
                seed=seed,
                dir=Path(scratch) / "campaign",
            )
            learning = time.process_time() - started
            spent = campaign.ledger().core_seconds.sum() + table.hf_seconds.sum() + table.mp2_seconds.sum() + learning
            found = measure(campaign, table.ccsd_t_cbs)
        row = {"case": "with FNO" if middle else "no middle rung", "seed": seed, "false": found["error"] > 1}
        yield row | {"share": spent / table.ccsd_t_cbs_seconds.sum(), "learning_seconds": learning} | found


def tuning(data: Path) -> Rows:
    """The paper's network on 200 random labels, with and without its search. The error is that of the other rows."""
    values = SPIN.values(data)
    pool = Pool(SPIN.features(data), values[list(SPIN.cheap)], np.ones(len(values), dtype=bool))
    truth = values[SPIN.reference].to_numpy()
    for tune, seed in product((False, True), SEEDS[:3]):
        labelled, rest = np.split(np.random.default_rng(seed).permutation(len(truth)), [200])
        ledger, started = [Request(row, "imported", "done", truth[row]) for row in labelled], time.process_time()
        errors = np.abs(Adviser("paper", pool, Goal(), seed, tune=tune).advise(ledger).forecast.mean - truth)
        row = {"case": "tuned" if tune else "untuned", "seed": seed}
        yield row | {"error": errors[rest].mean(), "seconds": time.process_time() - started}


def main() -> None:
    parts = {part.__name__: part for part in (headline, budgets, stops, screening, ladder, curves, tuning)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = arguments.parse_args()
    for name in options.only:
        runs = record(f"learning-{name}", list(parts[name](options.data))).drop(columns="seed")
        counts = [column for column in runs if column.startswith(("false", "rows_", "expected_", "hits_"))]
        rules = {column: "sum" if column in counts else "median" for column in runs if column != "case"}
        print(name, runs.groupby("case", sort=False).agg(rules).round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
