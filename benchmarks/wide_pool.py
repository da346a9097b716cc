"""Time and memory of a very wide pool: python benchmarks/wide_pool.py [ROWS] [--distributed]

The SMILES are enumerated from fragments, and the values made up from them. In a replay the reference is free.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

ENDS = "C N O F Cl OC NC N#C CC(=O) NC(=O) OC(=O) FC(F)(F) CS C1CC1 c1ccccc1 c1ccncc1 c1ccoc1 C=C C#C CN(C)"
LINKS = "C CC C(C) C(O) C(=O) C(F) C=C CO CN CS c1ccc(cc1) C1CC(C1) C(N) CC(=O)N c1ccc(o1)"
TAILS = "C N O F Cl C#N C=O C(=O)O C(N)=O c1ccccc1 C1CC1 OC N(C)C S C=C"


def write_pool(path: Path, size: int) -> None:
    rng, groups = np.random.default_rng(0), [text.split() for text in (ENDS, LINKS, LINKS, LINKS, TAILS)]
    shape = [len(group) for group in groups]
    picks = np.unravel_index(rng.choice(np.prod(shape), size, replace=False), shape)
    smiles = [
        "".join(parts) for parts in zip(*(np.array(g)[p] for g, p in zip(groups, picks, strict=True)), strict=True)
    ]
    cheap, shift = (sum(rng.normal(0, scale, n)[p] for n, p in zip(shape, picks, strict=True)) for scale in (5, 1))
    exact = cheap + shift + rng.normal(0, 0.3, size)
    pd.DataFrame({"smiles": smiles, "dft": 200 + cheap, "cc": 205 + exact}).round(3).to_csv(path, index=False)


def watch(*arguments: str | Path, until: Callable[[], bool] = bool) -> tuple[float, float]:
    """Seconds until `until` holds or the command ends, and the peak GB of all its processes."""
    began, peak, seconds = time.time(), 0, None
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
        seconds = seconds or (time.time() - began if until() else None)
        time.sleep(0.1)
    assert process.returncode == 0
    return seconds or time.time() - began, peak / 2**30


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("rows", nargs="?", type=int, default=1_000_000)
    parser.add_argument("--distributed", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write_pool(work / "pool.csv", options.rows)
        folder, ccladder, more = work / "campaign", ["-m", "ccladder.orchestrator"], []
        if options.distributed:
            from distributed import LocalCluster

            cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
            more = ["--dask", stack.enter_context(cluster).scheduler_address]
        start = ["replay", work / "pool.csv", "--cheap", "dft", "--reference", "cc", "--units", "kcal/mol", *more]

        def status() -> dict:
            return json.loads((folder / "status.json").read_text())

        def report(step: str, seconds: float, peak: float) -> None:
            print(f"{step}: {seconds:.1f} s, {peak:.2f} GB", flush=True)

        report("Loaded, with features", *watch(*ccladder, *start, "--dir", folder, "--target", "none", "--budget", "1"))
        report("1,000 labels chosen and learned", *watch(*ccladder, "resume", folder, "--budget", "1000"))
        print(f"Actual MAE {status()['error']['actual']:.2f}, estimated {status()['error']['estimate']:.2f} kcal/mol")
        report("Status", *watch(*ccladder, "status", folder))
        began = time.time()
        resumed = watch(*ccladder, "resume", folder, "--budget", "999", until=lambda: status()["state"] == "running")
        report("Resumed", *resumed)
        print(f"Refitted, rescored and saved in another {time.time() - began - resumed[0]:.1f} s")


if __name__ == "__main__":
    main()
