"""Where calculations run: a site profile, or this machine."""

import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import psutil
from loky import cpu_count
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from ccladder.chem.errors import CcladderError, InputError
from ccladder.orchestrator.settings.options import checked, duration, parse_memory, read_toml, validated
from ccladder.orchestrator.settings.programs import Program, located
from ccladder.orchestrator.settings.spec import Resources
from ccladder.workers.calculations import Limits

LOCAL = "local"
#: And the names of their providers in Parsl.
SCHEDULERS = {name.lower(): name for name in ("Slurm", "PBSPro", "LSF", "GridEngine", "Torque", "Condor")}
_LEAST_MEMORY = 3 * 2**29  # for a worker, unless the user sets their number
_RESERVED = 2**30  # for the controller and the system

Count = Annotated[int, Field(ge=1, le=4096)]
Duration = Annotated[str, checked(duration)]


class SiteError(CcladderError):
    """The workers or their machine are at fault, not a candidate."""


def _provider(text: str) -> str:
    if (name := text.lower().removesuffix("provider")) not in (LOCAL, *SCHEDULERS):
        raise InputError(f"{text!r} is not one of {', '.join([LOCAL, *SCHEDULERS])}")
    return name


class WorkerPool(BaseModel):
    """Workers that are alike. docs/clusters.md describes each key."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    provider: Annotated[str, AfterValidator(_provider)] = LOCAL
    workers: Count | None = None
    threads: Count = 1
    memory: Annotated[str, checked(parse_memory)] | None = None
    timeout: Duration | None = None
    device: Literal["cpu", "cuda"] = "cpu"
    scratch: str | None = None
    blocks: Count = 1
    walltime: Duration = "4h"
    poll: Duration = "30s"
    address: str | None = None
    setup: str = ""
    python: str = sys.executable
    options: dict[str, Any] = {}
    levels: dict[str, Program] = {}

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.provider != LOCAL and (
            missing := [k for k in ("workers", "memory", "address") if not getattr(self, k)]
        ):
            raise InputError(f"the provider {self.provider} needs {' and '.join(missing)}")
        return self

    def sized(self, share: int) -> Self:
        """Fill in what suits this machine, of which this pool may have one part in `share`."""
        if self.provider != LOCAL:
            return self
        total = _machine_memory() // share
        fitting = total // (parse_memory(self.memory) if self.memory else _LEAST_MEMORY)
        workers = self.workers or max(min(cpu_count() // share // self.threads, fitting), 1)
        memory = self.memory or f"{total // workers >> 20}MB"
        return self.model_copy(update={"workers": workers, "memory": memory, "blocks": 1})

    @property
    def slots(self) -> int:
        return (self.workers or 1) * self.blocks

    @property
    def cores(self) -> int:
        """Of one block."""
        return (self.workers or 1) * self.threads

    def working_time(self) -> float:
        """The seconds for which a batch job takes new work."""
        walltime = duration(self.walltime)
        return walltime - min(walltime / 10, 300)

    def limits(self) -> Limits:
        timeout = duration(self.timeout) if self.timeout else None
        return Limits(parse_memory(str(self.memory)), self.threads, timeout, self.device, self.scratch)

    def listening_address(self) -> str:
        """Found without asking any other host. Parsl would wait two minutes on one that it cannot listen at."""
        if self.provider == LOCAL:
            return "127.0.0.1"
        interfaces = psutil.net_if_addrs()
        for name, entries in interfaces.items():
            for entry in entries:
                named = name == self.address and entry.family == socket.AF_INET
                if named or (entry.address == self.address and entry.family != psutil.AF_LINK):
                    return entry.address
        raise InputError(
            f"address: {socket.gethostname()} has no interface or IP address {self.address!r}; "
            f"its interfaces are {', '.join(interfaces)}"
        )


def cgroup_memory(root: Path = Path("/sys/fs/cgroup"), own: Path = Path("/proc/self/cgroup")) -> list[int]:
    """The limits of this process's control groups and those above them: a container's, a batch job's or a login's."""
    files, limits = [], []
    for line in own.read_text().splitlines() if own.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "memory"):  # versions 2 and 1
            name, group = "memory.limit_in_bytes" if controllers else "memory.max", Path(path.lstrip("/"))
            files += [root / controllers / folder / name for folder in (group, *group.parents)]
    for file in files:
        with suppress(OSError, ValueError):  # "max"
            limits.append(int(file.read_text()))
    return limits


def _machine_memory() -> int:
    """What is left for workers."""
    return max(int(0.85 * min([psutil.virtual_memory().total, *cgroup_memory()])) - _RESERVED, 2**29)


def load_site(resources: Resources) -> dict[str, WorkerPool]:
    """The `main` pool, and any `cheap` one. Options come before the profile, and that before this machine's size."""
    profile = read_toml(resources.site) if resources.site else {}
    if resources.site and "levels" in profile:
        profile["levels"] = located(profile["levels"], resources.site)
    cheap = profile.pop("cheap", None)
    if not isinstance(cheap, dict | None):
        raise InputError(f"{resources.site}: cheap must be a table, headed [cheap]")
    tables = {"main": profile | resources.model_dump(include={"workers", "threads", "memory"}, exclude_none=True)}
    tables |= {} if cheap is None else {"cheap": profile | cheap}
    pools = {name: validated(WorkerPool, table, f"{resources.site}: ") for name, table in tables.items()}
    share = sum(pool.provider == LOCAL for pool in pools.values())
    return {name: pool.sized(share) for name, pool in pools.items()}
