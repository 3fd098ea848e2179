"""Conversations, plans and the audit trail in Redis, and the schedule of plans that need a look."""

import logging
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, TypeVar

import msgspec
import redis

from bot.errors import StoreDown
from bot.store.audit import AUDIT_VERSION, AuditEntry, entries_between
from bot.store.history import History
from bot.store.link import ANY_CLUSTER, Link, decoded, key_of, opened
from bot.store.memory import Memory
from bot.store.pasts import Record
from bot.store.records import FORMAT_VERSION, PLAN_VERSION, Conversation, Plan, SavedConsole, State, upgraded
from bot.store.routines import Routines
from playbooks.model.kinds import Ref

T = TypeVar("T")
log = logging.getLogger(__name__)
audit_log = logging.getLogger("bot.audit")
AUDIT_PAGE = 500
CONVERSATION_LIFE = timedelta(days=7)
PLAN_LIFE = timedelta(days=90)
RECEIPT_LIFE = timedelta(minutes=5)
MOST_TRIES = 100

# Taking a plan moves its time to the lease's end, so one that a dead replica held comes due again.
_CLAIM = """
local due = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[1], 'LIMIT', 0, 1)[1]
if due then redis.call('ZADD', KEYS[1], ARGV[2], due) end
return due
"""


class Unconfirmed(StoreDown):
    """Redis went silent over a transaction, which it may have run."""


class Store:
    def __init__(self, url: str, password: str = "") -> None:
        self.link = self._link = Link(url, password)
        self.address = self._link.address
        self.pasts = Record(self._link)
        self.memory, self.history, self.routines = Memory(self._link), History(self._link), Routines(self._link)

    def ping(self) -> None:
        """By a write in a script, since a replica answers PING too."""
        with self._link() as client:
            client.eval("return redis.call('SET', KEYS[1], '', 'EX', 600)", 1, key_of(ANY_CLUSTER, "probe"))

    def configuration(self) -> dict[str, str]:
        """INFO, and appendfsync where CONFIG is allowed."""
        self.ping()
        with self._link() as client:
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
            _execute_audited(pipe, list(entries_between(None, plan)))

    def plan(self, plan_id: str) -> Plan | None:
        with self._link() as client:
            return _open_plan(client.get(_key("plan", plan_id)))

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
        transaction = _PlanTransaction(plan_id, change, next_look, after_others)
        try:
            with self._link() as client, client.pipeline() as pipe:
                for _ in range(MOST_TRIES):
                    with suppress(redis.WatchError):
                        return transaction.attempt(pipe)
            raise StoreDown(f"Redis at {self.address} never let the plan be updated.")
        except StoreDown as error:
            if transaction.in_doubt is None:
                raise
            for entry in transaction.in_doubt:
                log.warning("Redis didn't confirm this audit entry: %s", _line(entry))
            raise Unconfirmed(str(error)) from error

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

    def later_writes(self, plan: Plan, subject: Ref) -> list[AuditEntry]:
        """Those that other plans have sent to an object since this plan first did."""
        entries = self.audit(subject.cluster, since=plan.decided_at)
        writes = [each for each in entries if each.event == "write" and each.subject == subject]
        first = next((at for at, each in enumerate(writes) if each.plan == plan.id), 0)
        return [each for each in writes[first:] if each.plan != plan.id]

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


@dataclass
class _PlanTransaction:
    """A lost reply shows as a WatchError, just as a lost race does. A receipt in the transaction tells them apart."""

    plan_id: str
    change: Callable[[Plan], Plan | None]
    next_look: Callable[[Plan], datetime | None] | None
    after_others: bool
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    attempts: list[tuple[Plan, list[AuditEntry]]] = field(default_factory=list)
    in_doubt: list[AuditEntry] | None = None  # the entries of an attempt whose fate isn't known yet

    def attempt(self, pipe: Any) -> Plan | None:
        key, receipt = _key("plan", self.plan_id), _key("receipt", f"{self.plan_id}:{self.token}")
        pipe.watch(key, *[_of_cluster(self.plan_id, "running")] * self.after_others)
        data, committed = pipe.mget(key, receipt)
        self.in_doubt = None
        if committed is not None:
            return self._committed(int(committed))
        if (stored := _open_plan(data)) is None:
            pipe.zrem(_schedule(self.plan_id), self.plan_id)
            return None
        if (changed := self.change(stored)) is None:
            return None
        plan = msgspec.structs.replace(changed, version=PLAN_VERSION)
        entries, number = list(entries_between(stored, plan)), len(self.attempts)
        pipe.multi()
        pipe.set(key, msgspec.json.encode(plan), ex=PLAN_LIFE)
        if changed != stored:
            pipe.set(receipt, number, ex=RECEIPT_LIFE)
        self._queue_indexes(pipe, stored, plan)
        _queue_audit(pipe, entries)
        self.attempts.append((plan, entries))
        self.in_doubt = entries
        pipe.execute()
        return self._committed(number)

    def _queue_indexes(self, pipe: Any, stored: Plan, plan: Plan) -> None:
        running = _of_cluster(plan.id, "running")
        if plan.state is not State.APPROVED:
            pipe.lrem(running, 0, plan.id)
        elif stored.state is not State.APPROVED:
            pipe.rpush(running, plan.id)
        if self.next_look and (due := self.next_look(plan)):
            pipe.zadd(_schedule(plan.id), {plan.id: due.timestamp()})
        elif self.next_look:
            pipe.zrem(_schedule(plan.id), plan.id)

    def _committed(self, number: int) -> Plan:
        plan, entries = self.attempts[number]
        _log_audit(entries)
        return plan


def _key(kind: str, record_id: str) -> str:
    cluster, _, token = record_id.partition(":")
    return key_of(cluster, kind, token)


def _of_cluster(cluster_or_id: str, kind: str) -> str:
    return key_of(cluster_or_id.partition(":")[0], kind)


def _schedule(cluster_or_id: str) -> str:
    return _of_cluster(cluster_or_id, "due")


def _execute_audited(pipe: Any, entries: Sequence[AuditEntry]) -> None:
    _queue_audit(pipe, entries)
    pipe.execute()
    _log_audit(entries)


def _queue_audit(pipe: Any, entries: Sequence[AuditEntry]) -> None:
    for entry in entries:
        pipe.xadd(_of_cluster(entry.cluster, "audit"), {"entry": _line(entry)})


def _log_audit(entries: Sequence[AuditEntry]) -> None:
    for entry in entries:
        audit_log.info("%s", _line(entry))


def _line(entry: AuditEntry) -> str:
    return msgspec.json.encode(entry).decode()


def _open_plan(data: bytes | None) -> Plan | None:
    plan = opened(data, Plan, PLAN_VERSION)
    return upgraded(plan) if plan else None


def _open(data: bytes | None, record_type: type[T]) -> T | None:
    return opened(data, record_type, FORMAT_VERSION)
