"""An endpoint's types, from which come both its validation and its OpenAPI description."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import msgspec
from aiohttp import web

from askwho.services.gateway.guard import Problem, respond
from askwho.shared.errors import AskwhoError

MAX_REQUEST_BYTES = 16 << 20


@dataclass(frozen=True)
class Endpoint:
    """`handle` gets the query string of a GET, or the body of any other request, as a `takes`.

    Its docstring is the description. It raises `AskwhoError` or a subclass to refuse.
    """

    method: str
    path: str
    handle: Callable[[Any], Awaitable[object]]
    takes: Any
    gives: Any
    status: int = 200
    raw: bool = False
    """`handle` reads the body's bytes itself; `takes` only describes them."""

    def route(self) -> web.RouteDef:
        return web.route(self.method, self.path, self._answer)

    async def _answer(self, request: web.Request) -> web.Response:
        if (request.content_length or 0) > MAX_REQUEST_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, request.content_length or 0)
        try:
            if self.method == "GET":
                given = msgspec.convert(dict(request.query), self.takes, strict=False)
            else:
                body = await request.read()
                given = body if self.raw else msgspec.json.decode(body, type=self.takes)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise AskwhoError(f"bad request: {error}") from None
        return respond(await self.handle(given), self.status)


def openapi(endpoints: list[Endpoint]) -> dict[str, Any]:
    types = [Problem, *(kind for e in endpoints for kind in (e.takes, e.gives))]
    (problem, *schemas), components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    paths: dict[str, dict[str, Any]] = {}
    for endpoint, takes, gives in zip(endpoints, schemas[::2], schemas[1::2], strict=True):
        operation: dict[str, Any] = {
            "description": inspect.getdoc(endpoint.handle),
            "responses": {
                str(endpoint.status): {"description": "Done", "content": _json(gives)},
                "default": {"description": "Refused", "content": _json(problem)},
            },
        }
        if endpoint.method == "GET":
            fields = components[takes["$ref"].rpartition("/")[2]]
            operation["parameters"] = [
                {
                    "name": name,
                    "in": "query",
                    "required": name in fields["required"],
                    "schema": schema,
                }
                for name, schema in fields["properties"].items()
            ]
        else:
            operation["requestBody"] = {"required": True, "content": _json(takes)}
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "askwho", "version": version("askwho")},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}
