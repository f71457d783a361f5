"""PostgreSQL and askwho as child processes on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import pytest
import urllib3

from deploy.local_kafka import free_port

ASKWHO = str(Path(sys.executable).with_name("askwho"))
HTTP = urllib3.PoolManager(retries=False, timeout=120)


def unavailable(why):
    """Skip for want of a program. CI installs them all, so there it is a failure."""
    (pytest.fail if os.environ.get("ASKWHO_TESTS_NEED_ALL") else pytest.skip)(why)


def eventually(check, seconds=90, what=None, interval=0.1):
    """Poll until `check` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or check}"
        time.sleep(interval)
    return result


def askwho(*arguments, check=True, **options):
    """Run a command to its end."""
    done = subprocess.run([ASKWHO, *map(str, arguments)], capture_output=True, text=True, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


class Process:
    """`askwho serve` or `askwho demo` on a free port. Leaving a `with` kills what is left."""

    def __init__(self, *arguments, command=(ASKWHO,), **options):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [*command, *map(str, arguments), "--port", str(self.port)]
        self._options, self.folder = options, options.get("cwd")
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.kill()
        if failure:
            print(" ".join(self._command), self.log, sep="\n")
        self._log.close()

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def start(self):
        self.popen = subprocess.Popen(
            self._command, stdout=self._log, stderr=self._log, **self._options
        )

    def status(self, path):
        try:
            return HTTP.request("GET", self.url + path, timeout=5).status
        except urllib3.exceptions.HTTPError:
            return None

    def ready(self):
        def is_ready():
            assert self.popen.poll() is None, self.log
            return self.status("/readyz") == 200

        eventually(is_ready, 180, "readiness")
        return self

    def request(self, method, path, body=None, **options):
        body = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        return HTTP.request(method, self.url + path, body=body, **options)

    def get(self, path, **fields):
        response = self.request("GET", path, fields=fields)
        assert response.status == 200, response.data
        return response.json()

    def post(self, path, body):
        response = self.request("POST", path, body)
        assert response.status in (200, 202), response.data
        return response.json()

    def metric(self, sample):
        lines = self.request("GET", "/metrics").data.decode().splitlines()
        return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(sample))

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.popen.send_signal(signal.SIGTERM)
        return self.popen.wait(90)

    def kill(self):
        self.popen.kill()
        self.popen.wait()


class Postgres:
    """A server of its own. As root it runs as `nobody`, since PostgreSQL refuses root."""

    def __init__(self):
        found = shutil.which("initdb") or max(
            Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
        )
        if not found:
            unavailable("PostgreSQL is not installed")
        self._bin, self._port = Path(found).resolve().parent, free_port()
        self._folder = tempfile.mkdtemp(prefix="askwho-postgres-")
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-U", "askwho", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        self.start()

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder}"
        self._run("pg_ctl", "start", "-w", "-o", options, "-l", f"{self._folder}/log")

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self):
        server, name = f"postgresql://askwho@127.0.0.1:{self._port}", f"d{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self._bin / program, "-D", f"{self._folder}/data", *arguments]
        subprocess.run(
            command, check=True, user=self._user, cwd=self._folder, stdout=subprocess.DEVNULL
        )
