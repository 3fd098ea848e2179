"""A read that gave no answer, which is never the same as "absent"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, TypeVar, cast

T = TypeVar("T")


class Gap(Enum):
    NOT_SAVED = auto()
    SKIPPED = auto()
    NOT_SET_UP = auto()  # there is no kubeconfig, or no AWS region
    DENIED = auto()
    UNREACHABLE = auto()
    FAILED = auto()  # the API answered with an error, as it would to a controller
    UNDECODABLE = auto()  # the object is there, in a shape that we don't understand


@dataclass(frozen=True)
class Unread:
    source: str
    reason: str
    gap: Gap
    lacks: str = ""  # what the answer has to do without
    readable: Sequence[Any] = field(default=(), repr=False, compare=False)  # the rest, where a list lacks only a part
    concerns: tuple[str, ...] = ()  # the names that an undecodable object has to do with; none, if it might be any
    only_corroborates: bool = False  # events, logs and statuses add evidence, but hold no blocker of their own

    @property
    def is_failure(self) -> bool:
        return self.gap not in (Gap.NOT_SAVED, Gap.SKIPPED, Gap.NOT_SET_UP)

    @property
    def can_hide_a_blocker(self) -> bool:
        return self.is_failure and not self.only_corroborates

    def as_noted(self, lacks: str, *, only_corroborates: bool = False) -> "Unread":
        """For a report, which holds no objects."""
        return Unread(self.source, self.reason, self.gap, lacks, (), self.concerns, only_corroborates)


class Gone(Exception):
    """A target has vanished since it was found, or can't be read."""

    def __init__(self, what: object, unread: Unread | None) -> None:
        super().__init__(f"{what} can't be read: {unread.reason}" if unread else f"{what} no longer exists")
        self.unread = unread


class Reads:
    """Reads each thing once, and remembers what it could not read."""

    def __init__(self) -> None:
        self.unread: dict[str, Unread] = {}
        self._found: dict[tuple[str, ...], Any] = {}

    def once(self, key: tuple[str, ...], lacks: str, read: Callable[[], T], *, only_corroborates: bool = False) -> T:
        if key not in self._found:
            found = self._found[key] = read()
            if isinstance(found, Unread):
                self.unread.setdefault(found.source, found.as_noted(lacks, only_corroborates=only_corroborates))
        return cast(T, self._found[key])

    def under(self, *start: str) -> list[Any]:
        return [found for key, found in self._found.items() if key[: len(start)] == start]


def or_empty(read: Sequence[T] | Unread) -> Sequence[T]:
    """For a search that draws no conclusion from finding nothing. The gap has been recorded."""
    return read.readable if isinstance(read, Unread) else read


def only(read: Sequence[T] | Unread) -> T | Unread | None:
    return read if isinstance(read, Unread) else next(iter(read), None)
