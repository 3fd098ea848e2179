"""Slack limits each method for the whole app, so one caller's 429 holds back every caller of that method."""

import math
import threading
import time

from bot.errors import ChatDown

RATE_LIMITED = "ratelimited"
LONGEST_WAIT_SECONDS = 60  # Slack counts calls by the minute


class RateLimits:
    def __init__(self) -> None:
        self._ends_at: dict[str, float] = {}
        self._lock = threading.Lock()

    def note(self, limit: str, retry_after: float) -> None:
        with self._lock:
            self._ends_at[limit] = max(self._ends_at.get(limit, -math.inf), time.monotonic() + retry_after)

    def wait_for(self, limit: str) -> None:
        seconds = self._ends_at.get(limit, -math.inf) - time.monotonic()
        if seconds > LONGEST_WAIT_SECONDS:
            raise ChatDown(RATE_LIMITED, is_passing=True)
        if seconds > 0:
            time.sleep(seconds)
