"""Runs a plug-in's code on a thread that can be left behind, since Python can't interrupt a call."""

import logging
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from playbooks.model.secrets import redact
from playbooks.model.unread import Gap, Unread
from playbooks.plug_ins.vetting import Unfit, one_line

T = TypeVar("T")
PATIENCE = 5.0  # seconds, for all of a plug-in's calls in one question
MOST_HUNG = 3  # threads for each plug-in; a bot would otherwise gather one with every question
LONGEST_REASON = 200

log = logging.getLogger(__name__)
_hung: dict[str, list[threading.Thread]] = {}
_lock = threading.Lock()


@dataclass(frozen=True)
class Failure:
    name: str  # the entry point's
    reason: str  # without secrets
    trace: str = ""

    @property
    def unread(self) -> Unread:
        return Unread(f"plug-in {self.name}", self.reason, Gap.FAILED, "what a plug-in would have found")

    def log(self) -> None:
        log.warning("Plug-in %s failed: %s%s", self.name, self.reason, f"\n{self.trace}".rstrip())


class Batch(Generic[T]):
    """One plug-in's calls, in order. It starts at once, so that several batches wait out the same time."""

    def __init__(self, name: str, calls: Sequence[Callable[[], T]]) -> None:
        self._name, self._calls = name, calls
        self._done: list[T | Failure] = []
        self._deadline = time.monotonic() + PATIENCE
        self._thread = threading.Thread(target=self._work, name=f"plug-in {name}", daemon=True)
        with _lock:
            _hung[name] = [thread for thread in _hung.get(name, ()) if thread.is_alive()]
            self._is_started = len(_hung[name]) < MOST_HUNG
        if self._is_started:
            self._thread.start()

    def results(self) -> list[T | Failure]:
        """One for each call. Only the first failure is logged."""
        reason = f"it wasn't called, since {MOST_HUNG} earlier calls still hang"
        if self._is_started:
            self._thread.join(max(0, self._deadline - time.monotonic()))
            reason = f"it didn't finish in {PATIENCE:g} s"
        if self._thread.is_alive():
            with _lock:
                _hung[self._name].append(self._thread)
        done = list(self._done)
        done += [Failure(self._name, reason)] * (len(self._calls) - len(done))
        if first := next((each for each in done if isinstance(each, Failure)), None):
            first.log()
        return done

    def _work(self) -> None:
        is_traced = False
        for call in self._calls:
            if time.monotonic() > self._deadline:
                return
            try:
                self._done.append(call())
            except BaseException as error:  # SystemExit too; a real Ctrl-C reaches only the main thread
                trace = "" if is_traced or isinstance(error, Unfit) else _trace(error)
                self._done.append(Failure(self._name, describe(error), trace))
                is_traced = True


def describe(error: BaseException) -> str:
    message = ""
    with suppress(BaseException):  # its __str__ is the plug-in's code too
        message = str(error)
    told = message if isinstance(error, Unfit) else f"it raised {type(error).__name__}: {message}".removesuffix(": ")
    return one_line(told, LONGEST_REASON)


def _trace(error: BaseException) -> str:
    return redact("".join(traceback.format_tb(error.__traceback__)))
