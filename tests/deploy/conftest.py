import json
import os
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.servers import unavailable

ROOT = Path(__file__).resolve().parents[2]


class Compose:
    """The compose files in a folder of their own, out of reach of a developer's `.env`."""

    def __init__(self, folder, command):
        self._folder, self._command = folder, command
        for file in ROOT.glob("docker-compose*.yml"):
            shutil.copy(file, folder)
        lines = (ROOT / ".env.example").read_text().splitlines()
        names = [line.removesuffix("=") for line in lines if not line.startswith("#")]
        self.secrets = {name: f"{secrets.token_hex()}@:/" for name in names}

    def run(self, *options, secrets):
        command = [*self._command, *options, "config", "--format", "json"]
        environment = {"PATH": os.environ["PATH"], "HOME": str(Path.home()), **secrets}
        return subprocess.run(
            command, cwd=self._folder, env=environment, capture_output=True, text=True
        )

    def services(self, *options):
        done = self.run(*options, secrets=self.secrets)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["services"]

    def in_checkout(self, path):
        return ROOT / Path(path).relative_to(self._folder)


@pytest.fixture(scope="session")
def program():
    return lambda name: shutil.which(name) or unavailable(f"{name} is not installed")


@pytest.fixture(scope="session")
def deploy_folder():
    return ROOT / "deploy"


@pytest.fixture(scope="session")
def compose(tmp_path_factory):
    for command in (["docker-compose"], ["docker", "compose"]):
        version = [*command, "version"]
        if shutil.which(command[0]) and not subprocess.run(version, capture_output=True).returncode:
            return Compose(tmp_path_factory.mktemp("compose").resolve(), command)
    return unavailable("Docker Compose is not installed")
