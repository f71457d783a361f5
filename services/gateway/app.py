"""A process's HTTP application: the probes always, and the rest where it runs the gateway."""

from collections.abc import Collection

from aiohttp import web
from prometheus_client import disable_created_metrics
from prometheus_client.aiohttp import make_aiohttp_handler

from askwho.services.core.service import Context
from askwho.services.gateway.endpoints import MAX_REQUEST_BYTES, openapi
from askwho.services.gateway.guard import guard, is_loopback, respond
from askwho.services.runtime.interface import Runtime
from askwho.shared import metrics
from askwho.shared.errors import AskwhoError
from askwho.shared.store import cells


def make_app(
    context: Context, runtime: Runtime, services: Collection[str], simulated: bool = False
) -> web.Application:
    settings = context.settings

    async def health(_: web.Request) -> web.Response:
        # It fails well before the process gives up, so that there is time to see it.
        failing = runtime.failing_seconds
        healthy = max([runtime.stalled_seconds, *failing]) < settings.stall_after / 2
        faults = {"failing_communities": len(failing), "damaged_cells": len(cells.damaged)}
        report = {"healthy": healthy} | {name: count for name, count in faults.items() if count}
        return respond(report, 200 if healthy else 503)

    async def readiness(_: web.Request) -> web.Response:
        return respond({"ready": runtime.ready}, 200 if runtime.ready else 503)

    disable_created_metrics()  # type: ignore[no-untyped-call]
    metrics.start_services(services)
    app = web.Application(middlewares=[guard(settings)], client_max_size=MAX_REQUEST_BYTES)
    app.router.add_get("/healthz", health)
    app.router.add_get("/readyz", readiness)
    app.router.add_get("/metrics", make_aiohttp_handler(metrics.REGISTRY))
    if "gateway" in services:
        if not settings.admin_token and not is_loopback(settings.host):
            raise AskwhoError(f"the gateway needs `admin_token` to listen on {settings.host!r}")
        _add_gateway(app, context, runtime, simulated)
    return app


def _add_gateway(app: web.Application, context: Context, runtime: Runtime, simulated: bool) -> None:
    # The other services' processes start sooner and stay smaller without these.
    from askwho.services.gateway.api import Api
    from askwho.services.gateway.console.api import ConsoleApi
    from askwho.services.gateway.console.pages import page_routes
    from askwho.services.gateway.webhooks import add_webhooks
    from askwho.shared.store.notes import Notes

    api = Api(context, runtime)
    endpoints = api.endpoints() + ConsoleApi(api, simulated).endpoints()
    description = openapi(endpoints)

    async def describe(_: web.Request) -> web.Response:
        return respond(description)

    app.add_routes(endpoint.route() for endpoint in endpoints)
    add_webhooks(app, context.settings, runtime.accept, Notes(context.database))
    app.add_routes(page_routes())
    app.router.add_get("/openapi.json", describe)
