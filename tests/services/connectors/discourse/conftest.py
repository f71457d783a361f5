import time

import pytest

from tests.services.connectors.discourse.hook import Hook
from tests.services.connectors.discourse.mock_forum import KEY, serving


@pytest.fixture
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(time, "sleep", asked.append)
    return asked


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def forum(waits):
    with serving() as forum:
        yield forum


@pytest.fixture
def hook(store):
    """Webhooks with no forum to ask."""
    return Hook(store)


@pytest.fixture
def asking(store, forum):
    """Webhooks of a forum that can be asked with an admin's key."""
    return Hook(store, forum, KEY)
