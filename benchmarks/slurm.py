"""A campaign through sbatch that loses a block in mid-calculation, and then its controller. See slurm_cluster.sh."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from ccladder.orchestrator import Campaign
from ccladder.orchestrator.execution.leftovers import job_name
from ccladder.orchestrator.folder import Folder
from ccladder.workers.outcomes import read_outcome

ROOT = Path(__file__).resolve().parent.parent
PROFILE = """
provider = "slurm"
address = "127.0.0.1"
workers = 1
memory = "1GB"
walltime = "30min"
poll = "2s"
[cheap]
memory = "800MB"
"""


def slurm(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def main() -> None:
    os.chdir(tempfile.mkdtemp(prefix="slurm-campaign-"))
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    Path("site.toml").write_text(PROFILE)
    Path("pool.smi").write_text("O\nN\nc1ccoc1\nF\n")  # furan's cation takes long enough to be caught under way
    options = ["--property", "vertical-ip", "--reference", "ccsd(t)/cc-pvdz//xtb", "--ladder", "none"]
    options += ["--target", "0.001 eV", "--site", "site.toml", "--dir", "campaign"]
    controller = slurm("sbatch", "--parsable", ROOT / "deploy" / "controller.sbatch", "pool.smi", *options)

    def under_way() -> set[Path]:
        """The attempts that have reported some seconds of work, and no end."""
        outcomes = {folder: read_outcome(folder) for folder in Path("campaign/attempts").glob("*/*")}
        return {folder for folder, o in outcomes.items() if o and o.cause == "lost" and o.core_seconds > 4}

    def wait_for(condition: Callable[[], object]) -> None:
        while not condition():
            assert controller in slurm("squeue", "-h", "-o", "%i").split(), Path(f"slurm-{controller}.out").read_text()
            time.sleep(0.5)

    wait_for(under_way)
    caught, blocks = under_way(), set(slurm("squeue", "-h", "-t", "R", "-o", "%i").split()) - {controller}
    slurm("scancel", *blocks)
    print(f"Cancelled the blocks {sorted(blocks)} in the middle of a calculation", flush=True)
    wait_for(lambda: under_way() - caught)
    # As a controller that was killed would leave it. The cheap pool has no more work by now.
    name = job_name(Folder("campaign").identity().id, "cheap")
    slurm("sbatch", "--hold", f"--job-name={name}", "--wrap", "true")
    slurm("scontrol", "requeue", controller)
    print("Requeued the controller in the middle of the next attempt, with a left-over job in the queue", flush=True)
    wait_for(lambda: Campaign("campaign").status()["state"] == "target-met")
    time.sleep(10)
    attempts, left = Campaign("campaign").attempts(), slurm("squeue", "-h")
    repeats = attempts[attempts["cause"].isna()]["key"].duplicated().sum()
    print(Path(f"slurm-{controller}.out").read_text(), Path("campaign/campaign.log").read_text(), sep="\n")
    lost = attempts[attempts["cause"].notna()]
    print(lost[["label", "cause", "core_seconds", "reason"]].to_string(index=False))
    print(f"{len(attempts)} attempts, {len(lost)} lost, {repeats} repeated; jobs left: {left or 0}")
    finished = {folder.parent.name for folder in caught} <= set(attempts["key"][attempts["cause"].isna()])
    sys.exit(bool(repeats or left) or not finished or not (lost["core_seconds"] > 4).any())


if __name__ == "__main__":
    main()
