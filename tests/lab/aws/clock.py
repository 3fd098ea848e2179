"""The stand-in's time, in epoch seconds, and the one lock. Nothing ticks: events are played when somebody looks."""

import functools
import threading
import time
from contextlib import contextmanager


class Clock:
    def __init__(self, groups):
        self.at = time.time()  # the moment being played; everything is stamped with it
        self.is_stopped = False  # for a large account at rest, where looking for due events would be most of the work
        self._groups, self._offset = groups, 0
        self._lock, self._is_inside = threading.RLock(), False

    def shift(self, seconds):
        self._offset += seconds
        self.at += min(seconds, 0)

    @contextmanager
    def settled(self):
        """Holds the lock. Plays what is due on the way in, and the consequences of any change on the way out."""
        with self._lock:
            if self._is_inside:
                yield
                return
            self._is_inside = True
            try:
                self._play()
                yield
                self._play()
            finally:
                self._is_inside = False

    def _play(self):
        now = max(self.at, time.time() + self._offset)
        while not self.is_stopped:
            for group in self._groups:
                group.reconcile()
            due = [event for group in self._groups for event in group.events() if event[0] <= now]
            if not due:
                break
            moment, happen = min(due, key=lambda event: event[0])
            self.at = max(self.at, moment)
            happen()
        self.at = now


def settled(method):
    @functools.wraps(method)
    def guarded(self, *arguments, **keywords):
        with self.clock.settled():
            return method(self, *arguments, **keywords)

    return guarded
