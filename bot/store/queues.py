"""The queues between the front and the workers: Dramatiq on our own Redis.

Dramatiq's workers are threads of one lasting process, so a mirror in memory serves every task. It also tells a dead
worker by its heartbeat, where Celery goes by a time limit that a long scan would pass.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import Any

from dramatiq import Actor, Consumer, Message, MessageProxy, Worker
from dramatiq.brokers.redis import MAINTENANCE_SCALE, RedisBroker
from dramatiq.errors import BrokerConnectionError

from bot.errors import StoreDown
from bot.store.link import ANY_CLUSTER, Link, key_of

NAMESPACE = key_of(ANY_CLUSTER, "queue")
POLL_SECONDS = 2  # where no bell is rung, as for a dead worker's requests
DEAD_AFTER_SECONDS = 10
TRIES_LIFE, DONE = timedelta(hours=1), -1000


class Queues:
    def __init__(self, link: Link) -> None:
        self._link, self._broker = link, _Broker(link)

    def put(self, queue: str, job: str) -> None:
        with self._link():
            self._broker.enqueue(Message(queue_name=queue, actor_name=queue, args=(job,), kwargs={}, options={}))
        with suppress(StoreDown), self._link() as redis:  # without the bell it is only taken later
            _ring(redis, queue)

    def lengths(self, queues: Sequence[str]) -> list[int]:
        """Of what waits or runs, all at one moment."""
        with self._link() as redis, redis.pipeline() as pipe:
            for queue in queues:
                pipe.hlen(f"{NAMESPACE}:{queue}.msgs")
            return list(pipe.execute())

    def is_served(self, queue: str) -> bool:
        with self._link() as redis:
            return bool(redis.exists(f"{NAMESPACE}:{queue}.served"))

    def count_try(self, job_id: str) -> int:
        """Below zero for a job that is done."""
        key = key_of(ANY_CLUSTER, "tries", job_id)
        with self._link() as redis, redis.pipeline() as pipe:
            return int(pipe.incr(key).expire(key, TRIES_LIFE).execute()[0])

    def mark_done(self, job_id: str) -> None:
        with self._link() as redis:
            redis.set(key_of(ANY_CLUSTER, "tries", job_id), DONE, ex=TRIES_LIFE)

    def serve(self, threads: Mapping[str, int], run: Callable[[str], None]) -> Callable[[float], None]:
        """Each queue gets threads of its own. Gives the function that stops them within so many seconds."""
        for queue in threads:
            Actor(run, broker=self._broker, actor_name=queue, queue_name=queue, priority=0, options={})
        workers = [Worker(self._broker, queues={queue}, worker_threads=count) for queue, count in threads.items()]
        for worker in workers:
            worker.start()

        def stop(seconds: float) -> None:
            with ThreadPoolExecutor(len(workers)) as pool:
                for worker in workers:
                    pool.submit(worker.stop, int(seconds * 1000))

        return stop


class _Broker(RedisBroker):
    """Without Dramatiq's retries and delays, since a request that fails is told so."""

    def __init__(self, link: Link) -> None:
        timing = {"heartbeat_timeout": DEAD_AFTER_SECONDS * 1000, "maintenance_chance": MAINTENANCE_SCALE}
        super().__init__(client=link.client, middleware=[], namespace=NAMESPACE, **timing)  # type: ignore[no-untyped-call]
        self.link = link

    def get_declared_delay_queues(self) -> set[str]:
        return set()

    def consume(self, queue_name: str, prefetch: int = 1, timeout: int = 0) -> Consumer:
        return _WokenByBell(self, queue_name, super().consume(queue_name, prefetch, timeout=1))


class _WokenByBell(Consumer):
    """Dramatiq polls, which either delays each answer or keeps Redis busy. This waits for a bell in between."""

    def __init__(self, broker: _Broker, queue: str, polling: Consumer) -> None:
        self._broker, self._queue, self._polling, self._next_beat = broker, queue, polling, 0.0

    def __next__(self) -> MessageProxy | None:
        try:
            with self._broker.link() as redis:
                self._beat(redis)
                if (message := next(self._polling)) is None:
                    redis.blpop(f"{NAMESPACE}:{self._queue}.bell", POLL_SECONDS)
                return message
        except (StoreDown, BrokerConnectionError):
            time.sleep(POLL_SECONDS / 4)
            return None

    def ack(self, message: MessageProxy) -> None:
        """That leaves room for another."""
        try:
            with self._broker.link() as redis:
                self._polling.ack(message)
                _ring(redis, self._queue)
        except StoreDown as error:
            raise BrokerConnectionError(error) from None  # type: ignore[no-untyped-call]

    nack = ack

    def requeue(self, messages: Iterable[MessageProxy]) -> None:
        self._polling.requeue(messages)

    def _beat(self, redis: Any) -> None:
        """A worker that is too busy to fetch is still alive. Any call of Dramatiq's counts as its heartbeat."""
        if time.monotonic() >= self._next_beat:
            self._broker.do_qsize(self._queue)
            redis.set(f"{NAMESPACE}:{self._queue}.served", "", ex=DEAD_AFTER_SECONDS)
            self._next_beat = time.monotonic() + POLL_SECONDS


def _ring(redis: Any, queue: str) -> None:
    bell = f"{NAMESPACE}:{queue}.bell"
    redis.pipeline().lpush(bell, "").ltrim(bell, 0, 0).execute()
