"""The compose file's askwho services and Prometheus, as processes on a real Kafka and PostgreSQL.

Each gets the command and the environment that the file gives it. Only addresses are replaced.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest
import urllib3
import yaml

from deploy.local_kafka import free_port
from tests.support.servers import HTTP, Process, eventually

pytestmark = pytest.mark.xdist_group("kafka")

SERVICES = ("profiler", "scorer", "notifier", "gateway")


class Container(Process):
    def __init__(self, service, addresses, folder):
        self.service = service
        self.environment = service["environment"] | addresses | {"PATH": os.environ["PATH"]}
        super().__init__(*service["command"], cwd=folder, env=self.environment)

    def start(self):
        # The port comes from the variable, as it does in the container.
        self.environment["ASKWHO_PORT"] = self._command.pop()
        self._command.remove("--port")
        super().start()

    def is_healthy(self):
        kind, program, *arguments = self.service["healthcheck"]["test"]
        assert (kind, program) == ("CMD", "python")
        check = [sys.executable, *arguments]
        return subprocess.run(check, env=self.environment, capture_output=True).returncode == 0

    def request(self, method, path, body=None, **options):
        token = {"Authorization": f"Bearer {self.environment['ASKWHO_ADMIN_TOKEN']}"}
        return super().request(method, path, body, headers=token, **options)


@pytest.fixture(scope="module")
def stack(compose, program, kafka, postgres, tmp_path_factory):
    services, folder = compose.services("--profile", "demo"), tmp_path_factory.mktemp("stack")
    addresses = {
        "ASKWHO_BROKER": kafka.address,
        "ASKWHO_TOPIC_PREFIX": "compose-",
        "ASKWHO_DATABASE": postgres.new_database(),
    }
    with ExitStack() as running:

        def start(name):
            return running.enter_context(Container(services[name], addresses, folder))

        containers = {name: start(name) for name in SERVICES}
        for container in containers.values():
            container.ready()
        demo = start("demo")
        gateway = containers["gateway"]
        eventually(
            lambda: demo.popen.poll() or gateway.get("/v1/recommendations", community="simulated"),
            180,
            interval=1,
        )
        assert demo.popen.poll() is None, demo.log
        yield containers


@pytest.fixture(scope="module")
def prometheus(stack, program, deploy_folder, tmp_path_factory):
    """Its own configuration, with the answers that Docker's DNS would give written in."""
    folder, address = tmp_path_factory.mktemp("prometheus"), f"127.0.0.1:{free_port()}"
    config = yaml.safe_load((deploy_folder / "prometheus/prometheus.yml").read_text())
    config["global"]["scrape_interval"] = "1s"
    config["rule_files"] = [str(deploy_folder / "prometheus" / f) for f in config["rule_files"]]
    (job,) = config["scrape_configs"]
    job["static_configs"] = [
        {"targets": [f"127.0.0.1:{stack[name].port}"], "labels": {"__meta_dns_name": name}}
        for name in job.pop("dns_sd_configs")[0]["names"]
    ]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))

    def query(expression):
        """The series that have a number."""
        with suppress(urllib3.exceptions.HTTPError):
            url = f"http://{address}/api/v1/query"
            response = HTTP.request("GET", url, fields={"query": expression})
            assert response.status in (200, 503), response.data
            if response.status == 200:
                return [s for s in response.json()["data"]["result"] if s["value"][1] != "NaN"]
        return []

    # Debian's build would otherwise take the machine's own configuration and data.
    paths = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
    command = [program("prometheus"), *paths, f"--web.listen-address={address}"]
    with subprocess.Popen(command) as server:
        yield query
        server.kill()


def test_each_health_check_passes_for_its_service_and_fails_without_it(stack, monkeypatch):
    assert all(container.is_healthy() for container in stack.values())
    monkeypatch.setitem(stack["scorer"].environment, "ASKWHO_PORT", str(free_port()))
    assert not stack["scorer"].is_healthy()


def test_the_gateway_serves_its_page_to_anyone_and_its_data_for_the_token(stack):
    gateway = stack["gateway"]
    assert (gateway.status("/"), gateway.status("/v1/console/live")) == (200, 401)
    deployment = gateway.get("/v1/console/deployment")
    assert deployment["communities"] == [{"name": "simulated", "simulated": True}]


def test_every_panel_of_the_dashboard_has_data(prometheus, deploy_folder):
    panels = json.loads((deploy_folder / "grafana/dashboard.json").read_text())["panels"]
    (source,) = yaml.safe_load((deploy_folder / "grafana/datasource.yml").read_text())[
        "datasources"
    ]
    assert {panel["datasource"]["uid"] for panel in panels} == {source["uid"]}
    for target in (target for panel in panels for target in panel["targets"]):
        query = target["expr"].replace("$__rate_interval", "1m").replace("$__range", "1h")
        eventually(lambda query=query: prometheus(query), 120, query, interval=1)
    assert {series["metric"]["process"] for series in prometheus("up == 1")} == set(SERVICES)
    assert {series["metric"]["data"] for series in prometheus("askwho_hit_rate_ratio")} == {
        "simulated"
    }


def test_metrics_keep_to_the_conventions_and_name_nobody(stack, program):
    for container in stack.values():
        page = container.request("GET", "/metrics").data
        done = subprocess.run(
            [program("promtool"), "check", "metrics"], input=page, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        assert b"sim-" not in page


def test_the_gateway_sees_the_work_of_the_other_processes(stack):
    def busy():
        live = stack["gateway"].get("/v1/console/live")
        return (
            all(service["events"] and service["latency"] for service in live["services"]) and live
        )

    live = eventually(busy, interval=1)
    assert [service["workers"] for service in live["services"]] == [1, 1, 1]
    assert sorted(worker["services"] for worker in live["workers"]) == sorted([s] for s in SERVICES)
    assert live["now"]["recommendations"] > 0


def test_the_gateway_shows_topics_and_changes_a_setting_through_kafka(stack):
    gateway, community = stack["gateway"], {"community": "simulated"}
    topics = gateway.get("/v1/console/subjects", **community)["topics"]
    assert any("kafka" in topic["words"] for topic in topics)
    user_id = gateway.get("/v1/console/people", **community)["people"][0]["user_id"]
    person = community | {"user_id": user_id}
    gateway.post("/v1/events", {"type": "user", "opted_out": True, **person})
    eventually(lambda: gateway.get("/v1/console/person", **person)["preferences"]["opted_out"])
