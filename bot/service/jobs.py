"""Requests on their way to a worker. Each cluster and kind has a queue, so that a dead cluster delays nothing else."""

import logging
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Protocol

import msgspec
from msgspec import Struct, field

from bot.errors import BadInput, ChatDown, Problem, StoreDown
from bot.service import metrics
from bot.store.link import ANY_CLUSTER
from bot.store.queues import Queues

log = logging.getLogger(__name__)

JOB_VERSION = 1
RECEIVE = "receive"  # which only finds out the cluster. It and deciding call nothing but Slack and Redis.
THREADS = {RECEIVE: 8, "decide": 4, "propose": 3, "question": 6, "scan": 2}
MOST_OPEN = 1000
MOST_TRIES = 3
LONGEST_WAIT_SECONDS = 25 * 60  # Slack takes a reply for thirty minutes
UNSERVED_SECONDS = 5
THREADS_WITHOUT_REDIS = 8


class Job(Struct, frozen=True, kw_only=True):
    version: int = JOB_VERSION
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    queued_at: float = field(default_factory=time.time)
    kind: str
    cluster: str = ""
    request: dict[str, Any]  # the front's own business


class Handler(Protocol):
    def run(self, job: Job) -> None: ...

    def tell(self, job: Job, problem: Problem) -> None: ...


class Jobs:
    handler: Handler

    def __init__(self, queues: Queues) -> None:
        self._queues, self._lock = queues, threading.Lock()
        self._in_hand = Counter[tuple[str, str]]()  # those that aren't in Redis
        self._running: set[str] = set()
        self._intake = ThreadPoolExecutor(1, "intake")
        self._without_redis = ThreadPoolExecutor(THREADS_WITHOUT_REDIS, "request")

    def accept(self, job: Job) -> None:
        """Returns at once, for a caller that has yet to acknowledge the request."""
        self._in_background(self._intake, self.submit, job)

    def submit(self, job: Job) -> None:
        """While Redis is down, this process does the work itself."""
        queue = _queue_of(job.cluster, job.kind)
        try:
            is_full = self._queues.lengths([queue])[0] >= MOST_OPEN
            if not is_full:
                self._tell_if_unserved(job)
                self._queues.put(queue, msgspec.json.encode(job).decode())
                return
        except StoreDown:
            is_full = self._in_hand.total() >= MOST_OPEN
        self._in_background(self._without_redis, self._refuse if is_full else self._run, job)

    def serve(self, clusters: Iterable[str]) -> Callable[[float], None]:
        return self._queues.serve({_queue_of(*each): THREADS[each[1]] for each in _kinds_of(clusters)}, self._take)

    def open(self, clusters: Iterable[str]) -> Counter[tuple[str, str]]:
        """By cluster and kind. What is in hand is counted first, so that none is missed on its way into Redis."""
        with self._lock:
            counts, kinds = self._in_hand.copy(), _kinds_of(clusters)
        with suppress(StoreDown):
            counts.update(dict(zip(kinds, self._queues.lengths([_queue_of(*each) for each in kinds]), strict=True)))
        return counts

    def finish(self, clusters: Sequence[str], deadline: float) -> None:
        """Waits for what is open for these clusters. What remains in Redis is another replica's."""
        while time.monotonic() < deadline and (self.open(clusters) if clusters else self._in_hand).total():
            time.sleep(0.1)

    def _in_background(self, pool: ThreadPoolExecutor, work: Callable[[Job], None], job: Job) -> None:
        def count(change: int) -> None:
            with self._lock:
                self._in_hand[job.cluster, job.kind] += change

        count(+1)
        pool.submit(work, job).add_done_callback(lambda _: count(-1))

    def _take(self, stored: str) -> None:
        """A worker that was cut off from Redis counts as dead, so a job may come again while it runs, or afterwards."""
        job = msgspec.json.decode(stored, type=Job)
        with self._lock:
            if job.id in self._running:
                return
            self._running.add(job.id)
        try:
            self._try(job)
            with suppress(StoreDown):
                self._queues.mark_done(job.id)
        finally:
            self._running.discard(job.id)

    def _try(self, job: Job) -> None:
        tries = 1
        with suppress(StoreDown):
            tries = self._queues.count_try(job.id)
        if tries < 0:
            return
        if job.version > JOB_VERSION:
            self._tell(job, Problem("scalewhy is being upgraded, and did nothing. Please ask again."))
        elif tries > MOST_TRIES:
            self._tell(job, Problem("scalewhy's worker died each time it tried that. It may need more memory."))
        elif time.time() - job.queued_at > LONGEST_WAIT_SECONDS:
            self._tell(job, Problem("That waited too long for a worker, so nothing was done. Please ask again."))
        else:
            self._run(job)

    def _run(self, job: Job) -> None:
        outcome = "done"
        try:
            self.handler.run(job)
        except Problem as problem:
            self._tell(job, problem)
            outcome = "refused" if isinstance(problem, BadInput) else "unreachable"
        except Exception:
            log.exception("a request failed")
            self._tell(job, Problem("scalewhy hit a bug while handling that. Its log has the details."))
            outcome = "bug"
        metrics.REQUESTS.labels(job.cluster, job.kind, outcome).inc()
        metrics.SECONDS.labels(job.cluster, job.kind).observe(time.time() - job.queued_at)

    def _refuse(self, job: Job) -> None:
        metrics.REQUESTS.labels(job.cluster, job.kind, "busy").inc()
        self._tell(job, Problem("scalewhy is busy, and did nothing. Try again in a minute."))

    def _tell_if_unserved(self, job: Job) -> None:
        """After a second look, since a worker may be just starting."""

        def look_again() -> None:
            with suppress(StoreDown):
                if not self._queues.is_served(queue):
                    self._tell(job, Problem("No worker is running for that. It stays queued, in case one starts."))

        if not self._queues.is_served(queue := _queue_of(job.cluster, job.kind)):
            threading.Timer(UNSERVED_SECONDS, look_again).start()

    def _tell(self, job: Job, problem: Problem) -> None:
        try:
            self.handler.tell(job, problem)
        except ChatDown as error:
            log.warning("couldn't reply %r: %s", str(problem), error)


def _kinds_of(clusters: Iterable[str]) -> list[tuple[str, str]]:
    return [("", RECEIVE), *((cluster, kind) for cluster in clusters for kind in THREADS if kind != RECEIVE)]


def _queue_of(cluster: str, kind: str) -> str:
    return f"{cluster or ANY_CLUSTER}.{kind}"
