"""A target's past, as columns with an entry for each point in time. Bundles store these."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence, Sized
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple, Protocol

from msgspec import Struct

from playbooks.model.kinds import Ref
from playbooks.model.metrics import Metric, TargetType
from playbooks.model.report import Verdict
from playbooks.model.unread import Unread


class Cause(Struct, frozen=True, array_like=True):
    verdict: Verdict
    code: str = ""
    headline: str = ""  # as it read at the time, where the figures don't tell it


class Signal(Struct, frozen=True, array_like=True):
    """Which of an HPA's metrics it is, in so far as every source of a past can tell."""

    name: str
    container: str
    target_type: TargetType

    @classmethod
    def of(cls, metric: Metric) -> "Signal":
        return cls(metric.name, metric.container, metric.target_type)

    @property
    def is_memory(self) -> bool:
        return self.name == "memory"

    @property
    def spreads(self) -> bool:
        """More pods each get less of it. Each pod keeps its memory, and a `Value` is of no pod."""
        return not self.is_memory and self.target_type != "Value"

    @property
    def metric(self) -> Metric:
        """For wording its figures."""
        kind = "Resource" if self.name in ("cpu", "memory") else "External"
        return Metric(kind, self.name, self.target_type, 1, self.container)


class Track(Struct):
    """In percent for a utilization, and otherwise in thousandths."""

    signal: Signal
    targets: list[float | None]  # None while the HPA didn't have this metric
    loads: list[float | None]  # of all pods together if it spreads, and otherwise the figure itself


class Past(Struct):
    source: str
    times: list[int]  # Unix seconds
    lengths: list[int]  # for how long each point stands. Between its end and the next point, nothing is known.
    sizes: list[int | None]
    minimums: list[int | None]
    maximums: list[int | None]
    causes: list[Cause | None]  # None where only the figures are known
    tracks: list[Track]

    def __post_init__(self) -> None:
        of_tracks = (column for each in self.tracks for column in (each.targets, each.loads))
        columns: tuple[Sized, ...] = (self.lengths, self.sizes, self.minimums, self.maximums, self.causes, *of_tracks)
        if any(len(column) != len(self.times) for column in columns):
            raise ValueError("the columns of a past differ in length")

    @property
    def seconds(self) -> int:
        return sum(self.lengths)

    def within(self, span: "Span") -> "Past":
        start, end = span.seconds
        part = slice(bisect_left(self.times, start), bisect_left(self.times, end))
        times, lengths = self.times[part], self.lengths[part]
        lengths[-1:] = [min(lengths[-1], end - times[-1])] if times else []
        tracks = [Track(each.signal, each.targets[part], each.loads[part]) for each in self.tracks]
        bounds = self.minimums[part], self.maximums[part]
        return Past(self.source, times, lengths, self.sizes[part], *bounds, self.causes[part], tracks)


class Span(NamedTuple):
    since: datetime
    until: datetime

    @property
    def seconds(self) -> tuple[int, int]:
        return int(self.since.timestamp()), int(self.until.timestamp())


class Recalled(NamedTuple):
    past: Past | None = None
    gaps: Sequence[Unread] = ()


class PastSource(Protocol):
    def recall(self, target: Ref, span: Span, *, is_urgent: bool) -> Recalled:
        """An urgent reader would rather do without than wait."""

    def named(self, name: str, span: Span) -> Sequence[Ref]:
        """The targets of that name that have a past, even if they exist no more."""


class NoPast:
    def recall(self, target: Ref, span: Span, *, is_urgent: bool) -> Recalled:
        return Recalled()

    def named(self, name: str, span: Span) -> Sequence[Ref]:
        return ()


def lengths_of(times: Sequence[int], steps: Iterable[int]) -> list[int]:
    """A point stands until the next, unless that comes more than one step late."""
    gaps = [*(later - earlier for earlier, later in pairwise(times)), math.inf]
    return [int(gap) if gap <= 2 * step else step for gap, step in zip(gaps, steps, strict=False)]
