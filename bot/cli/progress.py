"""One line that shows how far long work has come. Only a terminal gets it, and never on standard output."""

import sys
import time

QUIET_SECONDS = 1
_CLEAR = "\r\x1b[K"


class Progress:
    def __init__(self) -> None:
        self._from, self._is_shown = time.monotonic() + QUIET_SECONDS, False

    def __call__(self, step: str) -> None:
        if time.monotonic() >= self._from and sys.stderr.isatty():
            self._is_shown = True
            print(f"{_CLEAR}scalewhy: {step} …", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._from = float("inf")  # a read that is ahead may still be running
        if self._is_shown:
            print(_CLEAR, end="", file=sys.stderr, flush=True)
