"""A live campaign on examples/ip150 from an empty database, against the reference on every molecule.

python benchmarks/flagship.py [--seed N] [--sample N]

The campaign's cost is the processor time of every process that it starts, from the command to its end. PySCF's wheel
is timed on a random sample, and scaled to the pool by our own timings of the same molecules.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from peers import make_job, run_engine

from ccladder.chem.readers.inputs import read_candidates
from ccladder.orchestrator import Campaign

FOLDER = Path(__file__).resolve().parent.parent / "examples" / "ip150"


def live(table: pd.DataFrame, seed: int, workers: int) -> float:
    folder, began = tempfile.mkdtemp(prefix="flagship-"), time.time()
    options = ["--property", "vertical-ip", "--dir", folder, "--seed", str(seed), "--workers", str(workers)]
    command = [sys.executable, "-m", "ccladder.orchestrator", "run", str(FOLDER / "structures.xyz"), *options]
    subprocess.run([*command, "--units", "kcal/mol"], check=True)
    seconds, campaign = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), Campaign(folder)
    results = campaign.results().set_index("id")
    error = (results["value"] - table["ccsd_t_cbs"]).abs()
    print(campaign.ledger().groupby(["level", "why"])["core_seconds"].agg(["size", "sum"]).round().to_string())
    print(f"{campaign.status()['state']} in {seconds:.0f} core-seconds and {time.time() - began:.0f} s, in {folder}")
    repeat, attempts = error[results["source"] == "computed"].max(), campaign.attempts()
    print(f"True MAE {error.mean():.2f} kcal/mol; computed values repeat within {repeat:.3f}")
    busy = (attempts["ended"] - attempts["started"]).sum() / (attempts["ended"].max() - attempts["started"].min())
    print(f"From the first calculation to the last, the workers were busy {busy / workers:.1%} of the time")
    return seconds


def wheel_factor(table: pd.DataFrame, size: int) -> float:
    candidates = {candidate.id: candidate for candidate in read_candidates(FOLDER / "structures.xyz")}
    sample, theirs = table.sort_index().sample(size, random_state=0), 0.0
    for name, own in sample["reference_alone"].items():
        geometry = candidates[str(name)].frames[0].geometry
        seconds = sum(run_engine("wheel_composite", make_job(geometry, q, q + 1))["seconds"] for q in (0, 1))
        print(f"{name}: {seconds:.0f} s with the wheel, {own:.1f} s with ours", flush=True)
        theirs += seconds
    return theirs / sample["reference_alone"].sum()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=2, help="0 skips the campaign")
    parser.add_argument("--sample", type=int, default=6, help="molecules for the wheel; 0 skips it")
    options = parser.parse_args()
    table = pd.read_csv(FOLDER / "table.csv", index_col="id")
    table["reference_alone"] = table["hf_seconds"] + table["ccsd_t_cbs_seconds"]  # it needs the state search too
    everything = table["reference_alone"].sum()
    print(f"The reference on all {len(table)} molecules takes {everything:.0f} core-seconds")
    if options.workers:
        print(f"Learning gives a factor of {everything / live(table, options.seed, options.workers):.2f}")
    if options.sample:
        print(f"The engine gives a factor of {wheel_factor(table, options.sample):.1f} over the wheel")


if __name__ == "__main__":
    main()
