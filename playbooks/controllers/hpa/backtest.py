"""The controller's whole loop, over a recorded load. Upstream: pkg/controller/podautoscaler/horizontal.go."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, repeat, takewhile
from typing import NamedTuple

from playbooks.controllers.hpa.descent import SYNC_SECONDS
from playbooks.model.hpa import Policy
from playbooks.model.past import Past, Track

STARVED_FROM = 1.25  # of a target
DEFAULT_UP = (Policy("Pods", 4, 15), Policy("Percent", 100, 15))
DEFAULT_DOWN = (Policy("Percent", 100, 15),)


class Aim(NamedTuple):
    """One metric's recorded load, and the target to try on it."""

    track: Track
    target: float
    scale: float = 1  # what a changed request or unit does to the figure
    activation: float = 0  # KEDA's threshold


class Direction(NamedTuple):
    window: int
    policies: Sequence[Policy]
    select: str
    tolerance: float


@dataclass(frozen=True)
class Tuning:
    minimum: int
    maximum: int
    aims: Sequence[Aim]
    down: Direction
    up: Direction
    has_behavior: bool  # without it, the controller takes an older path
    unheeded: Sequence[Aim] = ()
    stops_idling: bool = False
    cooldown: int | None = None  # set where KEDA takes the count to zero


class Score(NamedTuple):
    replica_hours: float
    rescales: int
    minutes_at_max: float
    peak_percent_of_target: float
    minutes_starved: float  # in which a metric that more pods would relieve was far over its target


def recorded(past: Past) -> Score:
    bearing = [each for each in past.tracks if each.signal.spreads] or past.tracks
    ratios = (_ratios(each, each.targets, past.sizes) for each in bearing)
    return _score(past, past.sizes, past.maximums, rescales_in(past.sizes), ratios)


def rescales_in(sizes: Iterable[int | None]) -> int:
    return sum(a != b for a, b in pairwise(each for each in sizes if each is not None))


def replayed(past: Past, tuning: Tuning) -> Score:
    """Pods are taken to be ready at once. Through a stretch without data the count stays, and isn't counted."""
    controller = _Controller(
        tuning, next((each for each in past.sizes if each is not None), tuning.minimum), past.times[0]
    )
    means, met, settled = list[float | None](), list[int | None](), list[int | None]()
    rows = zip(*(each.track.loads for each in tuning.aims), strict=True)
    for time, length, size, loads in zip(past.times, past.lengths, past.sizes, rows, strict=True):
        met.append(None if size is None else controller.count)
        means.append(None if size is None else controller.run(time, length, loads, was_idle=size == 0))
        settled.append(None if size is None else controller.count)
    # A metric that is dropped still has its load.
    aims = [*tuning.aims, *tuning.unheeded]
    bearing = [each for each in aims if each.track.signal.spreads] or aims
    at_first, at_last = (
        [_ratios(e.track, repeat(e.target / e.scale), counts) for e in bearing] for counts in (met, settled)
    )
    score = _score(past, means, repeat(tuning.maximum), controller.rescales, at_last)
    return score._replace(peak_percent_of_target=100 * max(map(max, (*at_first, *at_last))))


def proposal(figure: float, target: float, count: int, tolerances: tuple[float, float]) -> int:
    """For pods that are all ready and measured."""
    ratio = figure / target
    return count if 1 - tolerances[0] <= ratio <= 1 + tolerances[1] else math.ceil(ratio * count - 1e-9)


class _Controller:
    def __init__(self, tuning: Tuning, count: int, start: float) -> None:
        self.count, self.rescales, self._tuning = count, 0, tuning
        self._tolerances, self._active_at = (tuning.down.tolerance, tuning.up.tolerance), start
        self._metrics = [
            (each.target, each.scale, each.track.signal.spreads, each.track.signal.target_type == "Utilization")
            for each in tuning.aims
        ]
        # Of the recommendations, only those that can still be a window's highest or lowest.
        self._highs, self._lows = deque([(start, count)]), deque([(start, count)])
        self._changes: deque[tuple[float, int]] = deque(maxlen=200)

    def run(self, time: float, length: int, loads: Sequence[float | None], *, was_idle: bool) -> float:
        """Makes the passes of one point, and gives the mean count."""
        if self._tuning.cooldown is not None and self._is_idle(time, loads, was_idle):
            self._move(time, 0)
        elif self.count == 0 and (not was_idle or self._tuning.stops_idling):
            self._move(time, max(1, self._tuning.minimum))
        if self.count == 0:
            return 0
        loads = [load or 0 for load in loads] if was_idle else loads  # at zero, the HPA reads no metric
        passes, total, asked = max(1, round(length / SYNC_SECONDS)), 0, self._asked(loads)
        for number in range(passes):
            if asked == self.count and self._tuning.minimum <= asked <= self._tuning.maximum:
                self._remember(time + (passes - 1) * SYNC_SECONDS, asked)  # the rest are all alike
                return (total + asked * (passes - number)) / passes
            if self._move(clock := time + number * SYNC_SECONDS, self._decide(clock, asked)):
                asked = self._asked(loads)
            total += self.count
        return total / passes

    def _is_idle(self, time: float, loads: Sequence[float | None], was_idle: bool) -> bool:
        pairs = zip(self._tuning.aims, loads, strict=True)
        if any(load and load > aim.activation and not aim.track.signal.metric.is_resource for aim, load in pairs):
            self._active_at = time
            return False
        is_unknown = not was_idle and None in loads
        return not is_unknown and (self.count == 0 or time - self._active_at >= (self._tuning.cooldown or 0))

    def _asked(self, loads: Sequence[float | None]) -> int | None:
        """None where a metric without a value forbids the fall that the others ask for."""
        count, highest = self.count, -1
        for (target, scale, spreads, is_percent), load in zip(self._metrics, loads, strict=True):
            if load is not None:
                figure = load * scale / count if spreads else load * scale
                highest = max(highest, proposal(int(figure) if is_percent else figure, target, count, self._tolerances))
        return None if highest < count and None in loads else highest

    def _decide(self, clock: float, asked: int | None) -> int:
        tuning, count = self._tuning, self.count
        if asked is None or not tuning.minimum <= count <= tuning.maximum:
            return max(tuning.minimum, min(tuning.maximum, count))
        self._remember(clock, asked)
        highest, lowest = self._highs[0][1], self._lows[0][1]
        if not tuning.has_behavior:
            return max(tuning.minimum, min(highest, tuning.maximum, max(2 * count, 4)))
        if lowest > count:
            return max(count, min(lowest, tuning.maximum, self._limit(clock, tuning.up, +1)))
        return (
            min(count, max(highest, tuning.minimum, self._limit(clock, tuning.down, -1))) if highest < count else count
        )

    def _remember(self, clock: float, asked: int) -> None:
        highs, lows = self._highs, self._lows
        while highs and highs[-1][1] <= asked:
            highs.pop()
        while lows and lows[-1][1] >= asked:
            lows.pop()
        for kept, window in ((highs, self._tuning.down.window), (lows, self._tuning.up.window)):
            while kept and kept[0][0] <= clock - window:
                kept.popleft()
            kept.append((clock, asked))

    def _limit(self, clock: float, direction: Direction, sign: int) -> int:
        if direction.select == "Disabled":
            return self.count
        limits = []
        for policy in direction.policies:
            within = takewhile(lambda each: each[0] > clock - policy.period_seconds, reversed(self._changes))  # noqa: B023
            start = self.count - sum(pods for _, pods in within)
            moved = start + sign * policy.value if policy.type == "Pods" else start * (1 + sign * policy.value / 100)
            limits.append(math.ceil(moved) if sign > 0 else int(moved))
        return max(limits) if (direction.select == "Max") == (sign > 0) else min(limits)

    def _move(self, clock: float, count: int) -> bool:
        if count == self.count:
            return False
        self._changes.append((clock, count - self.count))
        self.count, self.rescales = count, self.rescales + 1
        return True


def _ratios(track: Track, targets: Iterable[float | None], sizes: Sequence[int | None]) -> list[float]:
    rows, spreads = zip(track.loads, targets, sizes, strict=False), track.signal.spreads
    return [load / target / (size if spreads else 1) if load and target and size else 0 for load, target, size in rows]


def _score(
    past: Past,
    sizes: Sequence[float | None],
    maximums: Iterable[int | None],
    rescales: int,
    ratios: Iterable[list[float]],
) -> Score:
    worst = [max(each) for each in zip(*ratios, strict=True)]
    at_max = (
        length
        for length, size, most in zip(past.lengths, sizes, maximums, strict=False)
        if size and most and size >= most
    )
    return Score(
        sum(length * size for length, size in zip(past.lengths, sizes, strict=True) if size) / 3600,
        rescales,
        sum(at_max) / 60,
        100 * max(worst, default=0),
        sum(length for length, ratio in zip(past.lengths, worst, strict=False) if ratio > STARVED_FROM) / 60,
    )
