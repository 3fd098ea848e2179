"""Conversations and plans in Redis, and the schedule of plans that need a look."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any, TypeVar

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from bot.errors import BadInput, StoreDown
from bot.store.records import FORMAT_VERSION, Conversation, Plan, SavedConsole

T = TypeVar("T")
TIMEOUT_SECONDS = 3
CONVERSATION_LIFE = timedelta(days=7)
PLAN_LIFE = timedelta(days=90)

# Taking a plan moves its time to the lease's end, so one that a dead replica held comes due again.
_CLAIM = """
local due = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[1], 'LIMIT', 0, 1)[1]
if due then redis.call('ZADD', KEYS[1], ARGV[2], due) end
return due
"""


class _Versioned(msgspec.Struct):
    version: int


class Store:
    def __init__(self, url: str) -> None:
        try:
            # No retries: a transaction whose reply was lost must not run twice.
            self._redis: Any = redis.Redis.from_url(
                url, socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS, retry=Retry(NoBackoff(), 0)
            )
            self._redis.connection_pool.make_connection()  # only this checks the URL's options
        except (ValueError, TypeError):
            raise BadInput("SCALEWHY_REDIS_URL: expected redis://HOST:PORT/DB or rediss://HOST:PORT/DB") from None
        where = self._redis.connection_pool.connection_kwargs
        self.address = where.get("path") or f"{where.get('host', 'localhost')}:{where.get('port', 6379)}"

    def ping(self) -> None:
        with self._reachable():
            self._redis.ping()

    def save_conversation(self, conversation: Conversation) -> None:
        with self._reachable():
            key = _key("conversation", conversation.id)
            self._redis.set(key, msgspec.json.encode(conversation), ex=CONVERSATION_LIFE)

    def conversation(self, conversation_id: str) -> Conversation | None:
        with self._reachable():
            return _open(self._redis.get(_key("conversation", conversation_id)), Conversation)

    def add_plan(self, plan: Plan) -> None:
        with self._reachable(), self._redis.pipeline() as pipe:
            pipe.set(_key("plan", plan.id), msgspec.json.encode(plan), ex=PLAN_LIFE)
            pipe.zadd(_schedule(plan.id), {plan.id: plan.expires_at.timestamp()})
            pipe.execute()

    def plan(self, plan_id: str) -> Plan | None:
        with self._reachable():
            return _open(self._redis.get(_key("plan", plan_id)), Plan)

    def update_plan(
        self,
        plan_id: str,
        change: Callable[[Plan], Plan | None],
        next_look: Callable[[Plan], datetime | None] | None = None,
    ) -> Plan | None:
        """Change a plan atomically, and perhaps when it is due. None if it is gone, or `change` declined."""
        key = _key("plan", plan_id)
        with self._reachable(), self._redis.pipeline() as pipe:
            # A lost connection also shows as a WatchError, and then `change` sees what was really stored.
            for _ in range(100):
                try:
                    pipe.watch(key)
                    stored = _open(pipe.get(key), Plan)
                    if stored is None:
                        pipe.zrem(_schedule(plan_id), plan_id)
                    plan = change(stored) if stored else None
                    if plan is None:
                        return None
                    pipe.multi()
                    pipe.set(key, msgspec.json.encode(plan), ex=PLAN_LIFE)
                    if next_look and (due := next_look(plan)):
                        pipe.zadd(_schedule(plan_id), {plan_id: due.timestamp()})
                    elif next_look:
                        pipe.zrem(_schedule(plan_id), plan_id)
                    pipe.execute()
                    return plan
                except redis.WatchError:
                    continue
        raise StoreDown(f"Redis at {self.address} never let the plan be updated.")

    def save_console(self, saved: SavedConsole) -> None:
        with self._reachable():
            key = _key("console", f"{saved.instance.cluster}:{saved.instance.name}")
            self._redis.set(key, msgspec.json.encode(saved), ex=PLAN_LIFE)

    def console(self, cluster_and_instance: str) -> SavedConsole | None:
        with self._reachable():
            return _open(self._redis.get(_key("console", cluster_and_instance)), SavedConsole)

    @contextmanager
    def turn(self, cluster: str, lease: timedelta) -> Iterator[bool]:
        """Whether nobody else has it. It doesn't wait."""
        lock = self._redis.lock(f"scalewhy:{cluster}:turn", timeout=lease.total_seconds())
        with self._reachable():
            is_ours = lock.acquire(blocking=False)
        try:
            yield is_ours
        finally:
            with suppress(redis.RedisError):  # it wasn't ours, or runs out by itself
                lock.release()

    def claim_due(self, cluster: str, now: datetime, lease: timedelta) -> str | None:
        with self._reachable():
            due = self._redis.eval(_CLAIM, 1, _schedule(cluster), now.timestamp(), (now + lease).timestamp())
        return due.decode() if due else None

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            reason = "rejects the password" if isinstance(error, redis.AuthenticationError) else "is unavailable"
            reason = f"refuses: {str(error)[:120].rstrip('.')}" if isinstance(error, redis.ResponseError) else reason
            raise StoreDown(f"Redis at {self.address} {reason}.") from error


def _key(kind: str, record_id: str) -> str:
    cluster, _, token = record_id.partition(":")
    return f"scalewhy:{cluster}:{kind}:{token}"


def _schedule(cluster_or_id: str) -> str:
    return f"scalewhy:{cluster_or_id.partition(':')[0]}:due"


def _open(data: bytes | None, record_type: type[T]) -> T | None:
    if data is None:
        return None
    if (version := msgspec.json.decode(data, type=_Versioned).version) > FORMAT_VERSION:
        raise BadInput(f"That record has format {version}, from a newer scalewhy than this one.")
    return msgspec.json.decode(data, type=record_type)
