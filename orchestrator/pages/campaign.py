"""A campaign's pages. The dashboard serves them, and a report is the same page with its rows inside."""

import time
from dataclasses import asdict, replace
from typing import Any
from urllib.parse import urlencode

from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.readers.xyz import xyz_text
from ccladder.orchestrator import wording
from ccladder.orchestrator.pages import figures
from ccladder.orchestrator.pages.drawings import LARGE, SMALL, drawing, site_map
from ccladder.orchestrator.pages.methods import methods
from ccladder.orchestrator.pages.render import render
from ccladder.orchestrator.snapshots.failures import mend
from ccladder.orchestrator.watching.listing import PAGE, Listing, Query
from ccladder.orchestrator.watching.watcher import Watcher

REPORTED = 5000  # rows in a report, at most
_TONES = {"running": "blue", "target-met": "green", "failed": "red", "interrupted": "red"}


def dashboard_page(watcher: Watcher, query: Query) -> str:
    try:
        status, listing = watcher.folder.status(), watcher.listing()
    except InputError as error:
        name = watcher.folder.path.name
        return render("notice.html", name=name, live=True, heading="Nothing to show yet", text=error)
    return _campaign_page(watcher, status, listing, query)


def report_page(watcher: Watcher) -> str:
    status, listing = watcher.folder.status(), watcher.listing()
    if problem := watcher.overview().get("problem"):
        raise InputError(problem)
    return _campaign_page(watcher, status, listing, None)


def _campaign_page(watcher: Watcher, status: dict[str, Any], listing: Listing, asked: Query | None) -> str:
    """A report is `asked` nothing, and has every row that it has room for."""
    live, query = asked is not None, asked or Query()
    rows, count = listing.page(query) if live else listing.foremost(REPORTED)
    updated = status.get("updated") or watcher.folder.results.stat().st_mtime
    overview = watcher.overview()
    status, running = overview.get("status", {}) | status, status["state"] == "running"
    # A report is for others to read, so it does not say where the folder is.
    folder = wording.quoted(watcher.folder.path, absolute=True) if live else "DIR"
    link = "/candidate/{}".format if live else None

    def address(**changes: Any) -> str:
        return "?" + urlencode({name: value for name, value in asdict(replace(query, **changes)).items() if value})

    return render(
        "campaign.html",
        name=watcher.folder.path.name,
        live=live,
        status=status,
        overview=overview,
        words=wording,
        now=time.strftime("%d %b %Y, %H:%M %Z", time.localtime(updated)),
        tone=_TONES.get(status["state"], "amber"),
        next_step=wording.next_step(status, folder),
        failures=[(group, mend(group, folder, running)) for group in status.get("failures", ())],
        error_curve=figures.error_curve(overview, status),
        parity=figures.parity(overview, status["units"], link),
        coverage=figures.coverage(overview),
        latent_map=figures.latent_map(overview, listing.sources, link),
        timeline=figures.timeline(overview.get("attempts", []), watcher.under_way() if running else []),
        methods=methods(status, overview) if "spec" in overview else None,
        rows=_drawn(listing, rows),
        count=count,
        page_size=PAGE,
        query=query,
        address=address,
        link=link,
    )


def _drawn(listing: Listing, rows: list[dict[str, Any]], size: tuple[int, int] = SMALL) -> list[dict[str, Any]]:
    bare = listing.candidates([row["row"] for row in rows if not row["smiles"]])
    geometries = {row: candidate.frames[0].geometry for row, candidate in bare.items() if candidate.frames}
    return [row | {"drawing": drawing(row["smiles"], geometries.get(row["row"]), size)} for row in rows]


def candidate_page(watcher: Watcher, document: dict[str, Any], served: bool) -> str:
    """`document` is its provenance."""
    listing, site = watcher.listing(), document["site"]
    neighbours = document["model"]["neighbours"] if document["model"] else []
    return render(
        "candidate.html",
        name=watcher.folder.path.name,
        c=document,
        link="/candidate/{}".format if served else None,
        drawing=_drawn(listing, [document], LARGE)[0]["drawing"],
        site_map=site and site_map(document["smiles"], Geometry.of(*site["geometry"].values()), site["losses"]),
        neighbours=_drawn(listing, neighbours),
        xyz=lambda structure: xyz_text(Geometry.of(*structure.values()), {}).rstrip(),
        clock=lambda seconds: time.strftime("%d %b %Y %H:%M:%S", time.localtime(seconds)) if seconds else "",
    )
