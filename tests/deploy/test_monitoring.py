"""The alert rules, and the docs and dashboard against the registry."""

import re
import subprocess

import pytest
import yaml

from deploy import metrics_table


@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules alerts_test.yml"])
def test_promtool_is_content(program, deploy_folder, command):
    done = subprocess.run(
        [program("promtool"), *command.split()],
        cwd=deploy_folder / "prometheus",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_is_seen_to_fire_and_is_documented(deploy_folder):
    rules = yaml.safe_load((deploy_folder / "prometheus/alerts.yml").read_text())
    tests = yaml.safe_load((deploy_folder / "prometheus/alerts_test.yml").read_text())["tests"]
    alerts = {rule["alert"] for group in rules["groups"] for rule in group["rules"]}
    checks = [check for test in tests for check in test["alert_rule_test"]]
    assert alerts == {check["alertname"] for check in checks if "exp_alerts" in check}
    assert alerts == set(re.findall(r"`(Askwho\w+)`", metrics_table.PAGE.read_text()))


def test_alerts_name_only_metrics_that_exist(deploy_folder):
    used = set(re.findall(r"askwho_\w+", (deploy_folder / "prometheus/alerts.yml").read_text()))
    assert used
    assert used <= set(re.findall(r"askwho_\w+", metrics_table.table()))


def test_the_docs_table_is_the_registry():
    page = metrics_table.PAGE.read_text()
    assert "| Metric |" in page
    assert page == metrics_table.updated(page), "run: python deploy/metrics_table.py"
