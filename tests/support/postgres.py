"""A PostgreSQL server of one's own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import psycopg

PASSWORD = "open-sesame-31"


class Postgres:
    @staticmethod
    def programs():
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        return found and Path(found).resolve().parent

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="ccladder-postgres-"))
        self._user = "nobody" if os.getuid() == 0 else None  # it refuses to run as root
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._run(
            "initdb", "-U", "chemist", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N"
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def _run(self, program, *arguments):
        command = [self.programs() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {self._port} -k ''", "start")

    def crash(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def new_database(self, options=""):
        server, name = f"postgresql://chemist:{PASSWORD}@127.0.0.1:{self._port}", f"db_{uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{server}/{name}"
