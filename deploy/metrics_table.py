"""Writes the table of metrics in docs/monitoring.md from the registry."""

import re
from pathlib import Path

from prometheus_client.metrics import MetricWrapperBase

from askwho.shared import metrics

PAGE = Path(__file__).resolve().parents[1] / "docs" / "monitoring.md"


def table() -> str:
    rows = ["| Metric | Type | Labels | Meaning |", "|---|---|---|---|"]
    for metric in vars(metrics).values():
        if isinstance(metric, MetricWrapperBase):
            (family,) = metric.describe()
            name = family.name + "_total" * (family.type == "counter")
            labels = ", ".join(metric._labelnames)
            rows.append(f"| `{name}` | {family.type} | {labels} | {family.documentation} |")
    return "".join(f"{row}\n" for row in rows)


def updated(page: str) -> str:
    return re.sub(r"^\| Metric \|.*\n(\|.*\n)*", lambda _: table(), page, flags=re.MULTILINE)


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text()))
