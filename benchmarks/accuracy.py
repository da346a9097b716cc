"""Check `compute` against reference values: python benchmarks/accuracy.py [DATA] [--only NAME ...]"""

import argparse
import sys
from pathlib import Path

import pandas as pd

from ccladder.chem.units import KCAL_PER_HARTREE, kcal_per
from ccladder.orchestrator import Campaign

SMALL_MOLECULES = [f"qm9-{number:06}" for number in (2, 3, 5, 6, 8, 9, 11, 15, 17, 18)]


def errors(computed: pd.DataFrame, expected: pd.Series) -> pd.Series:
    found = computed.set_index("id")["value"] - expected
    print(found.round(3).to_string(), file=sys.stderr)
    return found.abs()


def vertical(data: Path, name: str, column: str, method: str, workers: int | None) -> float:
    expected = pd.read_csv(data / "reference" / f"{name}.csv", index_col="id")[column]
    source = data / "reference" / f"{name}.xyz"
    computed = Campaign.compute(source, "vertical-ip", f"{method}/cc-pvdz", "kcal/mol", workers=workers)
    return errors(computed, expected).max(skipna=False)


def iron(data: Path, workers: int | None) -> float:
    expected = pd.read_csv(data / "reference" / "fe-he6.csv")["ccsd_t"]
    computed = Campaign.compute(data / "reference" / "fe-he6.xyz", "energy", "ccsd(t)/tz-dz", "Eh", workers=workers)
    return abs((computed["value"] - expected).diff().iat[1]) * KCAL_PER_HARTREE


def adiabatic(data: Path, workers: int | None) -> float:
    table = pd.read_csv(data / "ip3405" / "candidates.csv", index_col="id").loc[SMALL_MOLECULES]
    computed = Campaign.compute(table[["smiles"]], "adiabatic-ip", units="kcal/mol", workers=workers)
    print(f"{computed['core_seconds'].sum():.0f} core-seconds", file=sys.stderr)
    return errors(computed, (table["g4mp2"] - table["zpe_change"]) * kcal_per("eV")).mean(skipna=False)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", nargs="*")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    data, workers = options.data, options.workers
    checks = {  # the limit in kcal/mol, and what is held to it
        "vertical-ip": (0.1, lambda: vertical(data, "vertical-ip", "ccsd_t", "ccsd(t)", workers)),
        "vertical-ip-ccsd": (0.1, lambda: vertical(data, "vertical-ip", "ccsd", "ccsd", workers)),
        "vertical-ip-hf": (0.1, lambda: vertical(data, "vertical-ip", "hf", "hf", workers)),
        "vertical-ip-b3lyp": (0.1, lambda: vertical(data, "vertical-ip", "b3lyp", "b3lyp", workers)),
        "hard-cations": (0.3, lambda: vertical(data, "hard-cations", "ccsd_t", "ccsd(t)", workers)),
        "fe-he6": (0.15, lambda: iron(data, workers)),
        "adiabatic-ip": (1.2, lambda: adiabatic(data, workers)),
    }
    missed = False
    for name in options.only or checks:
        limit, measure = checks[name]
        error = measure()
        missed |= not error <= limit
        print(f"{name}: {error:.3f} kcal/mol (limit {limit})", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
