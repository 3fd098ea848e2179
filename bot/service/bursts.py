"""Pauses work while requests pour in, since each acknowledgement waits for its turn among the busy threads."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable

from bot.service.lanes import MOST_OPEN

ARRIVALS, WITHIN_SECONDS = 4, 0.2
MOST_PAUSED_SECONDS = 2  # from a burst's start, so that an endless one doesn't stop the work
MOST_HELD_BACK = MOST_OPEN * 3 // 4  # so that the pause itself doesn't fill the queue
QUIET_SECONDS = 2  # bursts that follow closer than this count as one
LOOK_SECONDS = 0.05


class Bursts:
    def __init__(
        self, clock: Callable[[], float] = time.monotonic, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._clock, self._sleep, self._lock = clock, sleep, threading.Lock()
        self._latest = deque([-math.inf] * ARRIVALS, ARRIVALS)
        self._started_at = self._ends_at = -math.inf
        self._size = 0

    def note_arrival(self) -> None:
        with self._lock:
            self._latest.append(now := self._clock())
            if now - self._latest[0] < WITHIN_SECONDS:
                if now > self._ends_at + QUIET_SECONDS:
                    self._started_at, self._size = now, 0
                self._ends_at, self._size = now + WITHIN_SECONDS, self._size + 1

    def wait_out(self, _step: str = "") -> None:
        """Also serves as a long read's `tell`."""
        latest = self._started_at + MOST_PAUSED_SECONDS
        while self._size < MOST_HELD_BACK and self._clock() < min(self._ends_at, latest):
            self._sleep(LOOK_SECONDS)
