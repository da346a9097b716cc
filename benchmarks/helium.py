"""The findings of Duan, Chu, Nandy and Kulik (2022), tested on examples/helium: python benchmarks/helium.py"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from ccladder.chem.multireference import DIAGNOSTICS, LABELS
from ccladder.chem.readers.inputs import read_candidates
from ccladder.models.features import describe
from ccladder.models.records import EXTRAS, StateView, Subject, series_numbers
from ccladder.models.validation import Validation

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "helium"
FUNCTIONALS = ["blyp", "pbe", "pbe0", "b3lyp"]


def cancellation(table: pd.DataFrame, low: pd.DataFrame, high: pd.DataFrame) -> None:
    measures = {"difference": (high["pct_ecorr"] - low["pct_ecorr"]).abs(), "sum": high["pct_ecorr"] + low["pct_ecorr"]}
    for level in ("ccsd", "b3lyp"):
        error = (table[level] - table["ccsd_t"]).abs()
        said = ", ".join(f"{error.corr(measure):.2f} with the {name}" for name, measure in measures.items())
        print(f"{level}: MAE {error.mean():.1f}; r = {said} of %Ecorr[(T)], over {error.count()} complexes")


def feature_set_errors(table: pd.DataFrame, sets: dict[str, list[str]]) -> pd.DataFrame:
    """Mean absolute errors in kcal/mol, as medians of three seeds. `shifted` is the best level plus a constant."""
    table = table[np.isfinite(table["reference"])].reset_index(drop=True)
    features, values = describe(list(table["subject"])), table["reference"].to_numpy(float)
    splits, rows = {"by series": series_numbers(table["series"]), "at random": None}, []
    for name, columns in sets.items():
        cheap = table[columns].astype(float)
        gaps = cheap.loc[:, ~cheap.columns.str.startswith(f"{EXTRAS}/")].sub(values, axis=0)
        row = {"set": name, "rows": len(table), "raw": gaps.abs().mean().min()}
        row["shifted"] = (gaps - gaps.median()).abs().mean().min()
        for strategy, (split, groups) in product(("paper", "default"), splits.items()):
            errors = [Validation.of(features, cheap, values, groups, strategy, seed).error for seed in range(3)]
            row[f"{strategy}, {split}"] = np.median(errors)
        rows.append(row)
    return pd.DataFrame(rows).set_index("set")


def feature_sets(table: pd.DataFrame, low: pd.DataFrame, high: pd.DataFrame) -> None:
    subjects = {
        c.id: Subject(
            None,
            tuple(StateView(s, f.charge, f.multiplicity, f.geometry) for s, f in zip((-1, 1), c.frames, strict=True)),
            c.oxidation_state,
        )
        for c in read_candidates(EXAMPLE / "structures.xyz")
    }
    table, columns, sets = table.assign(subject=pd.Series(subjects), reference=table["ccsd_t"]), [], {}
    for method, levels in {"dft": FUNCTIONALS, "mp2": ["mp2"], "ccsd": ["ccsd"]}.items():
        names = list(DIAGNOSTICS[method])
        pairs = {"sum": high[names] + low[names], "difference": high[names] - low[names]}
        extras = pd.concat([part.add_prefix(f"{EXTRAS}/{name}_") for name, part in pairs.items()], axis=1)
        table, columns = table.join(extras), [*columns, *levels, *extras]
        sets[f"paper-{method}"] = columns
    print(feature_set_errors(table, sets).round(1).to_string())


def transfer(metals: pd.DataFrame, organics: pd.DataFrame) -> None:
    """How well a line through the organics gives the complexes' %Ecorr[(T)]. Their median alone is the baseline."""
    rows = {"none": {"error": (metals["pct_ecorr"] - organics["pct_ecorr"].median()).abs().mean()}}
    for name in (name for name in LABELS if name in metals and name in organics and name != "pct_ecorr"):
        theirs, ours = (table[[name, "pct_ecorr"]].dropna() for table in (organics, metals))
        errors = np.polyval(np.polyfit(theirs[name], theirs["pct_ecorr"], 1), ours[name]) - ours["pct_ecorr"]
        ranks = [table.corr("spearman").iat[0, 1] for table in (theirs, ours)]
        rows[LABELS[name]] = {"organics": ranks[0], "complexes": ranks[1], "states": len(ours)}
        rows[LABELS[name]] |= {"bias": errors.mean(), "error": errors.abs().mean()}
    print(pd.DataFrame(rows).T.round(2).to_string())


def main() -> None:
    table, states = (pd.read_csv(EXAMPLE / f"{name}.csv", index_col="id") for name in ("table", "states"))
    low, high = (states[~states.index.duplicated(keep)] for keep in ("first", "last"))
    cancellation(table, low, high)
    transfer(states.drop_duplicates(), pd.read_csv(EXAMPLE / "organics.csv"))
    feature_sets(table, low, high)


if __name__ == "__main__":
    main()
