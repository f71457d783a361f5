"""The manual says what the product does. `python -m tests.test_docs` remakes the settings table."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from askwho.shared.settings import describe
from tests.support.forum import names, simulated, write_events
from tests.support.servers import ASKWHO, Process

ROOT = Path(__file__).resolve().parents[1]
SETTINGS = ROOT / "docs" / "settings.md"
BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)


def settings_table():
    rows = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for name, default, description, _ in describe():
        shown = "" if default in ("", (), None) else f"`{str(default).lower()}`"
        rows.append(f"| `{name}` | {shown} | {description[0].upper()}{description[1:]} |")
    return "\n".join(rows) + "\n"


def run_block(containing, folder, replacements, **variables):
    (script,) = [block for block in BLOCKS if containing in block]
    for old, new in replacements.items():
        script = script.replace(old, new)
    environment = os.environ | variables | {"PATH": f"{Path(ASKWHO).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_setting_is_documented():
    assert SETTINGS.read_text().endswith(settings_table())


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_files_that_the_architecture_names_exist():
    page = (ROOT / "docs" / "architecture.md").read_text()
    paths = re.findall(r"`((?:services|models|shared|tests)/[\w/.]*)`", page)
    assert len(paths) > 30
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readmes_question_gets_its_answer_from_the_demo(tmp_path):
    with Process("demo", cwd=tmp_path) as demo:
        printed = run_block("curl", tmp_path, {"127.0.0.1:8080": f"127.0.0.1:{demo.ready().port}"})
        assert demo.stop() == 0
        assert "simulated" in demo.log
    (record,) = json.loads(printed.removeprefix('{"accepted":1}'))
    assert (record["status"], len(names(record))) == ("routed", 3)
    assert not list(tmp_path.iterdir())


@pytest.mark.xdist_group("kafka")
def test_the_readmes_kafka_example_and_the_clients(kafka, prefix, tmp_path):
    where = {"ASKWHO_BROKER": kafka.address, "ASKWHO_TOPIC_PREFIX": prefix}
    with Process("serve", cwd=tmp_path, env=os.environ | where) as server:
        server.ready()
        replacements = {"127.0.0.1:9092": kafka.address, "examples/": f"{ROOT}/examples/"}
        assert (
            names(json.loads(run_block("askwho tail", tmp_path, replacements, **where)))[0] == "bob"
        )
        example = [sys.executable, ROOT / "examples" / "kafka_client.py", kafka.address, prefix]
        assert subprocess.check_output(example, text=True, timeout=60).startswith("routed ['bob'")


def test_the_readmes_steps_for_a_forum(tmp_path):
    write_events(tmp_path / "forum.jsonl", simulated(1200))
    replacements = {"my-forum.7z": "forum.jsonl", "askwho serve": "# askwho serve"}
    assert "sim-" in run_block("askwho evaluate", tmp_path, replacements)
    assert "data:image/" in (tmp_path / "report.html").read_text()


def test_the_notebook_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "notebook.py"))
    asked, routed = capsys.readouterr().out.splitlines()
    assert asked.startswith("pat ['Answered “Vacuum never finishes”'")
    assert routed == "routed ['bob', 'pat']"


if __name__ == "__main__":
    SETTINGS.write_text(SETTINGS.read_text().partition("| Setting |")[0] + settings_table())
