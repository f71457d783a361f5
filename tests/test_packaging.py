"""askwho installs as one package, and runs away from its checkout."""

import json
import shutil
import site
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.forum import NOON, names, question, regulars, write_events

ROOT = Path(__file__).resolve().parents[1]


def test_the_wheel_holds_the_whole_package_and_runs_elsewhere(tmp_path):
    def run(*command, **options):
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    uv, source = Path(sys.executable).with_name("uv"), tmp_path / "source"
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "tests")
    shutil.copytree(ROOT, source, ignore=ignored)
    run(
        uv,
        "build",
        "--wheel",
        "--no-build-isolation",
        "--python",
        sys.executable,
        "-o",
        tmp_path,
        source,
    )
    (wheel,) = tmp_path.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    folders = {
        "api": "askwho",
        **{name: f"askwho/{name}" for name in ("models", "services", "shared")},
    }
    assert packed == {
        f"{package}/{file.relative_to(source / folder)}"
        for folder, package in folders.items()
        for file in (source / folder).rglob("*")
        if file.is_file()
    }

    # The libraries are borrowed, to save gigabytes; a plain path doesn't bring the checkout along.
    run(uv, "venv", "--python", sys.executable, "env")
    run(uv, "pip", "install", "--no-deps", "--python", "env/bin/python", wheel)
    next(tmp_path.glob("env/lib/*/site-packages")).joinpath("borrowed.pth").write_text(
        site.getsitepackages()[0]
    )
    assert run("env/bin/python", "-c", "import askwho.models as m; print(m.__file__)").startswith(
        str(tmp_path / "env")
    )
    write_events(tmp_path / "events.jsonl", [*regulars(NOON), question("q", NOON, "postgres")])
    printed = run(
        "env/bin/askwho", "replay", "events.jsonl", "--model", "tags", "--daily-limit", "1000"
    )
    assert names(json.loads(printed.splitlines()[-1]))[0] == "pat"
    run("env/bin/askwho", "import", "events.jsonl", "--model", "tags")
