"""The half of the Python API that only looks at a campaign."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ccladder.chem.errors import InputError
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.watching.watcher import Watcher

if TYPE_CHECKING:
    import pandas as pd

    from ccladder.chem.geometry import Geometry


class CampaignView:
    def __init__(self, dir: str | Path, db: str | None = None) -> None:
        self._folder, self._db = Folder(dir), db
        self._folder.identity()
        self._watcher = Watcher(self._folder, db)

    def __repr__(self) -> str:
        return f"Campaign({str(self.dir)!r})"

    @property
    def dir(self) -> Path:
        return self._folder.path

    def status(self) -> dict[str, Any]:
        return self._folder.status()

    def results(self, units: str | None = None) -> "pd.DataFrame":
        """One row for every row of the input."""
        from ccladder.orchestrator.watching.export import read_results

        return read_results(self._folder, units)

    def export(self, path: str | Path, units: str | None = None) -> None:
        """Write `results` as .csv, .parquet, .xlsx or .sdf."""
        from ccladder.orchestrator.watching.export import check_destination, write_table

        check_destination(path := Path(path).expanduser(), *self._folder.identity().sources)
        table = self.results(units)
        table, geometries = self._with_structures(table) if path.suffix.lower() == ".sdf" else (table, None)
        write_table(table, path, geometries)

    def _with_structures(self, table: "pd.DataFrame") -> "tuple[pd.DataFrame, dict[int, Geometry]]":
        """Each candidate's starting state, from the highest level that has it. A MOL block does not give its spin."""
        from ccladder.chem.roster import CANDIDATE

        reference, geometries, states = self.status()["reference"], {}, []
        with self._watcher.reader() as reader:
            records = reader.candidates(range(len(table)))
            decisions = sorted(reader.decisions(), key=lambda decision: decision.level == reference)
        for row in range(len(table)):
            candidate = CANDIDATE.validate_json(records[row])
            states.append((candidate.charge, candidate.multiplicity))
            if candidate.frames:
                geometries[row] = candidate.frames[0].geometry
        geometries |= {d.row: d.detail.states[0].geometry for d in decisions if d.detail.states}
        originals = enumerate(self._watcher.listing().originals())
        geometries |= {row: geometries[original] for row, original in originals if original in geometries}
        for name, numbers in zip(("charge", "multiplicity"), zip(*states, strict=True), strict=True):
            # The user's own column may be blank where a SMILES or an option gave the state.
            given = table[name] if name in table else [""] * len(table)
            table[name] = [cell if n is None else str(n) for n, cell in zip(numbers, given, strict=True)]
        return table, geometries

    def show(self, id: str | None = None, row: int | None = None, output: str | Path | None = None) -> dict[str, Any]:
        """Where the value of a candidate came from. `output` gets the same as a page.

        `id` may also be a SMILES, as it is in the results. `row` counts them from 0, and tells namesakes apart.
        """
        from ccladder.orchestrator.watching.provenance import provenance

        if row is None:
            if id is None:
                raise InputError("name a candidate by its id, or by its row")
            row, id = self._watcher.listing().named(id)[0], None
        document = provenance(self._watcher, row)
        if id not in (None, document["id"], document["smiles"]):
            raise InputError(f"row {row} is {document['id']!r}, not {id!r}")
        if output:
            from ccladder.orchestrator.pages.campaign import candidate_page
            from ccladder.orchestrator.pages.render import write_page

            write_page(Path(output).expanduser(), candidate_page(self._watcher, document, served=False))
        return document

    def report(self, path: str | Path) -> None:
        """Write the dashboard's views and a methods paragraph as one HTML file that needs nothing else."""
        from ccladder.orchestrator.pages.campaign import report_page
        from ccladder.orchestrator.pages.render import check_page_path, write_page

        check_page_path(path := Path(path).expanduser())
        write_page(path, report_page(self._watcher))

    @contextmanager
    def dashboard(self, port: int | None = None, host: str = "127.0.0.1") -> Iterator[str]:
        """Serve the dashboard for the length of a `with` block, which is given its address."""
        from ccladder.orchestrator.pages.server import Dashboard

        with Dashboard(self._watcher, host, port) as server:
            server.prepare()
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            try:
                yield server.url
            finally:
                server.shutdown()

    def ledger(self) -> "pd.DataFrame":
        """Every request in order: why it was made, what was predicted then, and its value in kcal/mol and cost."""
        import pandas as pd

        from ccladder.chem.roster import CANDIDATE

        with self._watcher.reader() as reader:
            decisions = reader.decisions()
            records = reader.candidates({decision.row for decision in decisions})
        names = {row: CANDIDATE.validate_json(record).id for row, record in records.items()}
        columns = ["id", "row", "level", "why", "predicted", "spread", "state", "value", "core_seconds", "note"]
        rows = [vars(d) | {"id": names[d.row], "note": "; ".join(d.detail.notes)} for d in decisions]
        return pd.DataFrame(rows, columns=columns)

    def attempts(self) -> "pd.DataFrame":
        """Every attempt at a calculation, with its host, cost, and any cause of failure and end of its log."""
        import pandas as pd

        with self._watcher.reader() as reader:
            return pd.DataFrame(reader.attempts())
