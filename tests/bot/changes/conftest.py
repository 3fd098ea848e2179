import pytest

from bot.store.store import Store
from tests.bot.changes.in_memory import MemoryOffice
from tests.lab.redis_server import RedisServer


@pytest.fixture(scope="session")
def lasting_redis(lab_programs):
    with RedisServer() as server:
        yield server


@pytest.fixture
def office(lasting_redis):
    """On a cluster in memory. A module that needs the real API server or AWS has a fixture of its own."""
    lasting_redis.client.flushall()
    return MemoryOffice(Store(lasting_redis.url))
