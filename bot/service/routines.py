"""Threads for the routines: some for each cluster, so that a dead one delays no other."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Mapping

from bot.errors import Problem
from bot.service import metrics

log = logging.getLogger(__name__)
IDLE_SECONDS = 1
STOP_SECONDS = 5


class Routines:
    def __init__(self, routines: Mapping[str, Callable[[str], None]], clusters: Iterable[str]) -> None:
        """Each routine is called again and again with a cluster's name."""
        self._stopped = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=(tend, cluster), name=f"{name}-{cluster}", daemon=True)
            for cluster in clusters
            for name, tend in routines.items()
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopped.set()

    def wait(self) -> None:
        """What is cut short comes due again for another replica."""
        deadline = time.monotonic() + STOP_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _repeat(self, tend: Callable[[str], None], cluster: str) -> None:
        last_failure = ""
        while not self._stopped.is_set():
            try:
                tend(cluster)
                last_failure = ""
            except Exception as error:
                metrics.ROUTINE_FAILURES.labels(cluster).inc()
                if str(error) != last_failure:
                    name = threading.current_thread().name
                    log.warning("%s will try again: %s", name, error, exc_info=not isinstance(error, Problem))
                last_failure = str(error)
            self._stopped.wait(IDLE_SECONDS)
