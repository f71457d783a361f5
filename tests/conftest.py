import os
import threading
import uuid
from contextlib import ExitStack, closing
from functools import partial

import pytest

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    from tests.support.kafka import Kafka

    broker = Kafka(tmp_path_factory.mktemp("kafka"))
    broker.start()
    yield broker
    broker.stop(gently=False)


@pytest.fixture(scope="session")
def postgres():
    from tests.support.servers import Postgres

    server = Postgres()
    yield server
    server.close()


@pytest.fixture
def prefix():
    """Keeps one test's topics and consumer groups apart from the others'."""
    return f"t{uuid.uuid4().hex[:8]}-"


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/askwho.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def embedded(tmp_path):
    """Starts deployments with the settings given, and stops them after the test."""
    from tests.support.deployment import Deployment

    with ExitStack() as stack:
        database = f"sqlite:///{tmp_path}/askwho.db"
        yield lambda **settings: stack.enter_context(
            closing(Deployment(**{"database": database} | settings))
        )


@pytest.fixture(params=["embedded", pytest.param("kafka", marks=pytest.mark.xdist_group("kafka"))])
def deploy(request, prefix):
    """The same on each runtime: embedded with SQLite, and on Kafka with PostgreSQL."""
    cluster = {}
    if request.param == "kafka":
        cluster = {
            "broker": request.getfixturevalue("kafka").address,
            "database": request.getfixturevalue("postgres").new_database(),
            "topic_prefix": prefix,
            "partitions": 1,
        }
    return partial(request.getfixturevalue("embedded"), **cluster)


@pytest.fixture
def receiver():
    from tests.support.receiver import Receiver

    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.open.set()
        server.shutdown()
