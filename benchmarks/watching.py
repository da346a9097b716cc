"""How long watchers take on a very wide pool: python benchmarks/watching.py DIR [ROWS]

DIR is replayed first, unless it is a campaign already. Each line gives wall time, and processor time in brackets.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import ExitStack
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
from wide_pool import write_pool

from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.stored import open_store

CCLADDER = [sys.executable, "-m", "ccladder.orchestrator"]
PAGES = [
    "/",
    "/?sort=value",
    "/?sort=id&descending=1",
    "/?sort=width&descending=1&source=predicted",
    "/?sort=note",
    "/?q=c1ccncc1",
    "/?q=row-99999",
    "/?q=c&sort=latent_distance",
    "/?sort=value&page=30000",
    "/?sort=id&page=30000",
    "/candidate/1",
    "/candidate/77777",
]


def timed(*arguments: str | Path, repeats: int = 1) -> str:
    def once() -> tuple[float, float]:
        began, before = time.time(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([*CCLADDER, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
        return time.time() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    wall, spent = map(statistics.median, zip(*(once() for _ in range(repeats)), strict=True))
    return f"{wall:.2f} s ({spent:.2f})"


def pages(folder: Path) -> None:
    began = time.time()
    server = psutil.Popen([*CCLADDER, "dashboard", str(folder), "--port", "0"], stdout=subprocess.PIPE, text=True)
    try:
        address = server.stdout.readline().partition("/?")[0]
        print(f"dashboard, until it answers: {time.time() - began:.2f} s ({sum(server.cpu_times()[:2]):.2f})")

        def fetch(page: str, note: str = "") -> None:
            began, before = time.time(), sum(server.cpu_times()[:2])
            build_opener(ProxyHandler({})).open(address + page).read()
            print(f"{page}{note}: {time.time() - began:.2f} s ({sum(server.cpu_times()[:2]) - before:.2f})")

        for page in PAGES:
            fetch(page)
        for page in ("/", "/?q=c&sort=id"):
            os.utime(folder / "results.parquet")
            fetch(page, ", just after a new snapshot")
        print(f"The server's memory: {server.memory_info().rss / 2**30:.1f} GB")
    finally:
        server.terminate()


def commits(folder: Path, watched: bool) -> str:
    """Times of a write to the database, while another process does nothing but ask `show` about candidates."""
    script = f"from ccladder.orchestrator import Campaign; c = Campaign({str(folder)!r}); c.show(row=0); print()"
    script += "\nfor row in range(10**6): c.show(row=row % 10_000)"
    with ExitStack() as stack:
        if watched:
            watcher = stack.enter_context(subprocess.Popen([sys.executable, "-uc", script], stdout=subprocess.PIPE))
            stack.callback(watcher.kill)
            watcher.stdout.readline()
        store = stack.enter_context(open_store(Folder(folder)))
        stack.enter_context(store.lease())
        times = sorted(timeit.repeat(store.update, lambda: time.sleep(0.01), number=1, repeat=300))
    return f"median {1000 * times[150]:.1f} ms, longest {1000 * times[-1]:.1f} ms"


def main() -> None:
    folder, rows = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1_000_000
    with tempfile.TemporaryDirectory() as scratch:
        if not (folder / "results.parquet").exists():
            write_pool(pool := Path(scratch) / "pool.csv", rows)
            options = ["--cheap", "dft", "--reference", "cc", "--units", "kcal/mol", "--costs", "dft=1,cc=600"]
            print("replay:", timed("replay", pool, *options, "--budget", "300", "--workers", "1", "--dir", folder))
        print("--help:", timed("--help", repeats=5))
        print("status:", timed("status", folder, repeats=5))
        print("show:", timed("show", folder, "row-77777"))
        print("report:", timed("report", folder, "-o", report := Path(scratch) / "report.html"), end=", ")
        print(f"{report.stat().st_size / 2**20:.1f} MB", flush=True)
        pages(folder)
        print("A commit, unwatched:", commits(folder, watched=False))
        print("A commit, watched without pause:", commits(folder, watched=True))


if __name__ == "__main__":
    main()
