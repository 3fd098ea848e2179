"""Redis, and whether it would keep the journal of writes through a crash."""

from collections.abc import Iterator

from bot.doctor.results import Result, failed, ok, warning
from bot.environment import StoreEnvironment
from bot.errors import Problem
from bot.store.store import Store

OLDEST_REDIS = (6, 2)
_REMEDIES = {
    "password": "Set SCALEWHY_REDIS_PASSWORD, or put the password in SCALEWHY_REDIS_URL.",
    "certificate": "Name its authority in SCALEWHY_REDIS_URL, as in rediss://HOST:PORT?ssl_ca_certs=/path/ca.crt.",
    "refuses": "Use the primary, outside cluster mode, as a user who may run scripts and write keys scalewhy:*.",
    "": "Start Redis, or correct SCALEWHY_REDIS_URL. One that needs TLS takes rediss://. "
    "If the chart's stays Pending, set redis.storageClass.",
}


def check_store(*, has_approvers: bool) -> Iterator[Result]:
    try:
        store = Store(*StoreEnvironment().redis)
        found = store.configuration()
    except Problem as problem:
        yield failed(problem, next(remedy for word, remedy in _REMEDIES.items() if word in str(problem)))
        return
    version = found.get("redis_version", "0")
    if tuple(map(int, version.split(".")[:2])) < OLDEST_REDIS or found.get("cluster_enabled") == "1":
        yield failed(f"Redis {version} is too old, or in cluster mode.", "Use 6.2 or newer, outside cluster mode.")
    else:
        yield ok(f"Redis {version} at {store.address} takes writes.")
    faults = {
        "appendonly yes": found.get("aof_enabled") != "1",
        "appendfsync always": found.get("appendfsync", "always") != "always",
        "maxmemory-policy noeviction": found.get("maxmemory_policy") != "noeviction",
    }
    if wanted := [setting for setting, is_faulty in faults.items() if is_faulty]:
        loss = "and a write could be sent twice" if has_approvers else "such as subscriptions and mutes"
        yield (failed if has_approvers else warning)(f"It may lose records, {loss}.", f"Set {', '.join(wanted)}.")
    elif "appendfsync" not in found:
        yield warning("It doesn't tell whether it syncs every write.", "Make sure that appendfsync is always.")
    else:
        yield ok("It syncs every write to disk, and evicts nothing.")
