"""Pauses work while requests pour in, since each acknowledgement waits for its turn among the busy threads."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable

ARRIVALS, WITHIN_SECONDS = 4, 0.2
MOST_PAUSED_SECONDS = 2  # from a burst's start, so that an endless one doesn't stop the work
LOOK_SECONDS = 0.05


class Bursts:
    def __init__(
        self, clock: Callable[[], float] = time.monotonic, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._clock, self._sleep, self._lock = clock, sleep, threading.Lock()
        self._latest = deque([-math.inf] * ARRIVALS, ARRIVALS)
        self._started_at = self._ends_at = -math.inf

    def note_arrival(self) -> None:
        with self._lock:
            self._latest.append(now := self._clock())
            if now - self._latest[0] < WITHIN_SECONDS:
                self._started_at = self._started_at if now < self._ends_at else now
                self._ends_at = now + WITHIN_SECONDS

    def wait_out(self) -> None:
        while self._clock() < min(self._ends_at, self._started_at + MOST_PAUSED_SECONDS):
            self._sleep(LOOK_SECONDS)
