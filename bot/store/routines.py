"""Work that recurs, and which replica does it: watches, digests and the mutes that these respect."""

import hashlib
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Generic, TypeVar

import msgspec
from redis import WatchError

from bot.store.link import Link, decoded, key_of, opened
from playbooks.digest.mutes import MUTE_VERSION, Mute
from playbooks.model.fix import Effect
from playbooks.model.kinds import Ref
from playbooks.model.report import Verdict
from playbooks.model.steps import Patch

T = TypeVar("T")
ROUTINE_VERSION = 1
RUN_LIFE = timedelta(days=400)
_TAKE = """
if tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1]) or 0) > tonumber(ARGV[2]) then return 0 end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', ARGV[2])
return redis.call('ZADD', KEYS[1], ARGV[3], ARGV[1])
"""
_REPLACE = """
if redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then return 0 end
if ARGV[3] == '' then redis.call('HDEL', KEYS[1], ARGV[1]) else redis.call('HSET', KEYS[1], ARGV[1], ARGV[3]) end
return 1
"""


class Watch(msgspec.Struct, frozen=True, kw_only=True):
    version: int = ROUTINE_VERSION
    target: Ref
    channel: str
    ts: str  # of the message that is kept up to date
    thread_ts: str
    by: str
    until: datetime
    verdict: Verdict  # the last that was told
    doubts: int = 0  # looks in a row that couldn't tell
    shown: str = ""  # a fingerprint of the message


class Merge(msgspec.Struct, frozen=True):
    """A pull request whose change has yet to show its effect."""

    target: Ref
    awaited: tuple[Patch, ...]
    effect: Effect
    has_arrived: bool = False


class Proof(msgspec.Struct, frozen=True, kw_only=True):
    """What a thread is still to be told of a plan that has ended."""

    version: int = ROUTINE_VERSION
    channel: str
    thread_ts: str
    until: datetime
    nodes: tuple[str, ...] = ()  # that should go
    merge: Merge | None = None


class Alerted(msgspec.Struct, frozen=True):
    target: Ref
    verdict: Verdict
    code: str
    headline: str


class Storm(msgspec.Struct, frozen=True, kw_only=True):
    """The alerts of one channel that came too fast for an answer each."""

    version: int = ROUTINE_VERSION
    thread_ts: str  # of the first of them
    until: datetime
    causes: tuple[Alerted, ...] = ()
    ts: str = ""  # of the summary, once it is posted
    shown: int = 0  # how many of the causes that has


class Subscription(msgspec.Struct, frozen=True, kw_only=True):
    version: int = ROUTINE_VERSION
    cluster: str
    channel: str
    cron: str
    timezone: str
    namespace: str = ""
    labels: str = ""
    by: str = ""  # empty for one from the settings

    @property
    def id(self) -> str:
        return fingerprint(self.cluster, self.channel, self.cron, self.timezone, self.namespace, self.labels)


class DigestRun(msgspec.Struct, frozen=True, kw_only=True):
    version: int = ROUTINE_VERSION
    through: datetime  # nothing that was due by then is posted again
    listed: tuple[Ref, ...] = ()
    is_retry: bool = False  # Slack may have posted the digest that is due, and didn't confirm it
    undelivered: datetime | None = None  # when the first digest was due that has not surely arrived
    refusal: str = ""  # Slack's code for the latest of those


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:8]


class RecordTable(Generic[T]):
    """A cluster's records of one type, by name."""

    def __init__(self, link: Link, kind: str, record_type: type[T], newest: int) -> None:
        self._link, self._kind, self._type, self._newest = link, kind, record_type, newest

    def all(self, cluster: str) -> dict[str, T]:
        with self._link() as redis:
            found = redis.hgetall(key_of(cluster, self._kind))
        return {name.decode(): decoded(data, self._type, self._newest) for name, data in sorted(found.items())}

    def get(self, cluster: str, name: str) -> T | None:
        with self._link() as redis:
            return opened(redis.hget(key_of(cluster, self._kind), name), self._type, self._newest)

    def remove(self, cluster: str, name: str) -> None:
        with self._link() as redis:
            redis.hdel(key_of(cluster, self._kind), name)

    def put(self, cluster: str, name: str, record: T) -> None:
        with self._link() as redis:
            redis.hset(key_of(cluster, self._kind), name, msgspec.json.encode(record))

    def change(self, cluster: str, name: str, changed: Callable[[T | None], T]) -> None:
        """`changed` is called again if someone else was first."""
        while True:
            if (old := self.get(cluster, name)) is not None:
                is_done = self.replace(cluster, name, old, changed(old))
            else:
                with self._link() as redis:
                    is_done = bool(redis.hsetnx(key_of(cluster, self._kind), name, msgspec.json.encode(changed(None))))
            if is_done:
                return

    def replace(self, cluster: str, name: str, old: T, new: T | None) -> bool:
        """False, and no change, if someone else changed or removed it since it was read. None removes it."""
        key = key_of(cluster, self._kind)
        with self._link() as redis:
            stored = redis.hget(key, name)
            is_same = opened(stored, self._type, self._newest) == old
            return is_same and bool(redis.eval(_REPLACE, 1, key, name, stored, msgspec.json.encode(new) if new else ""))


class Routines:
    def __init__(self, link: Link) -> None:
        self._link = link
        self.watches = RecordTable(link, "watches", Watch, ROUTINE_VERSION)
        self.subscriptions = RecordTable(link, "subscriptions", Subscription, ROUTINE_VERSION)
        self.proofs = RecordTable(link, "proofs", Proof, ROUTINE_VERSION)
        self.storms = RecordTable(link, "storms", Storm, ROUTINE_VERSION)
        self.mutes = RecordTable(link, "mutes", Mute, MUTE_VERSION)

    def take(self, cluster: str, job: str, now: datetime, until: datetime) -> bool:
        """Whether the job is this replica's to do. If so, nobody gets it again before `until`."""
        with self._link() as redis:
            return bool(redis.eval(_TAKE, 1, key_of(cluster, "agenda"), job, now.timestamp(), until.timestamp()))

    def postpone(self, cluster: str, job: str, until: datetime) -> None:
        with self._link() as redis:
            redis.zadd(key_of(cluster, "agenda"), {job: until.timestamp()})

    def last_run(self, digest: Subscription) -> DigestRun | None:
        with self._link() as redis:
            return opened(redis.get(_run_key(digest)), DigestRun, ROUTINE_VERSION)

    def swap_run(self, digest: Subscription, old: DigestRun | None, new: DigestRun | None) -> bool:
        """False, and no change, if another replica was first."""
        key = _run_key(digest)
        with self._link() as redis, redis.pipeline() as pipe:
            try:
                pipe.watch(key)
                if opened(pipe.get(key), DigestRun, ROUTINE_VERSION) != old:
                    return False
                pipe.multi()
                (pipe.set(key, msgspec.json.encode(new), ex=RUN_LIFE) if new else pipe.delete(key)).execute()
            except WatchError:
                return False
        return True


def _run_key(digest: Subscription) -> str:
    return key_of(digest.cluster, "digest", digest.id)
