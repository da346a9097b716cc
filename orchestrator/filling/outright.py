"""Computing every level for every candidate, with no campaign."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from uuid import uuid4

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


@contextmanager
def _scratch_dispatcher(resources: Resources, keep: Path | None, db: str | None) -> Iterator[Dispatcher]:
    """Batch jobs cannot see this machine's temporary folder."""
    with ExitStack() as stack:
        scratch = partial(tempfile.TemporaryDirectory, prefix="ccladder-", dir=Path.cwd() if resources.site else None)
        folder = keep.resolve() if keep else Path(stack.enter_context(scratch()))
        folder.mkdir(parents=True, exist_ok=True)
        # Under a new name, what failed before is tried again.
        store = Store(stack.enter_context(closing(Database(db or folder / "results.db"))), uuid4().hex)
        store.create("", [])
        stack.enter_context(store.lease())
        yield stack.enter_context(closing(Dispatcher(store, folder, load_site(resources))))


def fill_all(
    candidates: Roster,
    ladder: dict[str, Recipe],
    resources: Resources,
    progress: Counter | None,
    keep: Path | None = None,
    db: str | None = None,
) -> dict[tuple[int, str], Filled]:
    """`keep` is a folder in which the calculations stay for another call, or in the database `db`."""
    jobs = [(row, level) for row in reversed(range(len(candidates))) for level in ladder]
    total, filled = len(jobs), dict[tuple[int, str], Filled]()
    with _scratch_dispatcher(resources, keep, db) as dispatcher:
        filler = LiveFiller(candidates, ladder, Prices(candidates, ladder, (), dispatcher.memory), dispatcher)
        while len(filled) < total:
            while jobs and filler.has_room():
                filler.start(*jobs.pop())
            try:
                filled |= {(result.row, result.level): result for result in filler.collect(0.2)}
            except SiteError as error:  # there is no campaign to resume, so what is done is handed over
                if not filled:
                    raise
                detail = Detail((f"not computed: {error}",))
                return {
                    job: Filled(*job, None, 0.0, detail) for job in product(range(len(candidates)), ladder)
                } | filled
            if progress:
                progress(len(filled), total)
    return filled
