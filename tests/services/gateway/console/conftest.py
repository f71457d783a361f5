import json
import shutil
from contextlib import ExitStack, closing

import pytest
from aiohttp import web
from playwright.sync_api import expect, sync_playwright

from askwho.services.gateway.app import make_app
from tests.support.deployment import Deployment
from tests.support.servers import HTTP, unavailable


class Console(Deployment):
    """A deployment in the test's process, with the gateway's application on a free port."""

    def __init__(self, **settings):
        super().__init__(**{"model": "tags"} | settings)
        self._runner = web.AppRunner(make_app(self.context, self.runtime, ["gateway"]))
        self._call(self._runner.setup())
        self._call(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    def close(self):
        self._call(self._runner.cleanup())
        super().close()

    def request(self, name, **fields):
        return HTTP.request("GET", f"{self.url}/v1/console/{name}", fields=fields)

    def get(self, name, **fields):
        response = self.request(name, **fields)
        assert response.status == 200, response.data
        return json.loads(response.data)


@pytest.fixture
def start_console(tmp_path):
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            closing(Console(**{"database": f"{tmp_path}/askwho.db"} | settings))
        )


@pytest.fixture
def console(start_console, database_url):
    return start_console(database=database_url)


@pytest.fixture(scope="module")
def browser():
    """For a module and no longer, since Playwright keeps an event loop running in this thread."""
    chromium = shutil.which("chromium") or unavailable("chromium is not installed")
    quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def page(browser):
    """A phone's screen. A script's error, or a request to another host, fails the test."""
    faults = []
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        yield page
    assert faults == []
