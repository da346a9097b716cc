"""Batch jobs that an earlier controller left, which would hold their nodes or their places in the queue for nothing."""

import logging
import os
import subprocess
from contextlib import suppress

from ccladder.chem.errors import InputError
from ccladder.orchestrator.settings.site import load_site
from ccladder.orchestrator.settings.spec import Resources

log = logging.getLogger(__name__)


def job_name(campaign: str, pool: str) -> str:
    return f"ccladder-{campaign[:12]}-{pool}"


def cancel_leftovers(campaign: str, earlier: Resources) -> None:
    """Only for the holder of the lease. `earlier` is where the last controller ran, whose profile may be gone."""
    pools = {}
    with suppress(InputError):
        pools = load_site(earlier) if earlier.site else {}
    for name, pool in pools.items():
        if pool.provider == "slurm":
            command = ["scancel", f"--user={os.getuid()}", f"--name={job_name(campaign, name)}"]
            command += [f"--clusters={pool.options['clusters']}"] if pool.options.get("clusters") else []
            try:
                subprocess.run(command, capture_output=True, timeout=120, check=True)
            except (OSError, subprocess.SubprocessError) as error:
                log.warning("left-over batch jobs could not be cancelled: %s", error)
