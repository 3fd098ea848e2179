import pytest

from bot.errors import StoreDown
from bot.store.store import Store
from tests.lab.processes import free_port
from tests.lab.redis_server import RedisServer
from tests.lab.relays import RedisRelay


def test_after_a_failover_the_old_primary_counts_as_down_and_the_new_one_is_found(redis_server):
    with RedisServer() as promoted, RedisRelay(redis_server) as endpoint:
        store = Store(endpoint.url)
        store.ping()
        endpoint.lead_to(promoted)  # connections that are open stay with the old one, as after a change in DNS
        redis_server.client.replicaof("127.0.0.1", free_port())
        with pytest.raises(StoreDown, match="read only"):
            store.ping()
        assert store.memory.take_message("C1", "1.0", "job")
