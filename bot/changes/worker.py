"""Threads that take due plans from Redis. Any replica's will do, so a restart loses nothing."""

import logging
import threading
import time
from collections.abc import Iterable

from bot.changes.execution import LEASE
from bot.changes.lifecycle import Lifecycle
from bot.errors import StoreDown

log = logging.getLogger(__name__)
THREADS_A_CLUSTER = 2
IDLE_SECONDS = 0.5
OUTAGE_SECONDS = 2


class Workers:
    def __init__(self, lifecycle: Lifecycle, clusters: Iterable[str]) -> None:
        self._lifecycle = lifecycle
        self._stopped = lifecycle.stopping
        self._threads = [
            threading.Thread(target=self._work, args=(cluster,), name=f"plans-{cluster}", daemon=True)
            for cluster in clusters
            for _ in range(THREADS_A_CLUSTER)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """No further step is begun. The steps under way get until `wait` ends."""
        self._stopped.set()

    def wait(self, deadline: float) -> None:
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _work(self, cluster: str) -> None:
        lifecycle, was_down = self._lifecycle, False
        while not self._stopped.is_set():
            try:
                plan_id = lifecycle.desk.store.claim_due(cluster, lifecycle.desk.clock(), LEASE)
                was_down = False
                if plan_id:
                    lifecycle.look_at(plan_id)
                else:
                    self._stopped.wait(IDLE_SECONDS)
            except StoreDown as error:
                if not was_down:
                    log.warning("%s Plans wait until it is back.", error)
                was_down = True
                self._stopped.wait(OUTAGE_SECONDS)
            except Exception:
                log.exception("a plan's turn failed; it comes due again when its lease ends")
