"""Calls a Discourse's API, at the pace that the forum allows."""

import logging
import time
from collections.abc import Sequence
from typing import TypeVar

import msgspec
import urllib3
from urllib3.exceptions import HTTPError

from askwho.services.connectors.core.read_stats import one_line
from askwho.services.connectors.discourse.payloads import Category
from askwho.shared.errors import AskwhoError
from askwho.shared.time_units import HOUR

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_REPLY_BYTES = 64 * 1024 * 1024
_MAX_WAIT_SECONDS = HOUR
_MAX_WAITS = 20
_REFUSED = (403, 404, 410)


class BadReplyError(AskwhoError):
    """The forum is up, but its reply to this one request can't be used."""


class _CategoryView(msgspec.Struct):
    category: Category


class DiscourseClient:
    """Without `retries` it makes one short attempt, for a caller that has a deadline."""

    def __init__(self, url: str, key: str = "", user: str = "", *, retries: bool = True) -> None:
        self.url = url.rstrip("/")
        self.user = user if key else None
        self._retries = retries
        headers = {"Accept": "application/json", "User-Agent": "askwho"}
        if key:
            headers |= {"Api-Key": key, "Api-Username": user}
        self._pool = urllib3.PoolManager(
            headers=headers | urllib3.make_headers(accept_encoding=True),
            timeout=60 if retries else 4,
            retries=urllib3.Retry(
                total=4 if retries else 0,
                backoff_factor=0.5,
                status_forcelist=(500, 502, 503, 504),
                raise_on_status=False,
                respect_retry_after_header=False,
            ),
        )

    def get(self, path: str, kind: type[T], query: Sequence[tuple[str, str]] = ()) -> T | None:
        """The reply, or None if the thing is gone or out of this client's sight."""
        status, body = self._request(self.url + path, query)
        if status in _REFUSED:
            return None
        if status != 200:
            failure = BadReplyError if status == 500 else AskwhoError
            raise failure(f"{self.url}{path} answered with HTTP {status}")
        try:
            return msgspec.json.decode(body, type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise BadReplyError(f"{self.url}{path} isn't Discourse's JSON: {error}") from None

    def category(self, category_id: int) -> Category | None:
        """None if this client may see the forum, but not that category."""
        view = self.get(f"/c/{category_id}/show.json", _CategoryView)
        if view is None and self.get("/site.json", msgspec.Raw) is None:
            raise AskwhoError(f"{self.url} refuses every request: check discourse_api_key")
        return view.category if view else None

    def _request(self, url: str, query: Sequence[tuple[str, str]]) -> tuple[int, bytes]:
        for _ in range(_MAX_WAITS):
            try:
                # A redirect could carry the key to another host.
                reply = self._pool.request(
                    "GET", url, fields=query, redirect=False, preload_content=False
                )
                with reply:
                    body = reply.read(MAX_REPLY_BYTES)
            except HTTPError as error:
                cause = getattr(error, "reason", error)
                raise AskwhoError(one_line(f"can't reach {url}: {cause}")) from None
            if target := reply.get_redirect_location():
                raise AskwhoError(one_line(f"{url} redirects to {target}: use the forum's own URL"))
            if reply.status != 429 or not self._retries:
                break
            _wait(reply.headers.get("Retry-After", ""))
        return reply.status, body


def _wait(retry_after: str) -> None:
    seconds = min(int(retry_after[:9]), _MAX_WAIT_SECONDS) if retry_after.isdecimal() else 10
    log.debug("waiting %d s for the forum's rate limit", seconds)
    time.sleep(seconds + 0.1)
