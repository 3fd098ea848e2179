"""What shows only over time: a near miss that lasts, a window that spikes keep renewing, and a count that swings."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import pairwise

from playbooks.history.causes import LOAD
from playbooks.model.past import Cause, Past
from playbooks.model.report import Verdict
from playbooks.views.swings import swings_in

NEAR_MISSES = ("hpa.rounding", "hpa.tolerance")
# Any load that moves spends some minutes in a near miss or a window, and that holds nothing.
LASTING_NEAR_MISS_SECONDS, BRIEF_SECONDS = 1800, 600
MOSTLY = 0.7
LEAST_FALL = 0.2
RENEWED, FLAPPING = Cause(Verdict.HELD, "hpa.stabilizing"), Cause(Verdict.HELD, "hpa.flapping")


def with_patterns(past: Past, causes: Sequence[Cause], window: int) -> list[Cause]:
    found = [LOAD if each.code in NEAR_MISSES else each for each in causes]

    def mark(points: range, cause: Cause) -> None:
        for at in points:
            if found[at].verdict in (Verdict.FINE, Verdict.WAITING):
                found[at] = cause

    def is_near_miss(cause: Cause) -> bool:
        return cause.code in NEAR_MISSES

    for points in _spells(past, causes, lambda e: e.code == RENEWED.code, max(3600, 2 * window + BRIEF_SECONDS)):
        mark(points, RENEWED)
    for points in _spells(past, causes, is_near_miss, LASTING_NEAR_MISS_SECONDS):
        codes = Counter(causes[at].code for at in points if is_near_miss(causes[at]))
        mark(points, Cause(Verdict.HELD, codes.most_common(1)[0][0]))
    for points in _swinging(past) if past.tracks else ():
        mark(points, FLAPPING)
    return found


def _spells(past: Past, causes: Sequence[Cause], counts: Callable[[Cause], bool], least: int) -> Iterator[range]:
    """Long stretches at one size in which most points count. Noise makes the rest."""
    spells: list[list[int]] = []
    for at in (at for at, cause in enumerate(causes) if counts(cause)):
        last = spells[-1][-1] if spells else None
        if (
            last is not None
            and past.times[at] - past.times[last] <= BRIEF_SECONDS
            and past.sizes[at] == past.sizes[last]
        ):
            spells[-1].append(at)
        else:
            spells.append([at])
    for spell in spells:
        points = range(spell[0], spell[-1] + 1)
        if len(spell) >= MOSTLY * len(points) and sum(past.lengths[points.start : points.stop]) >= least:
            yield points


def _swinging(past: Past) -> Iterator[range]:
    """By the measure of the rule for the present, taken every so often."""
    changes = [at for at, (a, b) in enumerate(pairwise(past.sizes), 1) if a != b and a and b]
    times, looked_at = [past.times[at] for at in changes], 0
    for last, time in enumerate(times):
        first = bisect_left(times, time - 3 * 3600)
        if last - first >= 5 and (time - looked_at >= BRIEF_SECONDS or last == len(times) - 1):
            looked_at, now = time, datetime.fromtimestamp(time, UTC)
            series = [
                (datetime.fromtimestamp(past.times[at], UTC), past.sizes[at] or 0) for at in changes[first : last + 1]
            ]
            if swings := swings_in(series, now, LEAST_FALL):
                yield range(changes[bisect_left(times, time - 3600 * swings.hours)], changes[last] + 1)
