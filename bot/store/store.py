"""Conversations, plans and the audit trail in Redis, and the schedule of plans that need a look."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any, TypeVar

import msgspec
import redis

from bot.errors import StoreDown
from bot.store.audit import AUDIT_VERSION, AuditEntry, entries_between
from bot.store.history import History
from bot.store.link import ANY_CLUSTER, Link, decoded, key_of, opened
from bot.store.memory import Memory
from bot.store.records import FORMAT_VERSION, Conversation, Plan, SavedConsole, State
from bot.store.routines import Routines

T = TypeVar("T")
audit_log = logging.getLogger("bot.audit")
AUDIT_PAGE = 500
CONVERSATION_LIFE = timedelta(days=7)
PLAN_LIFE = timedelta(days=90)

# Taking a plan moves its time to the lease's end, so one that a dead replica held comes due again.
_CLAIM = """
local due = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[1], 'LIMIT', 0, 1)[1]
if due then redis.call('ZADD', KEYS[1], ARGV[2], due) end
return due
"""


class Store:
    def __init__(self, url: str, password: str = "") -> None:
        self._link = Link(url, password)
        self.address = self._link.address
        self.memory, self.history, self.routines = Memory(self._link), History(self._link), Routines(self._link)

    def ping(self) -> None:
        with self._link() as client:
            client.ping()

    def configuration(self) -> dict[str, str]:
        """INFO, and appendfsync where CONFIG is allowed. A script that writes shows that this is no replica."""
        with self._link() as client:
            client.eval("return redis.call('SET', KEYS[1], '', 'EX', 1)", 1, key_of(ANY_CLUSTER, "probe"))
            found = client.info()
            with suppress(redis.ResponseError):  # managed services turn it off
                found |= client.config_get("appendfsync")
        return {key: str(value) for key, value in found.items()}

    def save_conversation(self, conversation: Conversation) -> None:
        with self._link() as client:
            key = _key("conversation", conversation.id)
            client.set(key, msgspec.json.encode(conversation), ex=CONVERSATION_LIFE)

    def conversation(self, conversation_id: str) -> Conversation | None:
        with self._link() as client:
            return _open(client.get(_key("conversation", conversation_id)), Conversation)

    def add_plan(self, plan: Plan) -> None:
        with self._link() as client, client.pipeline() as pipe:
            pipe.set(_key("plan", plan.id), msgspec.json.encode(plan), ex=PLAN_LIFE)
            pipe.zadd(_schedule(plan.id), {plan.id: plan.expires_at.timestamp()})
            _execute_audited(pipe, entries_between(None, plan))

    def plan(self, plan_id: str) -> Plan | None:
        with self._link() as client:
            return _open(client.get(_key("plan", plan_id)), Plan)

    def update_plan(
        self,
        plan_id: str,
        change: Callable[[Plan], Plan | None],
        next_look: Callable[[Plan], datetime | None] | None = None,
        *,
        after_others: bool = False,
    ) -> Plan | None:
        """Change a plan atomically, and perhaps when it is due. None if it is gone, or `change` declined.

        With `after_others`, `change` has seen every approval that came before.
        """
        key, running = _key("plan", plan_id), _of_cluster(plan_id, "running")
        with self._link() as client, client.pipeline() as pipe:
            # A lost connection also shows as a WatchError, and then `change` sees what was really stored.
            for _ in range(100):
                try:
                    pipe.watch(key, *[running] * after_others)
                    stored = _open(pipe.get(key), Plan)
                    if stored is None:
                        pipe.zrem(_schedule(plan_id), plan_id)
                    plan = change(stored) if stored else None
                    if stored is None or plan is None:
                        return None
                    pipe.multi()
                    if plan.state is not State.APPROVED:
                        pipe.lrem(running, 0, plan_id)
                    elif stored.state is not State.APPROVED:
                        pipe.rpush(running, plan_id)
                    plan = msgspec.structs.replace(plan, version=FORMAT_VERSION)
                    pipe.set(key, msgspec.json.encode(plan), ex=PLAN_LIFE)
                    if next_look and (due := next_look(plan)):
                        pipe.zadd(_schedule(plan_id), {plan_id: due.timestamp()})
                    elif next_look:
                        pipe.zrem(_schedule(plan_id), plan_id)
                    _execute_audited(pipe, entries_between(stored, plan))
                    return plan
                except redis.WatchError:
                    continue
        raise StoreDown(f"Redis at {self.address} never let the plan be updated.")

    def running_before(self, plan_id: str) -> list[Plan]:
        """The plans that were approved earlier, and are still being applied."""
        with self._link() as client:
            running = [each.decode() for each in client.lrange(_of_cluster(plan_id, "running"), 0, -1)]
        earlier = map(self.plan, running[: running.index(plan_id)] if plan_id in running else running)
        return [each for each in earlier if each and each.state is State.APPROVED]

    def record(self, entry: AuditEntry) -> None:
        with self._link() as client, client.pipeline() as pipe:
            _execute_audited(pipe, [entry])

    def audited_clusters(self) -> list[str]:
        with self._link() as client:
            keys = client.scan_iter(_of_cluster("*", "audit"), count=1000)
            return sorted({key.decode().split(":")[1] for key in keys})

    def audit(self, cluster: str, since: datetime | None = None, *, newest_first: bool = False) -> Iterator[AuditEntry]:
        key, first, last = _of_cluster(cluster, "audit"), str(int(since.timestamp() * 1000)) if since else "-", "+"
        while True:
            with self._link() as client:
                read = client.xrevrange if newest_first else client.xrange
                page = read(key, min=first, max=last, count=AUDIT_PAGE)
            for _, fields in page:
                yield decoded(fields[b"entry"], AuditEntry, AUDIT_VERSION)
            if len(page) < AUDIT_PAGE:
                return
            past = f"({page[-1][0].decode()}"
            first, last = (first, past) if newest_first else (past, last)

    def save_console(self, saved: SavedConsole) -> None:
        with self._link() as client:
            key = _key("console", f"{saved.instance.cluster}:{saved.instance.name}")
            client.set(key, msgspec.json.encode(saved), ex=PLAN_LIFE)

    def console(self, cluster_and_instance: str) -> SavedConsole | None:
        with self._link() as client:
            return _open(client.get(_key("console", cluster_and_instance)), SavedConsole)

    @contextmanager
    def turn(self, cluster: str, lease: timedelta) -> Iterator[bool]:
        """Whether nobody else has it. It doesn't wait."""
        with self._link() as client:
            lock = client.lock(key_of(cluster, "turn"), timeout=lease.total_seconds())
            is_ours = lock.acquire(blocking=False)
        try:
            yield is_ours
        finally:
            with suppress(redis.RedisError):  # it wasn't ours, or runs out by itself
                lock.release()

    def claim_due(self, cluster: str, now: datetime, lease: timedelta) -> str | None:
        with self._link() as client:
            due = client.eval(_CLAIM, 1, _schedule(cluster), now.timestamp(), (now + lease).timestamp())
        return due.decode() if due else None


def _key(kind: str, record_id: str) -> str:
    cluster, _, token = record_id.partition(":")
    return key_of(cluster, kind, token)


def _of_cluster(cluster_or_id: str, kind: str) -> str:
    return key_of(cluster_or_id.partition(":")[0], kind)


def _schedule(cluster_or_id: str) -> str:
    return _of_cluster(cluster_or_id, "due")


def _execute_audited(pipe: Any, entries: Iterable[AuditEntry]) -> None:
    lines = [(entry.cluster, msgspec.json.encode(entry).decode()) for entry in entries]
    for cluster, line in lines:
        pipe.xadd(_of_cluster(cluster, "audit"), {"entry": line})
    pipe.execute()
    for _, line in lines:
        audit_log.info("%s", line)


def _open(data: bytes | None, record_type: type[T]) -> T | None:
    return opened(data, record_type, FORMAT_VERSION)
