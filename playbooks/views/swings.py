"""Whether a size keeps going up and coming down again."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

STILL_GOING = timedelta(minutes=20)
# Over a longer time it takes more cycles, since a day's ordinary load also rises and falls.
_FEWEST_CYCLES = {1: 3, 3: 5}  # by hours


class Swings(NamedTuple):
    cycles: int
    hours: int
    lowest: int
    highest: int
    longest_seconds: float  # from one peak to the next


def swings_in(sizes: Iterable[tuple[datetime, int]], now: datetime, least_fall: float) -> Swings | None:
    """`least_fall` is the share of a peak by which the size must fall for that to count."""
    series = sorted(each for each in sizes if each[0] <= now)
    return next(filter(None, (_within(hours, series, now, least_fall) for hours in _FEWEST_CYCLES)), None)


def _within(hours: int, sizes: list[tuple[datetime, int]], now: datetime, least_fall: float) -> Swings | None:
    start = now - timedelta(hours=hours)
    series = [each for each in sizes if each[0] >= start]
    peaks: list[datetime] = []
    turned_at, extreme, is_rising = start, series[0][1] if series else 0, True
    for time, size in series:
        if (size > extreme) if is_rising else (size < extreme):
            extreme = size
        elif size != extreme and abs(size - extreme) >= least_fall * max(size, extreme):
            peaks += [time] if is_rising else []
            turned_at, extreme, is_rising = time, size, not is_rising
    if len(peaks) < _FEWEST_CYCLES[hours] or now - turned_at > STILL_GOING:
        return None
    every = [size for _, size in series]
    return Swings(len(peaks), hours, min(every), max(every), max((b - a).total_seconds() for a, b in pairwise(peaks)))
