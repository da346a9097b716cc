"""Computing every level for every candidate, with no campaign."""

import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from ccladder.chem.errors import InputError
from ccladder.chem.roster import Roster
from ccladder.db.connection import Database
from ccladder.db.records import Detail
from ccladder.db.store import Store
from ccladder.orchestrator.calls import Counter
from ccladder.orchestrator.execution.dispatch import Dispatcher
from ccladder.orchestrator.filling.fillers import Filled
from ccladder.orchestrator.filling.live import LiveFiller
from ccladder.orchestrator.recipes import Recipe
from ccladder.orchestrator.recipes.prices import Prices
from ccladder.orchestrator.settings.site import SiteError, load_site
from ccladder.orchestrator.settings.spec import Resources


def fill_all(
    candidates: Roster,
    ladder: dict[str, Recipe],
    resources: Resources,
    progress: Counter | None,
    keep: Path | None = None,
    db: str | None = None,
) -> dict[tuple[int, str], Filled]:
    """`keep` is a folder in which the calculations stay for another call, or in the database `db`.

    Without it they stay only if this call is cut short, so that repeating it goes on from them.
    """
    every = [(row, level) for row in range(len(candidates)) for level in ladder]
    jobs, filled, pools = every[::-1], dict[tuple[int, str], Filled](), load_site(resources)
    try:
        with ExitStack() as stack:
            folder = stack.enter_context(nullcontext(keep.resolve()) if keep else _unfinished(candidates, ladder))
            folder.mkdir(parents=True, exist_ok=True)
            # Under a new name, what failed before is tried again.
            store = Store(stack.enter_context(closing(Database(db or folder / "results.db"))), uuid4().hex)
            store.create("", [])
            stack.enter_context(store.lease())
            dispatcher = stack.enter_context(closing(Dispatcher(store, folder, pools)))
            filler = LiveFiller(candidates, ladder, Prices(candidates, ladder, (), dispatcher.memory), dispatcher)
            while len(filled) < len(every):
                while jobs and filler.has_room():
                    filler.start(*jobs.pop())
                filled |= {(result.row, result.level): result for result in filler.collect(0.2)}
                if progress:
                    progress(len(filled), len(every))
    except SiteError as error:  # what is done is handed over
        if not filled:
            raise
        return {job: Filled(*job, None, 0.0, Detail((f"not computed: {error}",))) for job in every} | filled
    return filled


@contextmanager
def _unfinished(candidates: Roster, ladder: dict[str, Recipe]) -> Iterator[Path]:
    """A folder that is named after the work, and is removed once that is done. Batch jobs can see it too."""
    work = re.sub(r" at 0x\w+", "", repr(ladder)) + "".join(candidates.records)  # a function's address varies
    folder = Path(f"ccladder-unfinished-{hashlib.sha256(work.encode()).hexdigest()[:8]}").resolve()
    new = not folder.exists()
    with ExitStack() as stack:
        try:
            folder.mkdir(exist_ok=True)
            fcntl.flock(stack.enter_context((folder / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:  # nothing can be written or locked here, or the same work is under way
            here = folder.parent if os.access(folder.parent, os.W_OK) and not new else None
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="ccladder-", dir=here)))
        try:
            yield folder
        except InputError:
            if new:  # it was refused before it began
                shutil.rmtree(folder, ignore_errors=True)
            raise
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # NFS keeps a stand-in for the lock until it is closed
        folder.rmdir()
