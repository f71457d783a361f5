from contextlib import ExitStack
from itertools import count

import pytest

from tests.services.connectors.stored import Stored


@pytest.fixture
def new_store(tmp_path):
    numbers = count()
    with ExitStack() as stack:

        def make():
            store = Stored(tmp_path / f"{next(numbers)}.db")
            stack.enter_context(store.database)
            return store

        yield make


@pytest.fixture
def store(new_store):
    return new_store()
