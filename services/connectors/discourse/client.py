"""Makes GET requests to a Discourse's API as one reader, within the forum's rate limits."""

import logging
import time
from collections.abc import Sequence
from http import HTTPStatus
from typing import TypeVar

import msgspec
import urllib3
from urllib3.exceptions import HTTPError

from askwho.services.connectors.core.read_stats import one_line
from askwho.shared.errors import AskwhoError
from askwho.shared.time_units import HOUR

log = logging.getLogger(__name__)

T = TypeVar("T")
Query = Sequence[tuple[str, str]]

MAX_REPLY_BYTES = 64 * 1024 * 1024
_MAX_WAITS = 20
_REFUSED = (400, 401, 403, 404, 410, 422)


class ForumError(AskwhoError):
    """The forum gave no answer, neither what was asked for nor a refusal."""


class BadReplyError(ForumError):
    """The forum is up, but its reply to this one request can't be used."""


class DiscourseClient:
    """Without `retries` it makes one short attempt, and none after `deadline` (monotonic time)."""

    def __init__(self, url: str, key: str = "", user: str = "", *, retries: bool = True) -> None:
        self.url = url.rstrip("/")
        self.deadline = float("inf")
        self._retries = retries
        headers = {"Accept": "application/json", "User-Agent": "askwho"}
        headers |= urllib3.make_headers(accept_encoding=True)
        if key:
            # A single-user key is refused with any username but its own, and needs none.
            headers["Api-Key"] = key
            self._logins = [headers | {"Api-Username": user}, headers]
        else:
            # Discourse would otherwise serve a visitor a page that is up to a minute old.
            self._logins = [headers | {"Cookie": "_bypass_cache=true"}]
        self._pool = urllib3.PoolManager(
            retries=urllib3.Retry(
                total=4 if retries else 0,
                backoff_factor=0.5,
                status_forcelist=(500, 502, 503, 504),
                raise_on_status=False,
                respect_retry_after_header=False,
            ),
        )

    def get(self, path: str, kind: type[T], query: Query = ()) -> T | None:
        """The reply, or None if the forum refuses it. Raises `ForumError` if it gives neither."""
        for headers in self._logins:
            status, body = self._request(self.url + path, query, headers)
            if status != HTTPStatus.FORBIDDEN:
                break
        if status in _REFUSED:
            return None
        if status != HTTPStatus.OK:
            failure = BadReplyError if status == HTTPStatus.INTERNAL_SERVER_ERROR else ForumError
            raise failure(f"{self.url}{path} answered with HTTP {status}")
        self._logins = [headers]
        try:
            return msgspec.json.decode(body, type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise BadReplyError(f"{self.url}{path} isn't Discourse's JSON: {error}") from None

    def _request(self, url: str, query: Query, headers: dict[str, str]) -> tuple[int, bytes]:
        for _ in range(_MAX_WAITS):
            timeout = min(60 if self._retries else 4, self.deadline - time.monotonic())
            if timeout <= 0:
                raise ForumError(f"no time is left to ask {url}")
            try:
                reply = self._pool.request(
                    "GET",
                    url,
                    fields=query,
                    headers=headers,
                    timeout=timeout,
                    redirect=False,  # A redirect could carry the key to another host.
                    preload_content=False,
                )
                with reply:
                    body = reply.read(MAX_REPLY_BYTES)
            except HTTPError as error:
                cause = getattr(error, "reason", error)
                raise ForumError(one_line(f"can't reach {url}: {cause}")) from None
            if target := reply.get_redirect_location():
                raise ForumError(one_line(f"{url} redirects to {target}: use the forum's own URL"))
            if reply.status != HTTPStatus.TOO_MANY_REQUESTS or not self._retries:
                break
            _wait(reply.headers.get("Retry-After", ""))
        return reply.status, body


def _wait(retry_after: str) -> None:
    seconds = min(int(retry_after[:9]), HOUR) if retry_after.isdecimal() else 10
    log.debug("waiting %d s for the forum's rate limit", seconds)
    time.sleep(seconds + 0.1)
