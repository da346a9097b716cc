import json
import os
import subprocess
import sys
import time

import pytest
from faults import marked


class Command:
    """`ccladder`, run as a user runs it, in a folder of the test's own."""

    def __init__(self, folder):
        self.folder, self._started = folder, []
        self._environment = os.environ | {"CCLADDER_TEST": str(folder)}

    def start(self, *arguments):
        command = [sys.executable, "-P", "-m", "ccladder.orchestrator", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self._started.append(subprocess.Popen(command, cwd=self.folder, env=self._environment, **pipes))
        return self._started[-1]

    def __call__(self, *arguments, status=0):
        process = self.start(*arguments)
        out, err = process.communicate(timeout=600)
        assert "Traceback" not in out + err, out + err
        assert process.returncode == status, out + err
        return json.loads(out) if "--json" in arguments and not status else out + err

    def processes(self):
        return marked(self.folder)

    def close(self):
        for process in self._started:
            process.kill()
            process.communicate()


@pytest.fixture
def ccladder(tmp_path):
    command = Command(tmp_path)
    yield command
    command.close()


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 300
        while not (found := condition()):
            assert time.monotonic() < deadline, "this never came about"
            time.sleep(0.05)
        return found

    return wait
