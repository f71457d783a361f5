"""What the compose files say, as `docker-compose config` reads them."""

import re

import pytest
import yaml

OURS = {"gateway", "profiler", "scorer", "notifier"}


@pytest.fixture(scope="module")
def services(compose):
    return compose.services()


def test_the_demo_runs_only_in_its_profile(compose, services):
    assert set(services) == OURS | {"kafka", "postgres", "prometheus", "grafana"}
    assert set(compose.services("--profile", "demo")) - set(services) == {"demo"}


def test_no_password_has_a_default(compose):
    assert len(compose.secrets) == 3
    for name in compose.secrets:
        done = compose.run(secrets=compose.secrets | {name: ""})
        assert done.returncode != 0
        assert name in done.stderr


def test_ports_are_published_on_loopback_alone(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_every_image_is_pinned_to_a_release(services, deploy_folder):
    images = [service["image"] for name, service in services.items() if name not in OURS]
    images += re.findall(r"^FROM (\S+)", (deploy_folder / "Dockerfile").read_text(), re.MULTILINE)
    assert len(images) == 6
    assert all(re.fullmatch(r"[a-z/]+:v?\d+\.\d+[\w.-]*", image) for image in images)


def test_every_service_has_a_health_check_and_what_it_stores_a_volume(services):
    for name, service in services.items():
        assert service["healthcheck"]["test"], name
        kinds = {volume["type"] for volume in service.get("volumes", [])}
        assert ("volume" in kinds) == (name not in OURS), name


def test_mounted_files_exist(compose, services):
    volumes = [volume for service in services.values() for volume in service.get("volumes", [])]
    mounted = [compose.in_checkout(v["source"]) for v in volumes if v["type"] == "bind"]
    assert mounted
    assert all(path.exists() for path in mounted)


def test_the_addresses_that_services_are_given_are_listened_on(services, deploy_folder):
    settings, kafka = services["scorer"]["environment"], services["kafka"]["environment"]
    assert f"://{settings['ASKWHO_BROKER']}," in kafka["KAFKA_ADVERTISED_LISTENERS"]
    assert settings["PGPASSWORD"] == services["postgres"]["environment"]["POSTGRES_PASSWORD"]
    assert str(services["gateway"]["ports"][0]["target"]) == settings["ASKWHO_PORT"]
    scraping = yaml.safe_load((deploy_folder / "prometheus/prometheus.yml").read_text())
    (discovery,) = scraping["scrape_configs"][0]["dns_sd_configs"]
    assert (set(discovery["names"]), str(discovery["port"])) == (OURS, settings["ASKWHO_PORT"])


def test_the_gpu_override_changes_the_scorer_alone(compose, services):
    with_gpu = compose.services("-f", "docker-compose.yml", "-f", "docker-compose.gpu.yml")
    scorer = with_gpu.pop("scorer")
    assert scorer["build"]["args"]["TORCH_BACKEND"].startswith("cu")
    assert scorer["environment"] == services["scorer"]["environment"] | {"ASKWHO_DEVICE": "cuda"}
    assert scorer["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
    assert with_gpu == {name: service for name, service in services.items() if name != "scorer"}
