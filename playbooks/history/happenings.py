"""What happened along the way: rises and what set them off, and changes of bounds and targets."""

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple

from playbooks import wording
from playbooks.model.past import Past, Track

ONE_RISE_SECONDS = 600  # steps that follow closer than this are one rise
LEAST_RISE = 1.2


class Happening(NamedTuple):
    at: datetime
    kind: str  # rise, setting or fix
    summary: str
    weight: float = math.inf  # where there are too many, the smallest rises are left out


def happenings_of(past: Past, noun: str) -> list[Happening]:
    changes = [*_changes(past, "The minimum", past.minimums, str), *_changes(past, "The maximum", past.maximums, str)]
    for track in past.tracks:
        told = partial(_figure, track)
        changes += _changes(past, f"The target for {track.signal.metric.label}", track.targets, told, may_lack=True)
    return sorted([*_rises(past, noun), *changes])


def _rises(past: Past, noun: str) -> Iterator[Happening]:
    sizes, bouts = past.sizes, list[list[int]]()
    for at, (before, after) in enumerate(pairwise(sizes), 1):
        is_unbroken = past.times[at - 1] + past.lengths[at - 1] == past.times[at]
        if before is not None and after is not None and after > before and is_unbroken:
            goes_on = bouts and past.times[at] - past.times[bouts[-1][-1]] <= ONE_RISE_SECONDS
            if goes_on and sizes[bouts[-1][-1]] == before:
                bouts[-1].append(at)
            else:
                bouts.append([at])
    for first, last in ((each[0], each[-1]) for each in bouts):
        low, high = sizes[first - 1] or 0, sizes[last] or 0
        if high >= LEAST_RISE * low:
            told = f"It rose from {low} to {wording.plural(high, noun)}{_trigger(past, first, low)}."
            yield Happening(datetime.fromtimestamp(past.times[first], UTC), "rise", told, high - low)


def _trigger(past: Past, at: int, size: int) -> str:
    """The metric that was furthest over its target, at the old count."""
    if (past.minimums[at] or 0) > size and past.minimums[at] == past.sizes[at]:
        return ", to meet its minimum"
    candidates = []
    for track, point in product(past.tracks, (at - 1, at)):
        if (load := track.loads[point]) and (target := track.targets[point]):
            figure = load / max(1, size) if track.signal.spreads else load
            candidates.append(
                (
                    figure / target,
                    f"{track.signal.metric.label} reached {_figure(track, figure)}",
                    _figure(track, target),
                )
            )
    ratio, reached, aim = max(candidates, default=(0, "", ""))
    return f": {reached}, against a target of {aim}" if ratio > 1 else ""


def _changes(
    past: Past, what: str, column: Sequence[Any], told: Callable[[Any], str], *, may_lack: bool = False
) -> Iterator[Happening]:
    known = [
        (time, value) for time, value, most in zip(past.times, column, past.maximums, strict=True) if most is not None
    ]
    for (_, before), (time, after) in pairwise(known):
        if before != after and (may_lack or None not in (before, after)):
            old, new = ("none" if each is None else told(each) for each in (before, after))
            yield Happening(datetime.fromtimestamp(time, UTC), "setting", f"{what} went from {old} to {new}.")


def _figure(track: Track, value: float) -> str:
    return wording.figure(track.signal.metric, int(value))
