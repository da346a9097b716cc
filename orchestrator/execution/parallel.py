"""Work that is as wide as the pool, shared out by Dask once it is more than one partition."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count

from ccladder.chem.errors import CcladderError, InputError
from ccladder.chem.roster import in_turn
from ccladder.orchestrator.settings.spec import Resources
from ccladder.workers.tether import die_with_parent

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@dataclass(frozen=True)
class Parallel:
    cores: int
    #: Of a dask.distributed scheduler, whose workers must see the campaign's folder.
    address: str | None = None

    @classmethod
    def of(cls, resources: Resources) -> "Parallel":
        """A replay's workers are simulated, and a site's are elsewhere."""
        if resources.dask and not find_spec("distributed"):
            raise InputError("a Dask scheduler needs an extra: pip install 'ccladder[distributed]'")
        local = not resources.site and not getattr(resources, "replay", False)
        return cls(min(resources.workers if local and resources.workers else cpu_count(), cpu_count()), resources.dask)

    def processes(self, function: Callable[[Any], Any], arguments: Sequence[Any]) -> list[Any]:
        if self.address or min(self.cores, len(arguments)) < 2:
            return self.threads(function, arguments)
        # loky's processes, unlike those of multiprocessing, do not run the user's script again.
        pool = ProcessPoolExecutor(min(self.cores, len(arguments)), env=ONE_THREAD, initializer=die_with_parent)
        try:
            return _compute(function, arguments, scheduler=pool, chunksize=1)
        except BrokenProcessPool:
            raise CcladderError(
                "a process died while it read candidates; if memory is short, lower --workers"
            ) from None
        finally:
            pool.shutdown(kill_workers=True)

    def threads(self, function: Callable[[Any], Any], arguments: Sequence[Any]) -> list[Any]:
        """For work that releases the interpreter's lock."""
        if len(arguments) < 2 or (self.cores < 2 and not self.address):
            return in_turn(function, arguments)
        if not self.address:
            return _compute(function, arguments, scheduler="threads", num_workers=self.cores)
        from distributed import Client, KilledWorker

        try:
            client = Client(self.address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise CcladderError(f"the Dask scheduler {self.address} cannot be reached: {error}") from None
        with client, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # advice that a user cannot act on
            try:
                return _compute(function, arguments, scheduler=client)
            except (KilledWorker, CancelledError) as error:
                raise CcladderError(f"Dask lost its workers or its scheduler: {error}") from None


def _compute(function: Callable[[Any], Any], arguments: Sequence[Any], **options: Any) -> list[Any]:
    import dask

    # Bound into the function, an argument is not searched for further tasks.
    return list(
        dask.compute(*(dask.delayed(partial(function, argument), pure=False)() for argument in arguments), **options)
    )
