"""Parsl's real providers, with the schedulers' commands answered here. benchmarks/slurm.py runs a real Slurm."""

import os
import signal
import tempfile
import time
from concurrent.futures import Future
from contextlib import closing

import pytest
from parsl.executors.high_throughput.errors import VersionMismatch, WorkerLost
from parsl.providers.cluster_provider import ClusterProvider

from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.db.connection import Database
from ccladder.db.store import Store
from ccladder.orchestrator.execution import dispatch
from ccladder.orchestrator.execution.blocks import BatchBlocks
from ccladder.orchestrator.execution.transport import Transport
from ccladder.orchestrator.settings.options import validated
from ccladder.orchestrator.settings.programs import Program
from ccladder.orchestrator.settings.site import SiteError, WorkerPool, cgroup_memory, load_site
from ccladder.orchestrator.settings.spec import Resources
from ccladder.workers.calculations import Calculation, Outcome

HELIUM = Geometry.of(["He"], [0, 0, 0])


def pool(provider="slurm", **settings):
    sizes = {"workers": 3, "threads": 2, "memory": "1.5GB", "address": "127.0.0.1", "poll": "0.000001s"}
    return validated(WorkerPool, {"provider": provider} | sizes | settings)


class Scheduler:
    """Slurm without accounting, and the interchange."""

    def __init__(self):
        self.queue, self.cancelled, self.submitted, self.refusing = [], [], 0, False
        self.connected, self.present = [], []

    def execute(self, command):
        program, *words = command.split()
        if self.refusing or program == "sacct":
            return 1, "", "refused"
        if program == "sbatch":
            self.submitted += 1
            self.queue.append(str(self.submitted))
            return 0, f"Submitted batch job {self.submitted}", ""
        if program == "scancel":
            self.cancelled += words
            return 0, "", ""
        asked = words[-1].strip("'").split(",")
        known = [job for job in asked if job in self.queue]
        if len(asked) == 1 and not known:
            return 1, "", "slurm_load_jobs error: Invalid job id specified"
        return 0, "".join(f"{job} R\n" for job in known), ""

    def ask(self, command):
        managers = [{"block_id": block, "tasks": 1, "idle_duration": 0} for block in self.present]
        return managers if command == "MANAGERS" else self.connected


@pytest.fixture
def scheduler(monkeypatch):
    scheduler = Scheduler()
    monkeypatch.setattr(ClusterProvider, "execute_wait", lambda _, command: scheduler.execute(command))
    return scheduler


def blocks(scheduler, folder, *settings):
    made = BatchBlocks(pool(*settings), folder, "name", scheduler.ask)
    made.connect("--block_id={block_id}")
    return made


@pytest.mark.parametrize(
    ("provider", "request_"),
    [("pbspro", "ncpus=6:mem=6gb"), ("torque", "ppn=6"), ("condor", "RequestCpus = 6"), ("Slurm", "cpus-per-task=6")],
)
def test_a_job_asks_for_its_workers_cores(scheduler, tmp_path, provider, request_):
    scheduler.refusing = True
    blocks(scheduler, tmp_path, provider).tend(1)
    assert any(request_ in script.read_text() for script in tmp_path.iterdir())


@pytest.mark.parametrize("provider", ["slurm", "pbspro", "lsf", "gridengine", "torque", "condor"])
def test_a_scheduler_that_refuses_every_job_pauses_the_campaign(scheduler, tmp_path, provider):
    scheduler.refusing, tended = True, blocks(scheduler, tmp_path, provider)
    with pytest.raises(SiteError, match="batch jobs do not start"):
        for _ in range(3):
            tended.tend(1)


def test_a_job_that_squeue_has_forgotten_is_replaced(scheduler, tmp_path):
    (tended := blocks(scheduler, tmp_path)).tend(1)
    scheduler.connected, scheduler.queue = ["0"], []
    tended.tend(1)
    assert scheduler.queue == ["2"]


def test_jobs_that_seem_to_have_ended_are_cancelled_and_stop_none_that_works(scheduler, tmp_path):
    (tended := blocks(scheduler, tmp_path)).tend(5)
    scheduler.connected, scheduler.present, scheduler.queue = ["0"], ["0"], []
    tended.tend(5)
    assert (scheduler.cancelled, scheduler.submitted) == (["2", "3", "4", "5"], 9)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"options": {"partition": 3}}, "options: .*partition"),
        ({"address": "192.0.2.1"}, "no interface or IP address '192.0.2.1'"),
        ({"provider": "aws"}, "provider: 'aws' is not one of"),
    ],
)
def test_a_bad_profile_is_named_before_parsl_starts(scheduler, tmp_path, settings, named):
    with pytest.raises(InputError, match=named):
        made = pool(**settings)
        made.listening_address()
        BatchBlocks(made, tmp_path, "name", scheduler.ask)


def test_workers_with_another_parsl_pause_the_campaign(scheduler, tmp_path):
    with closing(Transport(pool(), tmp_path, "name")) as transport:
        transport._executor.set_bad_state_and_fail_all(VersionMismatch("ours", "theirs"))
        assert not transport.submit(Calculation("energy", 0, 1, "hf"), pool().limits(), tmp_path).done()
        with pytest.raises(SiteError, match="theirs does not match"):
            transport.tend(1)


@pytest.mark.parametrize(
    ("answer", "attempts"),
    [(KeyError("a bug"), 2), (WorkerLost(0, "node"), 10), (Outcome("", cause="timeout"), 1)],
    ids=["error", "lost", "timeout"],
)
def test_failures_are_limited_by_cause_and_a_run_of_any_pauses(tmp_path, monkeypatch, answer, attempts):
    sent = []

    class Failing:
        tend = close = __init__ = lambda *_: None

        def submit(self, task, limits, folder):
            sent.append(limits)
            future = Future()
            future.set_exception(answer) if isinstance(answer, Exception) else future.set_result(answer)
            return future

    monkeypatch.setattr(dispatch, "Transport", Failing)
    level = Program(command="mine", template="{{ charge }} {{ multiplicity }} {{ geometry }}", energy="(.*)")
    pools = {"main": pool(walltime="1h", levels={"external:mine": level})}
    with closing(Database(tmp_path / "db")) as database, pytest.raises(SiteError, match="one calculation after"):
        (store := Store(database, "campaign")).create("", [])
        with store.lease():
            dispatcher = dispatch.Dispatcher(store, tmp_path, pools)
            for name in "abcde":
                dispatcher.want(Calculation("energy", 0, 1, "external:mine", geometry=HELIUM, smiles=name))
            for _ in range(100):
                dispatcher.collect(0)
    assert (len(sent), sent[0].seconds) == (5 * attempts, 3300)


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/slurm/job_7/step_0", "slurm/job_7/memory.max"), ("4:memory:/job_7", "memory/job_7/memory.limit_in_bytes")],
)
def test_local_workers_keep_within_the_memory_of_a_batch_job(tmp_path, line, file):
    (tmp_path / "own").write_text(f"3:cpu,cpuacct:/other\n{line}\n")
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("4294967296\n")
    (tmp_path / "memory.max").write_text("max\n")
    assert cgroup_memory(tmp_path, tmp_path / "own") == [2**32]


def test_a_worker_killed_while_idle_is_replaced_even_under_a_long_temporary_path(tmp_path, monkeypatch):
    (long := tmp_path / ("t" * 70)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    with closing(Transport(load_site(Resources(workers=1))["main"], tmp_path, "idle")) as transport:
        first = transport._executor.submit(os.getpid, {}).result(120)
        time.sleep(0.5)  # until it waits for the next task
        os.kill(first, signal.SIGKILL)
        assert transport._executor.submit(os.getpid, {}).result(120) != first
