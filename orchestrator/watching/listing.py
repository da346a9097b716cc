"""The results snapshot as a table to search, sort and page through, quickly even with a million rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ccladder.chem.candidates import Candidate
from ccladder.chem.errors import InputError
from ccladder.orchestrator.folder import NEAREST, ORIGINAL, Folder

PAGE = 25  # rows
#: Columns whose texts are held once each. Most of the time to read a wide table goes on getting its memory.
_REPETITIVE = ("units", "source", "level", "geometry", "note")


@dataclass(frozen=True)
class Query:
    q: str = ""
    source: str = ""
    #: A column, or "width" for the interval's. Blank keeps the input's order.
    sort: str = ""
    descending: bool = False
    page: int = 0


class Listing:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        try:
            coded = [name for name in pq.read_schema(folder.published_results()).names if name in _REPETITIVE]
            with pq.ParquetFile(folder.results, read_dictionary=coded) as file:
                self.table = file.read(use_threads=False).combine_chunks()
        except pa.ArrowException as error:
            raise InputError(f"{folder.results} is damaged ({error}); remove it, and ccladder resume") from None
        #: The latest search and the latest ranking, which a page asks for again at each refresh.
        self._latest: dict[str, tuple[tuple[Any, ...], np.ndarray]] = {}

    def __len__(self) -> int:
        return self.table.num_rows

    def rows(self, numbers: Any) -> list[dict[str, Any]]:
        """Each with its `row`, its `original` and its `nearest` labelled rows. What is not known is None."""
        found = []
        for number in map(int, numbers):
            (cells,) = self.table.slice(number, 1).to_pylist()
            nearest = [cells.pop(name) for name in list(cells) if name.startswith(NEAREST)]
            original = cells.pop(ORIGINAL, number)
            found.append(cells | {"row": number, "original": original, "nearest": [row for row in nearest if row >= 0]})
        return found

    def sources(self, rows: list[int]) -> list[str]:
        """Of those that it has: the overview may be newer, and of a pool that has grown."""
        return self.table["source"].take(np.minimum(rows, len(self) - 1)).to_pylist()

    def originals(self) -> list[int]:
        """For each row, the one that was requested in its place: itself, unless it is a duplicate."""
        return self.table[ORIGINAL].to_pylist() if ORIGINAL in self.table.column_names else list(range(len(self)))

    def candidates(self, rows: list[int]) -> dict[int, Candidate]:
        """Those that the folder's copy has. Only the parts of it that hold them are read."""
        from ccladder.chem.roster import CANDIDATE

        found, start = dict[int, Candidate](), 0
        if rows and self._folder.roster.exists():
            with pq.ParquetFile(self._folder.roster) as file:
                for group in range(file.num_row_groups):
                    end = start + file.metadata.row_group(group).num_rows
                    if wanted := [row for row in rows if start <= row < end]:
                        records = file.read_row_group(group, ["record"], use_threads=False)["record"]
                        found |= {row: CANDIDATE.validate_json(records[row - start].as_py()) for row in wanted}
                    start = end
        return found

    def named(self, name: str) -> list[int]:
        """The rows with this id, or else this SMILES, or else this id in another letter case."""
        for column in ("id", "smiles") if name else ():
            if rows := np.flatnonzero(pc.equal(self.table[column], name)).tolist():
                return rows
        like = [row["id"] for row in self.rows(np.flatnonzero(pc.equal(self._lowered[0], name.lower()))[:5])]
        if name and len(set(like)) == 1:
            return self.named(like[0])
        like = like or [row["id"] for row in self.rows(self._kept(self._matching, name.lower(), "")[:5])]
        hint = f"; did you mean {', '.join(map(repr, like))}?" if like else ""
        raise InputError(f"no candidate has the id {name!r}{hint}")

    def page(self, query: Query) -> tuple[list[dict[str, Any]], int]:
        """And the number of rows that match."""
        search, end = (query.q.strip().lower(), query.source), (query.page + 1) * PAGE
        rows = found = self._kept(self._matching, *search)
        if query.sort == "width" or query.sort in self.table.column_names:
            # Ten pages at a time: finding the first few is much quicker than sorting them all.
            rows = self._kept(self._ranked, *search, query.sort, query.descending, 10 * PAGE * (query.page // 10 + 1))
        return self.rows(rows[end - PAGE : end]), len(found)

    def _kept(self, work: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
        latest = self._latest.get(work.__name__)
        if latest is None or latest[0] != arguments:
            latest = self._latest[work.__name__] = arguments, work(*arguments)
        return latest[1]

    def _matching(self, words: str, source: str) -> np.ndarray:
        found = np.ones(len(self), bool)
        if source:
            found &= self._mask(self._is(source))
        if words:
            notes = self._by_text("note", lambda texts: pc.match_substring(pc.utf8_lower(texts), words))
            others = (pc.match_substring(column, words) for column in self._lowered)
            found &= np.logical_or.reduce([self._mask(truths) for truths in (notes, *others)])
        return np.flatnonzero(found)

    @cached_property
    def _lowered(self) -> list[Any]:
        """A SMILES is ASCII, and that is the quicker to fold."""
        return [pc.utf8_lower(self.table["id"]), pc.ascii_lower(self.table["smiles"])]

    def _by_text(self, name: str, work: Callable[[Any], Any]) -> Any:
        """Of a repetitive column, with the work done once for each text."""
        column = self.table[name].combine_chunks()
        return work(column.dictionary).take(column.indices)

    @property
    def has_hits(self) -> bool:
        return "hit_probability" in self.table.column_names

    def _is(self, source: str) -> Any:
        return self._by_text("source", lambda texts: pc.equal(texts, source))

    @staticmethod
    def _mask(truths: Any) -> np.ndarray:
        return truths.fill_null(False).to_numpy(zero_copy_only=False)

    @cached_property
    def widths(self) -> Any:
        return pc.subtract(self.table["upper"], self.table["lower"])

    def share_wider(self, row: int) -> float:
        """Of the predicted rows, the share whose interval is wider than this one's."""
        return pc.mean(pc.greater(self.widths.filter(self._is("predicted")), self.widths[row])).as_py() or 0.0

    def _ranked(self, words: str, source: str, name: str, descending: bool, count: int) -> np.ndarray:
        """Ties keep the input's order, and rows with no value come last."""
        rows = self._kept(self._matching, words, source)
        if name in _REPETITIVE:
            keys = self._by_text(name, pc.rank)
        else:
            keys = (self.widths if name == "width" else self.table[name]).combine_chunks()
        keys = keys if len(rows) == len(self) else keys.take(rows)
        order = "descending" if descending else "ascending"
        if count < min(len(rows) - keys.null_count, 20_000):
            table = pa.table({"key": keys, "row": rows})
            return rows[pc.select_k_unstable(table, count, [("key", order), ("row", "ascending")]).to_numpy()]
        return rows[pc.array_sort_indices(keys, order).to_numpy()]

    def foremost(self, count: int) -> tuple[list[dict[str, Any]], int]:
        """In the input's order, as many rows as a report has room for: hits first, then those with a reference."""
        hits = self._mask(self.table["hit"]) if self.has_hits else False
        rank = 2 * hits + (self._mask(self._is("computed")) | self._mask(self._is("imported")))
        rows = np.sort(np.argsort(-rank.astype(np.int8), kind="stable")[:count])
        return self.rows(rows), len(rows)
