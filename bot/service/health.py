"""Whether this replica can serve. It is checked in the background, so that a probe never waits."""

import threading
import time
from collections.abc import Callable

from bot.errors import Problem
from bot.service.metrics import Measured

Check = Callable[[], object]  # raises a Problem if it fails
CHECK_SECONDS = 15
RETRY_SECONDS = 2
FAILURES_BEFORE_UNREADY = 3


class Health:
    """Redis and the clusters don't count: without them it still answers, if only to say so."""

    def __init__(self, check_store: Check, check_token: Check, is_socket_open: Callable[[], bool] | None) -> None:
        self._check_store, self._check_token, self._is_socket_open = check_store, check_token, is_socket_open
        self._slack_failures, self.is_stopping = 0, False
        self._is_store_up = False
        threading.Thread(target=self._check, name="health", daemon=True).start()

    def is_connected(self) -> bool:
        """A socket belongs to the app token, so it stays open when the bot token is revoked."""
        is_listening = self._is_socket_open is None or self._is_socket_open()
        return is_listening and self._slack_failures < FAILURES_BEFORE_UNREADY

    @property
    def gauges(self) -> list[Measured]:
        connected = "Whether Slack takes the bot token, and any socket is open."
        return [
            Measured("scalewhy_slack_connected", connected, lambda: {(): self.is_connected()}),
            Measured(
                "scalewhy_redis_up", "Whether Redis took a write at its last check.", lambda: {(): self._is_store_up}
            ),
        ]

    def stop(self) -> None:
        self.is_stopping = True

    def is_ready(self) -> bool:
        return not self.is_stopping and self.is_connected()

    def _check(self) -> None:
        while not self.is_stopping:
            self._is_store_up = _succeeds(self._check_store)
            self._slack_failures = 0 if _succeeds(self._check_token) else self._slack_failures + 1
            time.sleep(RETRY_SECONDS if self._slack_failures else CHECK_SECONDS)


def _succeeds(check: Check) -> bool:
    try:
        check()
    except Problem:
        return False
    return True
