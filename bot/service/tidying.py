"""Gives a scan's memory back. Its objects hang on reference cycles, which an idle process never collects."""

import ctypes
import gc
import time

EVERY_SECONDS = 2


class Tidying:
    def __init__(self) -> None:
        gc.freeze()  # what start-up made stays, so a collection needn't visit it
        self._next, self._trim = 0.0, getattr(ctypes.pythonapi, "malloc_trim", None)  # only glibc has it

    def tidy(self) -> None:
        if time.monotonic() >= self._next:
            start = time.monotonic()
            gc.collect()
            if self._trim:
                self._trim(0)
            # During a digest's scan there is much to visit, and that must not become the main work.
            self._next = time.monotonic() + max(EVERY_SECONDS, 20 * (time.monotonic() - start))
