"""A comparison as one HTML page that needs no other file and runs no script."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from askwho.services.jobs.evaluate import plots
from askwho.services.jobs.evaluate.comparison import Comparison
from askwho.services.jobs.evaluate.tables import summary, tables


def as_html(comparison: Comparison) -> str:
    def image(name: str) -> str:
        svg = plots.render(getattr(plots, name), comparison)
        return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"

    templates = Environment(
        loader=PackageLoader("askwho.services.jobs.evaluate", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(
        comparison=comparison, summary=summary(comparison), tables=tables(comparison), image=image
    )
