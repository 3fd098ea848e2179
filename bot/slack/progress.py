"""Tells the asker that long work is going on."""

import time
from collections import deque
from contextlib import suppress

from bot.errors import ChatDown
from bot.slack.messages.blocks import line
from bot.slack.services import Exchange

# Two at most: a response URL takes five messages, and the reply may need some.
AFTER_SECONDS = (3, 30)


class Progress:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange, start = exchange, time.monotonic()
        self._due = deque(start + seconds for seconds in AFTER_SECONDS)

    def __call__(self, step: str) -> None:
        with suppress(IndexError, ChatDown):
            if time.monotonic() >= self._due[0] and self._due.popleft():
                text = f"Still working on cluster {self._exchange.cluster_name}: {step}."
                self._exchange.services.chat.whisper(self._exchange.origin, line(text))
