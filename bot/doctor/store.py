"""Redis, and whether it would keep the journal of writes through a crash."""

from collections.abc import Iterator

from bot.doctor.results import Result, failed, ok, warning
from bot.environment import StoreEnvironment
from bot.errors import Problem, StoreDown
from bot.store.store import Store

OLDEST_REDIS = (6, 2)
_REMEDIES = {
    "password": "Set SCALEWHY_REDIS_PASSWORD, or put the password in SCALEWHY_REDIS_URL.",
    "certificate": "Name its authority in SCALEWHY_REDIS_URL, as in rediss://HOST:PORT?ssl_ca_certs=/path/ca.crt.",
    "refusal": "Use the primary, outside cluster mode, as a user who may run scripts and write keys scalewhy:*.",
    "outage": "Start Redis, or correct SCALEWHY_REDIS_URL. One that needs TLS takes rediss://. "
    "If the chart's stays Pending, set redis.storageClass.",
}


def check_store(*, has_approvers: bool) -> Iterator[Result]:
    try:
        store = Store(*StoreEnvironment().redis)
        found = store.configuration()
    except Problem as problem:
        yield failed(problem, _REMEDIES[problem.fault if isinstance(problem, StoreDown) else "outage"])
        return
    version = found.get("redis_version", "0")
    if tuple(map(int, version.split(".")[:2])) < OLDEST_REDIS or found.get("cluster_enabled") == "1":
        yield failed(f"Redis {version} is too old, or in cluster mode.", "Use 6.2 or newer, outside cluster mode.")
    else:
        yield ok(f"Redis {version} at {store.address} takes writes.")
    yield from _check_durability(found, has_approvers=has_approvers)


def _check_durability(found: dict[str, str], *, has_approvers: bool) -> Iterator[Result]:
    is_managed, has_log = "appendfsync" not in found, found.get("aof_enabled") == "1"  # such a service refuses CONFIG
    loss = "and a write could be sent twice" if has_approvers else "such as subscriptions and mutes"
    faults = {
        "appendonly yes": not has_log and not is_managed,
        "appendfsync always": found.get("appendfsync", "always") != "always",
        "maxmemory-policy noeviction": found.get("maxmemory_policy") != "noeviction",
    }
    if wanted := [setting for setting, is_faulty in faults.items() if is_faulty]:
        yield (failed if has_approvers else warning)(f"It may lose records, {loss}.", f"Set {', '.join(wanted)}.")
    if is_managed and not has_log:
        yield warning(
            f"Like ElastiCache, it keeps no log on disk. A restart or a failover may lose recent records, {loss}.",
            "For a durable journal, use the chart's Redis, or your own with appendonly yes and appendfsync always.",
        )
    elif is_managed:
        yield warning("It doesn't tell whether it syncs every write.", "Make sure that appendfsync is always.")
    elif not wanted:
        yield ok("It syncs every write to disk, and evicts nothing.")
