"""How busy the controller keeps 256 slots, refits included. Timers stand in for Parsl and the chemistry.

python benchmarks/busy_slots.py [DATA]
"""

import sys
import tempfile
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import pandas as pd

from ccladder.chem.geometry import Geometry
from ccladder.orchestrator import Campaign
from ccladder.orchestrator.execution import dispatch
from ccladder.orchestrator.settings.site import WorkerPool
from ccladder.workers.calculations import Calculation, Limits, Orbitals, Outcome, Result

SLOTS, MEAN_SECONDS = 256, 10.0


class Sleepers:
    def __init__(self, pool: WorkerPool, folder: Path, name: str) -> None:
        self._free = threading.Semaphore(pool.slots)

    def submit(self, task: Calculation, limits: Limits, folder: Path) -> "Future[Outcome]":
        future: Future[Outcome] = Future()

        def work() -> None:
            rng = np.random.default_rng(int(task.key, 16))
            with self._free:
                started = time.time()
                time.sleep(seconds := MEAN_SECONDS * rng.uniform(0.5, 1.5))
            energies = dict.fromkeys(["hf", "mp2", task.method], 0.3 * task.charge + rng.normal(0, 0.01))
            geometry: Geometry | None = task.geometry
            result = Result(energies, geometry, (Orbitals(task.basis, ""),))
            future.set_result(Outcome(task.key, result, core_seconds=seconds, started=started, ended=started + seconds))

        threading.Thread(target=work, daemon=True).start()
        return future

    def tend(self, backlog: int) -> None:
        return None

    def close(self) -> None:
        return None


def main() -> None:
    data = Path(sys.argv[1] if sys.argv[1:] else "../shared/data") / "ip3405"
    dispatch.Transport = Sleepers
    with tempfile.TemporaryDirectory() as folder:
        campaign = Campaign.run(
            pd.read_csv(data / "candidates.csv")[:1500],
            structures=data / "structures.xyz",
            dir=folder,
            property="vertical-ip",
            reference="ccsd(t)/cc-pvdz",
            cheap="b3lyp",
            units="eV",
            target="none",
            budget=900,
            workers=SLOTS,
            memory="64GB",
        )
        attempts = campaign.attempts()
    # There is work for every slot from the first task until the final candidates are requested.
    starts = attempts["started"].sort_values().to_numpy()
    first, last = starts[0], starts[-3 * SLOTS]
    busy = (attempts["ended"].clip(first, last) - attempts["started"].clip(first, last)).sum()
    print(f"{len(attempts)} tasks; over {last - first:.0f} s the slots were busy {busy / SLOTS / (last - first):.1%}")


if __name__ == "__main__":
    main()
