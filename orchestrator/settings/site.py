"""Where calculations run: a site profile, or this machine."""

import ipaddress
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import psutil
from loky import cpu_count
from pydantic import BaseModel, ConfigDict, Field, model_validator

from ccladder.chem.errors import CcladderError, InputError
from ccladder.orchestrator.settings.options import checked, duration, parse_memory, read_toml, validated
from ccladder.orchestrator.settings.programs import Program, located
from ccladder.orchestrator.settings.spec import Resources
from ccladder.workers.calculations import Limits

LOCAL = "local"
_LEAST_MEMORY = 3 * 2**29  # for a worker, unless the user sets their number
_RESERVED = 2**30  # for the controller and the system

Count = Annotated[int, Field(ge=1, le=4096)]
Duration = Annotated[str, checked(duration)]


class SiteError(CcladderError):
    """The workers or their machine are at fault, not a candidate."""


class WorkerPool(BaseModel):
    """Workers that are alike. docs/clusters.md describes each key."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    provider: str = LOCAL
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

    def limits(self) -> Limits:
        timeout = duration(self.timeout) if self.timeout else None
        return Limits(parse_memory(str(self.memory)), self.threads, timeout, self.device, self.scratch)

    def listening_address(self) -> str:
        """Found without asking any other host."""
        if self.provider == LOCAL:
            return "127.0.0.1"
        for entry in psutil.net_if_addrs().get(str(self.address), []):
            if entry.family == socket.AF_INET:
                return entry.address
        try:
            return str(ipaddress.ip_address(str(self.address)))
        except ValueError:
            names = ", ".join(psutil.net_if_addrs())
            raise InputError(
                f"address: {self.address!r} is neither an IP address nor an interface here ({names})"
            ) from None


def _machine_memory() -> int:
    """What is left for workers, within the limit of a container."""
    sizes = [psutil.virtual_memory().total]
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            sizes.append(int(Path("/sys/fs/cgroup", limit).read_text()))
    return max(int(0.85 * min(sizes)) - _RESERVED, 2**29)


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
