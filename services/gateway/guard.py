"""Middleware for authentication, cross-site checks, rate limiting and error responses."""

import hmac
import logging
import time
from contextlib import suppress
from ipaddress import ip_address

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from askwho.shared.errors import AskwhoError, NotFoundError, UnavailableError
from askwho.shared.settings import Settings
from askwho.shared.store.database import DBAPIError, cause_of

log = logging.getLogger(__name__)

_PROBES = ("/healthz", "/readyz", "/metrics")
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; "
    "style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
}


class Problem(msgspec.Struct):
    """The body of every refusal."""

    error: str


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ip_address(host or "").is_loopback
    return False


def respond(value: object, status: int = 200) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(value), status=status, content_type="application/json"
    )


def guard(settings: Settings) -> Middleware:
    """Probes are open and webhooks are signed. The rest needs a token, or else a local caller."""
    bucket = _TokenBucket(settings.request_rate)

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path in _PROBES:
            return await handler(request)
        response = (
            _refusal(request, settings) or bucket.refusal() or await _answer(request, handler)
        )
        response.headers.update(_HEADERS)
        return response

    return guarded


def _refusal(request: web.Request, settings: Settings) -> web.Response | None:
    if request.path.startswith("/webhooks/"):
        return None
    if not settings.admin_token:
        return _refusal_without_tokens(request)
    if not request.path.startswith("/v1/"):
        return None  # the console's pages hold no data
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    given = token.strip().encode(errors="replace") if scheme.lower() == "bearer" else b""
    if hmac.compare_digest(given, settings.admin_token.encode()):
        return None
    if settings.ingest_token and hmac.compare_digest(given, settings.ingest_token.encode()):
        may = request.path == "/v1/events"
        return None if may else respond(Problem("the ingest token may only post events"), 403)
    response = respond(Problem("send a valid token as `Authorization: Bearer TOKEN`"), 401)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _refusal_without_tokens(request: web.Request) -> web.Response | None:
    """A web page can reach loopback too, directly or by pointing its own name at it."""
    host = (
        request.host.rpartition(":")[0]
        if request.host.rpartition(":")[2].isdigit()
        else request.host
    )
    if not is_loopback(host.strip("[]").lower()):
        return respond(Problem("a foreign Host needs `admin_token` to be set"), 403)
    foreign = request.headers.get("Origin") not in (None, f"{request.scheme}://{request.host}")
    fetched = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if foreign or (fetched and request.path.startswith("/v1/")):
        return respond(Problem("cross-site requests are refused"), 403)
    return None


async def _answer(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        return respond(Problem(error.text or error.reason), error.status)
    except NotFoundError as error:
        return respond(Problem(str(error)), 404)
    except (UnavailableError, DBAPIError) as error:
        log.warning("a request failed: %s", cause_of(error))
        return respond(Problem(cause_of(error)), 503)
    except AskwhoError as error:
        return respond(Problem(str(error)), 400)


class _TokenBucket:
    """A token bucket that holds one second's requests."""

    def __init__(self, rate: int) -> None:
        self._rate, self._left, self._at = rate, float(rate), time.monotonic()

    def refusal(self) -> web.Response | None:
        now = time.monotonic()
        self._left, self._at = min(self._left + (now - self._at) * self._rate, self._rate), now
        if self._left >= 1:
            self._left -= 1
            return None
        response = respond(Problem(f"over {self._rate} requests a second"), 429)
        response.headers["Retry-After"] = "1"
        return response
