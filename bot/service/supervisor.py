"""Keeps a worker running as a process of its own, and never lets it outlive its front."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from bot.errors import Problem, Unreachable

log = logging.getLogger(__name__)

RESTART_SECONDS = 2
NICENESS = 5  # so that the front gets a core first, when both want one
Work = Callable[[Callable[[], None]], None]  # it calls its argument once it takes requests


class Supervisor:
    def __init__(self, work: Work) -> None:
        """The worker loads its code meanwhile, and does nothing until `start`."""
        self._work, self._started_at = work, 0.0
        self._process, self._pipe = self._spawn()

    def start(self) -> None:
        try:
            self._pipe.send("go")
            self._pipe.recv()
        except (EOFError, OSError):
            raise Unreachable("The worker didn't start. The log above says why.") from None

    def tend(self) -> None:
        if not self._process.is_alive() and time.monotonic() > self._started_at + RESTART_SECONDS:
            log.warning("the worker ended with status %s, and is started again", self._process.exitcode)
            self._process, self._pipe = self._spawn()
            self._pipe.send("go")

    def stop(self, deadline: float) -> None:
        self._process.terminate()
        self._process.join(max(0, deadline - time.monotonic()))

    def _spawn(self) -> tuple[BaseProcess, Connection]:
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("spawn").Process(target=_run, args=(self._work, theirs), daemon=True)
        process.start()
        theirs.close()
        self._started_at = time.monotonic()
        return process, ours


def stop_signals() -> list[int]:
    """Fills as they come. Not an Event: a signal handler that takes a lock can deadlock with what it interrupts."""
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: received.append(caught))
    return received


def _run(work: Work, pipe: Connection) -> None:
    def end_with_the_front() -> None:
        with suppress(EOFError, OSError):
            pipe.recv()
        os._exit(1)

    with suppress(EOFError):
        pipe.recv()
        threading.Thread(target=end_with_the_front, name="front", daemon=True).start()
        os.nice(NICENESS)
        try:
            work(lambda: pipe.send("ready"))
        except Problem as problem:
            log.error("the worker can't run: %s", problem)
    os._exit(0)  # without waiting for threads that wait for a cluster
