"""Bolt's listeners only acknowledge and queue: Slack allows three seconds, and Bolt's pool is small."""

import logging
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from slack_bolt import Ack, App

from bot.errors import ChatDown, Problem
from bot.slack.handlers import Handlers
from bot.slack.messages.blocks import line
from bot.slack.origin import Origin, Payload

log = logging.getLogger(__name__)
QUESTION_THREADS = 6
CLICK_THREADS = 4
MOST_QUEUED = 200
Handler = Callable[[Origin, Payload], None]


class Listeners:
    def __init__(self, handlers: Handlers) -> None:
        self._handlers = handlers
        self._room = threading.BoundedSemaphore(MOST_QUEUED)
        # Apart, so that an approval never waits behind scans.
        self._questions = ThreadPoolExecutor(QUESTION_THREADS, "question")
        self._clicks = ThreadPoolExecutor(CLICK_THREADS, "click")

    def register(self, app: App) -> None:
        handlers, approving = self._handlers, self._handlers.approving
        app.command(re.compile("/.+"))(self._listener(self._questions, handlers.command))
        app.event("app_mention")(self._listener(self._questions, handlers.mention))
        app.action(re.compile("^(ask|pick):"))(self._listener(self._questions, handlers.canned))
        app.action(re.compile("^fix:"))(self._listener(self._clicks, approving.propose))
        app.action(re.compile("^(undo|again)$"))(self._listener(self._clicks, approving.follow_up))
        app.action(re.compile("^(approve|reject)$"))(self._listener(self._clicks, approving.decide))

        @app.options(re.compile("^pick:"))
        def suggest(ack: Ack, body: Payload) -> None:
            ack({"options": handlers.options(Origin.of(body), body)})

    def drain(self) -> None:
        self._clicks.shutdown()
        self._questions.shutdown()

    def _listener(self, pool: ThreadPoolExecutor, handle: Handler) -> Callable[[Ack, Payload], None]:
        def listen(ack: Ack, body: Payload) -> None:
            ack()
            if self._room.acquire(blocking=False):
                pool.submit(self._run, handle, body)
            else:
                self._tell(body, "scalewhy is busy, and did nothing. Try again in a minute.")

        return listen

    def _run(self, handle: Handler, body: Payload) -> None:
        try:
            handle(Origin.of(body), body)
        except Problem as problem:
            self._tell(body, str(problem))
        except Exception:
            log.exception("a request failed")
            self._tell(body, "scalewhy hit a bug while handling that. Its log has the details.")
        finally:
            self._room.release()

    def _tell(self, body: Payload, text: str) -> None:
        try:
            self._handlers.services.chat.whisper(Origin.of(body), line(text))
        except ChatDown as error:
            log.warning("couldn't reply %r: %s", text, error)
