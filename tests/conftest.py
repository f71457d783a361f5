import os
import uuid
from pathlib import Path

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


@pytest.fixture(scope="session")
def real_data():
    """The folder of real communities, for those who have it beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.exists():
        pytest.skip("no real communities beside the checkout")
    return folder
