"""Whether a size keeps going up and coming down again."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

WITHIN = timedelta(hours=1)
STILL_GOING = timedelta(minutes=20)
FEWEST_CYCLES = 3


class Swings(NamedTuple):
    cycles: int
    lowest: int
    highest: int
    longest_seconds: float  # from one peak to the next


def swings_in(sizes: Iterable[tuple[datetime, int]], now: datetime, least_fall: float) -> Swings | None:
    """`least_fall` is the share of a peak by which the size must fall for that to count."""
    series = sorted(each for each in sizes if now - WITHIN <= each[0] <= now)
    peaks: list[datetime] = []
    turned_at, extreme, is_rising = now - WITHIN, series[0][1] if series else 0, True
    for time, size in series:
        if (size > extreme) if is_rising else (size < extreme):
            extreme = size
        elif size != extreme and abs(size - extreme) >= least_fall * max(size, extreme):
            peaks += [time] if is_rising else []
            turned_at, extreme, is_rising = time, size, not is_rising
    if len(peaks) < FEWEST_CYCLES or now - turned_at > STILL_GOING:
        return None
    every = [size for _, size in series]
    return Swings(len(peaks), min(every), max(every), max((b - a).total_seconds() for a, b in pairwise(peaks)))
