"""Time every command and its Python equivalent: python benchmarks/commands.py [COMMAND ...] [--size small|large]

The inputs are enumerated from a seed, with made-up values. A command starts from nothing. A Python call starts in a
session that has imported ccladder's modules, so the gap between the two is start-up. Core-seconds include every
process that either starts.
"""

import argparse
import ctypes
import multiprocessing
import os
import pkgutil
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

sys.dont_write_bytecode = False  # an installed package is compiled

import numpy as np
import pandas as pd
import psutil

from ccladder.chem.kvalues import k_free_energy
from ccladder.orchestrator import Campaign, TableModel, build, diagnose

CCLADDER = [sys.executable, "-m", "ccladder.orchestrator"]
PR_SET_CHILD_SUBREAPER = 36

LINKS = "C N O S C(C) N(C) C(=O) C(Cl) C(C#N) C(OC) C=C C#C C1CCN(CC1) c1csc(c1) c1cnc(nc1) C(F)(F)"
HEADS, TAILS = "C CC CC(C) FC ClC OC NC C=CC N#CC COC C1COC1 c1ccsc1", "C CC CO CF CN C=O CC#N"
ORGANICS = (HEADS, LINKS, "C CC C(C) CCC C(CC) CC(O)C", LINKS, TAILS)
TINY = ("C N O F Cl S", "C N O")
CATALYSTS = (
    "Cl[Ni](Cl) Br[Ni](Br) Cl[Pd](Cl) Cl[Co](Cl) Cl[Fe](Cl)",
    "1<-n2ccccc2 1<-n2c(C)cccc2 1<-n2ccc(OC)cc2 1<-n2cc(Cl)ccc2 1<-n2c(c3ccccc3)cccc2",
    "C=N->1 C(C)=N->1 C(CC)=N->1",
    "c4c(C)cc c4c(CC)cc c4c(C(C)C)cc c4c(F)cc c4c(Cl)cc c4ccc",
    "cc4 cc4C (C)cc4C cc4C(C)C ([N+](=O)[O-])cc4 (OC)cc4",
)
SMALL_BASIS = "ccsd(t)/6-31g//xtb"
IP, OWN = "--property vertical-ip", "--cheap dft --units eV"
ip, own = {"property": "vertical-ip"}, {"cheap": "dft", "units": "eV"}


@dataclass(frozen=True)
class Size:
    pool: int = 100
    labels: int = 20
    live: int = 3
    by_hand: int = 20
    batch: int = 2
    new: int = 10
    computed: str = "NO"
    diagnosed: str = "F"
    ligands: str = "MeCN"
    measurements: int = 24


SIZES = {"small": Size(), "large": Size(100_000, 60, 10, 150, 6, 150, "c1cnoc1", "NC=O", "MeCN,NCS,en", 120)}


@dataclass(frozen=True)
class Case:
    """`needs` is the `makes` of the case that must have run before."""

    input: str
    command: str
    call: Callable[[], object] | None
    needs: str = ""
    makes: str = ""

    @property
    def name(self) -> str:
        return self.command.split()[0].lstrip("-")


def enumerated(parts: tuple[str, ...], size: int, rng: np.random.Generator) -> pd.DataFrame:
    """Different SMILES with one choice from each part, and two values to which each choice adds its own share."""
    choices = [np.array(part.split(), dtype=object) for part in parts]
    shape = [len(choice) for choice in choices]
    picks = np.unravel_index(rng.choice(np.prod(shape), size, replace=False), shape)
    smiles = np.sum([choice[pick] for choice, pick in zip(choices, picks, strict=True)], axis=0)
    dft, shift = (sum(rng.normal(0, s, n)[pick] for n, pick in zip(shape, picks, strict=True)) for s in (0.3, 0.05))
    values = {"dft": 9 + dft, "cc": 9.2 + dft + shift + rng.normal(0, 0.02, size)}
    return pd.DataFrame({"id": [f"m{i}" for i in range(size)], "smiles": smiles, **values}).round(4)


def write_inputs(size: Size) -> None:
    rng = np.random.default_rng(11)
    organics = enumerated(ORGANICS, size.pool + size.new, rng)
    organics[: size.pool].to_csv("pool.csv", index=False)
    organics[: size.by_hand].drop(columns="cc").to_csv("dft.csv", index=False)
    organics[size.pool :].drop(columns="cc").to_csv("new.csv", index=False)
    enumerated(TINY, size.live, rng)[["id", "smiles"]].to_csv("tiny.csv", index=False)
    catalysts = enumerated(CATALYSTS, size.measurements // 2 + size.new, rng)
    runs = pd.concat([catalysts[size.new :]] * 2).assign(celsius=rng.integers(20, 90, size.measurements))
    runs["k"] = (runs["cc"] - runs["celsius"] / 100 + rng.normal(0, 0.1, len(runs))).round(2)
    runs[["smiles", "celsius", "k"]].to_csv("runs.csv", index=False)
    catalysts[: size.new][["id", "smiles"]].assign(celsius=50).to_csv("catalysts.csv", index=False)


def first_page(address: str) -> None:
    build_opener(ProxyHandler({})).open(address).read()


def dashboard_call() -> None:
    with Campaign("replayed").dashboard(port=0) as address:
        first_page(address)


def cases(size: Size) -> list[Case]:
    pool, hand, new = (f"{count:,} molecules" for count in (size.pool, size.by_hand, size.new))
    catalysts, level, more = f"{size.new} catalysts", "ccsd(t)/cc-pvdz//xtb", size.labels * 3 // 2
    # fmt: off
    sized = [
        Case(pool, "check pool.csv", lambda: Campaign.check("pool.csv")),
        Case(pool, f"plan pool.csv {IP}", lambda: Campaign.plan("pool.csv", **ip)),
        Case(f"{size.live} of two heavy atoms, {SMALL_BASIS}", f"run tiny.csv {IP} --reference {SMALL_BASIS}",
             lambda: Campaign.run("tiny.csv", reference=SMALL_BASIS, **ip)),
        Case(f"{hand}, reference by hand", f"run dft.csv {IP} {OWN} --reference external:cc --dir hand",
             lambda: Campaign.run("dft.csv", reference="external:cc", dir="hand", **ip, **own), makes="hand"),
        Case(f"{size.batch} of {hand}", f"suggest hand -n {size.batch} -o batch.csv",
             lambda: Campaign("hand").suggest(size.batch, "batch.csv"), "hand"),
        Case(new, "add hand new.csv", lambda: Campaign("hand").add("new.csv"), "hand"),
        Case(f"{pool}, {size.labels} references",
             f"replay pool.csv {OWN} --reference cc --target none --budget {size.labels} --dir replayed",
             lambda: Campaign.replay("pool.csv", "cc", target="none", budget=size.labels, dir="replayed", **own),
             makes="replayed"),
        Case(f"{pool}, {more - size.labels} more", f"resume replayed --budget {more}",
             lambda: Campaign("replayed").resume(budget=more), "replayed"),
        Case(pool, "status replayed", lambda: Campaign("replayed").status(), "replayed"),
        Case(pool, "show replayed m77", lambda: Campaign("replayed").show("m77"), "replayed"),
        Case(f"{pool}, to the first page", "dashboard replayed --port 0", dashboard_call, "replayed"),
        Case(pool, "report replayed -o report.html", lambda: Campaign("replayed").report("report.html"), "replayed"),
        Case(f"{pool}, as CSV", "export replayed -o out.csv", lambda: Campaign("replayed").export("out.csv"),
             "replayed"),
        Case(pool, "retry replayed", lambda: Campaign("replayed").retry(), "replayed"),
        Case(f"{new}, by a campaign", "predict replayed new.csv", lambda: Campaign("replayed").predict("new.csv"),
             "replayed"),
        Case(f"`{size.computed}`, {level}", f"compute {size.computed} {IP} --level {level}",
             lambda: Campaign.compute(size.computed, level=level, **ip)),
        Case(f"`{size.diagnosed}`", f"diagnose {size.diagnosed} --basis dz//xtb",
             lambda: diagnose(size.diagnosed, basis="dz//xtb")),
        Case(f"Cr to Co with {size.ligands}", f"build --ligands {size.ligands} -o built.xyz",
             lambda: build("built.xyz", ligands=size.ligands)),
        Case(f"{size.measurements} measurements", "fit runs.csv --value k --dir fitted",
             lambda: TableModel.fit("runs.csv", "k", "fitted"), makes="fitted"),
        Case(f"{catalysts}, by a fit", "predict fitted catalysts.csv",
             lambda: TableModel("fitted").predict("catalysts.csv"), "fitted"),
        Case(catalysts, "describe catalysts.csv", lambda: TableModel.describe("catalysts.csv")),
    ]
    unsized = [
        Case("", "stop busy", lambda: Campaign("busy").stop()),
        Case("", "k-value 0.62", lambda: k_free_energy(0.62, 298.15)),
        Case("", "--help", None),
    ]
    # fmt: on
    return sized + unsized if size is SIZES["small"] else sized


def by_command(case: Case) -> None:
    arguments = [*CCLADDER, *shlex.split(case.command)]
    if case.name == "dashboard":
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                first_page(server.stdout.readline().strip())
            finally:
                server.terminate()
    elif (done := subprocess.run(arguments, capture_output=True, text=True)).returncode:
        sys.exit(f"ccladder {case.command} failed:\n{done.stderr}")


def by_call(case: Case) -> None:
    """In a fork, so that no call finds what an earlier one has cached."""
    session = multiprocessing.get_context("fork").Process(target=case.call)
    session.start()
    session.join()
    if session.exitcode:
        sys.exit(f"the Python equivalent of ccladder {case.command} failed")


@contextmanager
def held_campaign() -> Iterator[None]:
    """A running campaign for `stop`, suspended so that it takes no processor time."""
    command = shlex.split(f"replay pool.csv {OWN} --reference cc --dir busy")
    with psutil.Popen([*CCLADDER, *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as controller:
        while controller.poll() is None and not Path("busy/status.json").exists():
            time.sleep(0.01)
        controller.suspend()
        try:
            yield
        finally:
            controller.kill()


def timed(way: Callable[[Case], None], case: Case) -> tuple[float, float]:
    """Wall seconds and core-seconds. Orphans come to this process, and count once they have been waited for."""
    with held_campaign() if case.name == "stop" else ExitStack():
        others, spent, began = set(psutil.Process().children()), sum(os.times()[2:4]), time.perf_counter()
        way(case)
        wall = time.perf_counter() - began
        while left := set(psutil.Process().children()) - others:
            psutil.wait_procs(left)
        return wall, sum(os.times()[2:4]) - spent


def import_ccladder() -> None:
    for part in ("chem", "db", "models", "orchestrator"):
        package = import_module(f"ccladder.{part}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__") and ".migrations" not in module.name:
                with suppress(ImportError):  # of an extra
                    import_module(module.name)


def measure(size: Size, names: set[str], work: Path) -> Iterator[tuple[Case, list[float]]]:
    """The two ways work in folders of their own, on the same inputs."""
    folders = {way: Path(tempfile.mkdtemp(dir=work)) for way in (by_command, by_call)}
    for folder in folders.values():
        os.chdir(folder)
        write_inputs(size)
    needed = {case.needs for case in cases(size) if case.name in names} - {""}
    for case in cases(size):
        if case.name in names or case.makes in needed:
            times: list[float] = []
            for way in (by_command, by_call) if case.call else (by_command,):
                os.chdir(folders[way])
                times += timed(way, case)
            if case.name in names:
                yield case, times


def main() -> None:
    known = sorted({case.name for case in cases(SIZES["small"])})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", default=known, metavar="COMMAND", help=", ".join(known))
    parser.add_argument("--size", choices=SIZES)
    options = parser.parse_args()
    if unknown := set(options.commands) - set(known):
        parser.error(f"no such command: {', '.join(sorted(unknown))}")
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    import_ccladder()
    print("| Command | Input | Command line, s | core-s | Python, s | core-s |\n|---|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as work:
        for size in [options.size] if options.size else SIZES:
            for case, times in measure(SIZES[size], set(options.commands), Path(work)):
                cells = [f"{seconds:.1f}" for seconds in times] + [""] * (4 - len(times))
                print(f"| `{case.command.split()[0]}` | {case.input} | {' | '.join(cells)} |", flush=True)
    print(f"\nIn all: {sum(os.times()[:4]):.0f} core-seconds")


if __name__ == "__main__":
    main()
