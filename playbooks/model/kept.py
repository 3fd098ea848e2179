"""Results that outlive a question. With a mirror, most nodes and pods are the very ones that the last question saw."""

from collections.abc import Callable, Hashable
from typing import TypeVar, cast

T = TypeVar("T")
MOST_KEPT = 12_000  # two for each node of the largest cluster, and some more


class Kept:
    def __init__(self) -> None:
        self._results: dict[Hashable, tuple[object, object]] = {}

    def __call__(self, key: Hashable, inputs: object, compute: Callable[[], T]) -> T:
        """`inputs` is all that the result depends on. Comparing them is quick while they are the same objects."""
        found = self._results.get(key)
        if found is None or found[0] != inputs:
            if len(self._results) > MOST_KEPT:
                self._results.clear()  # many are of nodes that have gone
            found = self._results[key] = inputs, compute()
        return cast(T, found[1])
