"""The Python API. Options have the names of the command line's, with _ for -."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast, get_args

from ccladder.chem.errors import InputError
from ccladder.orchestrator.calls import Counter, Progress, given, read_input
from ccladder.orchestrator.watching.view import CampaignView

if TYPE_CHECKING:
    import pandas as pd

    from ccladder.chem.readers.inputs import Source

# Each method imports what it needs, so that a quick command does not wait for the libraries of a slow one.


class Campaign(CampaignView):
    """A campaign's folder. `db` is only needed to give the password of its database."""

    def __init__(self, dir: str | Path, db: str | None = None) -> None:
        super().__init__(dir, db)
        self._pending: dict[str, Any] = {}

    @classmethod
    def create(cls, input: "Source", *, starting: bool = False, **options: Any) -> Self:
        """Check and store a campaign, or find the one that these options name. `resume` then runs it.

        `starting`: that will be at once, so its status says `running` meanwhile.
        """
        from ccladder.orchestrator.intake.creation import prepare

        folder, db, changes = prepare(input, options, starting)
        campaign = cls(folder.path, db)
        campaign._pending = changes
        return campaign

    @classmethod
    def run(cls, input: "Source", progress: Progress | None = None, **options: Any) -> Self:
        """Run a campaign to its end. `progress` is called with its status now and then."""
        return cls.create(input, starting=True, **options).resume(progress)

    @classmethod
    def replay(cls, table: "Source", reference: str, progress: Progress | None = None, **options: Any) -> Self:
        """Run a campaign whose reference values are looked up in a column of `table`."""
        return cls.run(table, progress, replay=True, reference=reference, **options)

    def resume(self, progress: Progress | None = None, **changes: Any) -> Self:
        """Go on to the end, perhaps with another goal, budget or place to run."""
        from ccladder.orchestrator.control.running import run_campaign
        from ccladder.orchestrator.stored import open_store

        changes, self._pending = self._pending | given(changes), {}
        with open_store(self._folder, self._db) as store:
            run_campaign(self._folder, store, changes, progress)
        return self

    def suggest(
        self, count: int = 20, output: str | Path | None = None, again: bool = False, progress: Progress | None = None
    ) -> "pd.DataFrame":
        """The next `count` candidates for a reference that is computed by hand, with their geometries under `xyz`.

        They are requested from now on. `again` requests none, and gives all those that have no value yet.
        """
        from ccladder.orchestrator.control import inbox
        from ccladder.orchestrator.control.running import run_campaign
        from ccladder.orchestrator.stored import load_roster, open_store, stored_spec
        from ccladder.orchestrator.tools import batch

        with open_store(self._folder, self._db) as store:
            batch.check_request(spec := stored_spec(store), count, output, self._folder.identity().sources)
            first: int | None = 0
            if not again:
                first = run_campaign(self._folder, store, {}, progress, count)
            elif inbox.waiting(self._folder):
                run_campaign(self._folder, store, {}, progress)
            decisions = [] if first is None else store.decisions()
            table = batch.batch_table(spec, load_roster(self._folder, store), decisions, first or 0)
        if output:
            batch.write_batch(table, Path(output))
        return table

    def stop(self, now: bool = False) -> None:
        """Tell the running controller to stop, at once or when the candidates it has started are done."""
        from ccladder.orchestrator.control import inbox

        if (status := self.status())["state"] != "running":
            raise InputError(f"the campaign is not running: it is {status['state']}")
        inbox.post(self._folder, inbox.Stop("stop", now, status["controller"]["since"]))

    def retry(self, cause: str | None = None) -> int:
        """Have the controller, or the next resume, request again what failed. Returns how many requests that is."""
        from ccladder.orchestrator.control import inbox
        from ccladder.orchestrator.stored import open_store
        from ccladder.workers.calculations import Cause

        if cause not in (None, *get_args(Cause)):
            raise InputError(f"cause: {cause!r} is not one of {', '.join(get_args(Cause))}")
        with open_store(self._folder, self._db) as store:
            count = sum(d.state == "failed" and cause in (None, d.detail.cause) for d in store.decisions())
        if count:
            inbox.post(self._folder, inbox.Retry("retry", cast(Cause | None, cause)))
        return count

    def add(self, input: "Source", values: str | None = None, units: str | None = None, **options: Any) -> int:
        """Hand more candidates to the controller, or the next resume. Returns the number of rows.

        `values` names a column of reference values that are known already, in `units`. For an external reference,
        they default to `value` and the campaign's units.
        """
        from ccladder.orchestrator.control import inbox
        from ccladder.orchestrator.intake.additions import addition
        from ccladder.orchestrator.stored import load_roster, open_store, stored_spec

        coming = inbox.unapplied_candidates(self._folder)
        with open_store(self._folder, self._db) as store:
            spec, present = stored_spec(store), load_roster(self._folder, store)
        present = present.joined(coming)[0] if coming else present
        candidates = read_input(input, options)[0]
        inbox.post(self._folder, addition(spec, present, candidates, values, units))
        return len(candidates)

    def predict(
        self, input: "Source", units: str | None = None, progress: Counter | None = None, **options: Any
    ) -> "pd.DataFrame":
        """Apply this campaign's model to new candidates, computing only their cheapest levels."""
        from ccladder.orchestrator.stored import open_store, stored_spec
        from ccladder.orchestrator.tools.prediction import predict

        with open_store(self._folder, self._db) as store:
            spec = stored_spec(store)
        spec.check_current()
        candidates, resources = read_input(input, options)
        return predict(self._folder, spec, candidates, units, resources, progress)

    @staticmethod
    def compute(
        input: "Source",
        property: str,
        level: str | None = None,
        units: str | None = None,
        progress: Counter | None = None,
        **options: Any,
    ) -> "pd.DataFrame":
        """The property of every candidate at one level, with no learning."""
        from ccladder.orchestrator.tools.direct import compute

        settings = {name: options.pop(name, None) for name in ("solvent", "electrode", "zpe")}
        candidates, resources = read_input(input, options)
        return compute(candidates, property, level, units, resources, progress, **settings)

    @staticmethod
    def check(input: "Source", **options: Any) -> "pd.DataFrame":
        """How each row of the input is understood. One that cannot be used has a `reason`."""
        from ccladder.orchestrator.tools.checking import readings

        return readings(read_input(input, options)[0])

    @staticmethod
    def plan(input: "Source", **options: Any) -> dict[str, Any]:
        """The ladder, likely cost and peak memory of the campaign that `run` would start with these options."""
        from ccladder.chem.readers.inputs import read_candidates
        from ccladder.orchestrator.intake.creation import completed, gather_options
        from ccladder.orchestrator.settings.reading import split_reading
        from ccladder.orchestrator.settings.spec import make_spec
        from ccladder.orchestrator.tools.plan import plan

        source, options = gather_options(input, options)
        reading, options = split_reading(options)
        spec = make_spec({key: value for key, value in options.items() if key not in ("dir", "db")})
        candidates = read_candidates(source, **reading)
        return plan(completed(spec, candidates), candidates)
