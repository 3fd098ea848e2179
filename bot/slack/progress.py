"""Tells the asker that long work is going on. By the clock, since the work may be waiting for another's read."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bot.errors import ChatDown
from bot.slack.messages.blocks import line
from bot.slack.services import Exchange
from bot.sources.connection import Tell

# Two messages at most: a response URL takes five, and the reply may need some.
PAUSES = (3.0, 27.0)


@contextmanager
def progress(exchange: Exchange) -> Iterator[Tell]:
    steps, is_done = ["reading"], threading.Event()

    def tell_the_asker() -> None:
        for seconds in PAUSES:
            if is_done.wait(seconds):
                return
            text = f"Still working on cluster {exchange.cluster_name}: {steps[-1]}."
            with suppress(ChatDown):
                exchange.services.chat.whisper(exchange.origin, line(text))

    threading.Thread(target=tell_the_asker, name="progress", daemon=True).start()
    try:
        yield steps.append
    finally:
        is_done.set()
