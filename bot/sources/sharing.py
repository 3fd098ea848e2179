"""One read for all who ask for it while it is under way. So no result is older than one read takes."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar, cast

T = TypeVar("T")


class Sharing:
    def __init__(self, *, keeps: bool = False) -> None:
        """With `keeps`, for one scan, a finished read is shared too."""
        self._keeps, self._lock = keeps, threading.Lock()
        self._reads: dict[Hashable, Future[Any]] = {}

    def once(self, key: Hashable, read: Callable[[], T]) -> T:
        with self._lock:
            is_first = key not in self._reads
            result = self._reads[key] = Future() if is_first else self._reads[key]
        if is_first:
            try:
                result.set_result(read())
            except BaseException as error:
                result.set_exception(error)
            finally:
                if not self._keeps:
                    with self._lock:
                        del self._reads[key]
        return cast(T, result.result())
