"""A queue for each cluster and kind of request, so that a dead cluster or a long scan delays nothing else."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Full, Queue, SimpleQueue
from typing import Any, Generic, TypeVar

from bot.errors import BadInput, ChatDown, Problem
from bot.service import metrics

log = logging.getLogger(__name__)
# Receiving and deciding call only Slack and Redis.
THREADS = {"receive": 8, "decide": 4, "propose": 3, "question": 6, "scan": 2}
Asker = TypeVar("Asker")
MOST_OPEN = 200
MOST_REFUSALS = 1000  # that wait to be told
IDLE_SECONDS = 0.1
TELLING_SECONDS = 5


@dataclass(frozen=True, eq=False)
class _Job:
    asker: Any
    work: Callable[[], None]
    queued_at: float = field(default_factory=time.monotonic)


@dataclass
class _Lane:
    cluster: str
    kind: str
    queue: SimpleQueue[_Job] = field(default_factory=SimpleQueue)
    open: set[_Job] = field(default_factory=set)
    threads: int = 0


class Lanes(Generic[Asker]):
    def __init__(self, tell: Callable[[Asker, Problem, str], None], *, names_clusters: bool) -> None:
        """`tell` shows an asker a problem, with the name of its cluster where that helps."""
        self._send, self._names_clusters = tell, names_clusters
        self._refusals: Queue[tuple[Asker, Problem]] = Queue(MOST_REFUSALS)
        threading.Thread(target=self._tell_refusals, name="refusals", daemon=True).start()
        self._lanes: dict[tuple[str, str], _Lane] = {}
        self._lock, self._is_closed = threading.Lock(), False

    def submit(self, kind: str, cluster: str, asker: Asker, work: Callable[[], None]) -> None:
        with self._lock:
            lane = self._lanes.setdefault((cluster, kind), _Lane(cluster, kind))
            if not self._is_closed and len(lane.open) < MOST_OPEN:
                lane.open.add(job := _Job(asker, work))
                lane.queue.put(job)
                metrics.OPEN.labels(cluster, kind).inc()
                if lane.threads < min(len(lane.open), THREADS[kind]):
                    lane.threads += 1
                    threading.Thread(target=self._serve, args=(lane,), name=f"{kind}-{cluster}", daemon=True).start()
                return
        metrics.REQUESTS.labels(cluster, kind, "busy").inc()
        state = "restarting" if self._is_closed else "busy"
        # The caller has yet to acknowledge the request, so another thread talks to Slack.
        with suppress(Full):
            self._refusals.put_nowait((asker, Problem(f"scalewhy is {state}, and did nothing. Try again in a minute.")))

    @property
    def is_idle(self) -> bool:
        return not self._open()

    def drain(self, seconds: float) -> None:
        """Finishes what it can in that time, and tells the rest to ask again."""
        deadline = time.monotonic() + seconds
        while self._open() and time.monotonic() < deadline:
            time.sleep(IDLE_SECONDS)
        self._is_closed = True
        for asker in dict.fromkeys(job.asker for job in self._open()):
            if time.monotonic() < deadline + TELLING_SECONDS:
                self._tell(asker, Problem("scalewhy restarted before it had finished that. Please ask again."))

    def _open(self) -> list[_Job]:
        with self._lock:
            return [job for lane in self._lanes.values() for job in lane.open]

    def _serve(self, lane: _Lane) -> None:
        while (job := lane.queue.get()) and not self._is_closed:
            outcome = self._outcome(lane, job)
            metrics.REQUESTS.labels(lane.cluster, lane.kind, outcome).inc()
            metrics.SECONDS.labels(lane.cluster, lane.kind).observe(time.monotonic() - job.queued_at)
            metrics.OPEN.labels(lane.cluster, lane.kind).dec()
            with self._lock:
                lane.open.discard(job)

    def _outcome(self, lane: _Lane, job: _Job) -> str:
        try:
            job.work()
        except Problem as problem:
            self._tell(job.asker, problem, lane.cluster if self._names_clusters else "")
            return "refused" if isinstance(problem, BadInput) else "unreachable"
        except Exception:
            log.exception("a request failed")
            self._tell(job.asker, Problem("scalewhy hit a bug while handling that. Its log has the details."))
            return "bug"
        return "done"

    def _tell_refusals(self) -> None:
        while True:
            self._tell(*self._refusals.get())

    def _tell(self, asker: Asker, problem: Problem, cluster: str = "") -> None:
        try:
            self._send(asker, problem, cluster)
        except ChatDown as error:
            log.warning("couldn't reply %r: %s", str(problem), error)
