"""Faults at random moments in a real campaign, and the checks that it lost nothing to them."""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from ccladder.orchestrator import Campaign


def marked(folder):
    """The live processes that were started with this folder in CCLADDER_TEST, whatever became of their parents."""
    found = psutil.process_iter(["environ", "cmdline", "status", "ppid"])
    ours = (p for p in found if (p.info["environ"] or {}).get("CCLADDER_TEST") == str(folder))
    return [process for process in ours if process.info["status"] != psutil.STATUS_ZOMBIE]


def forks(folder, depth):
    """Below the tether comes Parsl's pool, at depth 1, then its workers, and then their calculations."""
    pool = {p.pid: p for p in marked(folder) if "process_worker_pool" in (p.info["cmdline"] or ())}
    level = [p for p in pool.values() if p.info["ppid"] not in pool]
    for _ in range(depth):
        parents = {p.pid for p in level}
        level = [p for p in pool.values() if p.info["ppid"] in parents]
    return level


def core_seconds(processes):
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total


class Ordeal:
    """`small_disk`: the folder is on a file system of its own, which may be filled."""

    def __init__(self, folder, arguments, seed, db=None, postgres=None, small_disk=False):
        self.folder, self._db, self._postgres, self._random = Path(folder), db, postgres, random.Random(seed)
        self._command = [sys.executable, "-P", "-m", "ccladder.orchestrator", "run", *map(str, arguments)]
        self._command += ["--dir", str(self.folder / "campaign"), "--seed", str(seed), *(["--db", db] if db else [])]
        self._kinds = [self.kill_controller, self.terminate, self.kill_interchange, self.kill_worker]
        self._kinds += [self.kill_calculation, self.truncate_checkpoint]
        self._kinds += [self.restart_postgres] * bool(postgres) + [self.fill_disk] * small_disk
        self._controller = None
        self.faults = Counter()
        #: The attempts that were ever seen to have finished on disk, by key.
        self._finished = {}
        #: Core-seconds: of the calculations that each kill ended, and of each start up to its first calculation.
        self.lost, self.start_ups = [], []

    def _start(self):
        environment = os.environ | {"CCLADDER_TEST": str(self.folder)}
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        self._controller = subprocess.Popen(self._command, env=environment, **pipes)
        self._starting = True

    def _is_over(self):
        """Start the controller again if it has stopped short, as a batch system would."""
        if self._controller.poll() not in (None, 0):
            said = self._controller.communicate()[1]
            assert "Traceback" not in said, said
            self._starts += 1
            assert self._starts < self.faults.total() + 3, said
            self._start()
        return self._controller.poll() == 0

    def _workers(self):
        """Parsl's workers, and the calculations that they have forked."""
        workers = {p.pid: p for p in forks(self.folder, 2)}
        children = [p for p in forks(self.folder, 3) if p.info["ppid"] in workers]
        return [workers[p.info["ppid"]] for p in children], children

    def _note_finished(self):
        with suppress(OSError):  # folders vanish as their calculations are settled
            for path in self.folder.glob("campaign/attempts/*/*/outcome.json"):
                if b'"cause":null' in path.read_bytes():
                    self._finished.setdefault(path.parts[-3], set()).add(path.parts[-2])

    def run(self, most):
        self._starts = 0
        self._start()
        try:
            while not self._is_over():
                self._note_finished()
                if self.faults.total() < most and self._workers()[1]:
                    if self._starting:
                        self.start_ups.append(core_seconds(marked(self.folder)))
                        self._starting = False
                    time.sleep(self._random.expovariate(1.0))
                    fault = self._random.choice(self._kinds)
                    with suppress(psutil.NoSuchProcess, IndexError):  # its victim had just ended
                        if self._controller.poll() is None:
                            fault()
                            self.faults[fault.__name__] += 1
                time.sleep(0.1)
        finally:
            self._controller.kill()
            self._controller.communicate()
        return self._checked()

    def _kill(self, process, calculations, number=signal.SIGKILL):
        self.lost.append(core_seconds(calculations))
        process.send_signal(number)

    def kill_controller(self):
        self._kill(self._controller, self._workers()[1])
        self._controller.wait()

    def terminate(self):
        self._kill(self._controller, self._workers()[1], signal.SIGTERM)
        self._controller.wait()

    def kill_interchange(self):
        found = [p for p in marked(self.folder) if "interchange" in str(p.info["cmdline"])]
        self._kill(self._random.choice(found), self._workers()[1])

    def kill_worker(self):
        worker, calculation = self._random.choice(list(zip(*self._workers(), strict=True)))
        self._kill(worker, [calculation])

    def kill_calculation(self):
        calculation = self._random.choice(self._workers()[1])
        self._kill(calculation, [calculation])

    def truncate_checkpoint(self):
        """These calculations end before they write one, so each is given the start of one, and killed."""
        with suppress(OSError):
            for attempt in self.folder.glob("campaign/attempts/*/*/"):
                (attempt / "checkpoint.safetensors").write_bytes((4000).to_bytes(8, "little") + b'{"0/scf/occ')
        self.kill_calculation()

    def restart_postgres(self):
        self._postgres.crash()
        time.sleep(self._random.uniform(0, 2))
        self._postgres.start()

    def fill_disk(self):
        with suppress(OSError), (self.folder / "ballast").open("wb", buffering=0) as ballast:
            while True:
                ballast.write(bytes(2**16))
        time.sleep(self._random.uniform(0.2, 2))
        (self.folder / "ballast").unlink()

    def _checked(self):
        deadline = time.monotonic() + 60
        while left := marked(self.folder):
            assert time.monotonic() < deadline, f"processes are left: {left}"
            time.sleep(0.1)
        campaign = Campaign(self.folder / "campaign", self._db)
        attempts, ledger, status = campaign.attempts(), campaign.ledger(), campaign.status()
        successes = attempts[attempts["cause"].isna()]
        assert status["state"] == "target-met"
        assert "failed" not in set(ledger["state"]), "a fault used up a candidate"
        assert successes["key"].is_unique, "a finished calculation was run again"
        assert status["calculations"]["done"] == len(successes), "a result was counted twice"
        assert all(len(names) == 1 for names in self._finished.values()), "a finished result was not adopted"
        return campaign
