"""From a cause at each point to periods that cover a whole span."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from playbooks.controllers.hpa.needs import load_needs, needs
from playbooks.history.causes import UNKNOWN
from playbooks.history.patterns import BRIEF_SECONDS
from playbooks.model.past import Cause, Past, Span
from playbooks.model.report import Verdict


@dataclass(frozen=True)
class Period:
    since: datetime
    until: datetime
    cause: Cause
    sizes: tuple[int, int] | None = None  # the lowest and the highest; None without data
    need: int | None = None  # the highest
    excess_replica_hours: float = 0

    @property
    def seconds(self) -> float:
        return (self.until - self.since).total_seconds()


@dataclass
class _Run:
    cause: Cause
    start: int
    end: int
    points: range


def periods_of(past: Past | None, causes: Sequence[Cause], span: Span) -> list[Period]:
    """A stretch without data is unknown."""
    if past is None:
        return [Period(*span, UNKNOWN)]
    (start, end), periods = span.seconds, list[Period]()
    needed, by_load = needs(past), load_needs(past)
    for run in _joined(_without_flickers(_runs(past, causes))):
        # What is missing at an edge for less than one point's length is only the rounding of the span.
        is_at_edge = not periods and run.start - start < past.lengths[0]
        periods += [Period(_time(start), _time(run.start), UNKNOWN)] if run.start > start and not is_at_edge else []
        highest = by_load if run.cause.code == "hpa.at-min" else needed
        periods.append(_period(past, replace(run, start=start) if is_at_edge else run, needed, highest))
        start = run.end
    if end - start > past.lengths[-1]:
        return [*periods, Period(_time(start), span.until, UNKNOWN)]
    return [*periods[:-1], replace(periods[-1], until=span.until)]


def episodes(periods: Iterable[Period]) -> list[Period]:
    """Periods of one cause, joined across the brief others between them."""
    by_cause: dict[object, list[Period]] = defaultdict(list)
    for period in periods:
        own = by_cause[period.cause.code, re.sub(r"[\d.,]+", "", period.cause.headline)]  # its figures may move
        if own and (period.since - own[-1].until).total_seconds() <= BRIEF_SECONDS:
            earlier = own.pop()
            sizes, both = [*(earlier.sizes or ()), *(period.sizes or ())], (earlier.need, period.need)
            need = max((each for each in both if each is not None), default=None)
            excess = earlier.excess_replica_hours + period.excess_replica_hours
            period = Period(earlier.since, period.until, earlier.cause, (min(sizes), max(sizes)), need, excess)
        own.append(period)
    return [each for own in by_cause.values() for each in own]


def _runs(past: Past, causes: Sequence[Cause]) -> list[_Run]:
    runs: list[_Run] = []
    for at, (time, length, cause) in enumerate(zip(past.times, past.lengths, causes, strict=True)):
        if runs and runs[-1].end == time and runs[-1].cause is cause:
            runs[-1].end, runs[-1].points = time + length, range(runs[-1].points.start, at + 1)
        else:
            runs.append(_Run(cause, time, time + length, range(at, at + 1)))
    return _joined(runs)


def _joined(runs: Iterable[_Run]) -> list[_Run]:
    joined: list[_Run] = []
    for run in runs:
        if joined and joined[-1].end == run.start and _is_alike(joined[-1], run):
            joined[-1].end, joined[-1].points = run.end, range(joined[-1].points.start, run.points.stop)
        else:
            joined.append(run)
    return joined


def _is_alike(one: _Run, other: _Run) -> bool:
    return (one.cause.verdict, one.cause.code) == (other.cause.verdict, other.cause.code)


def _without_flickers(runs: Sequence[_Run]) -> Sequence[_Run]:
    """A brief spell between two of a kind belongs to them, unless it was held or unknown."""
    for before, run, after in zip(runs, runs[1:], runs[2:], strict=False):
        is_brief = run.end - run.start < BRIEF_SECONDS and run.cause.verdict in (Verdict.FINE, Verdict.WAITING)
        if is_brief and _is_alike(before, after) and (before.end, run.end) == (run.start, after.start):
            run.cause = before.cause if before.cause.verdict is not Verdict.UNKNOWN else run.cause
    return runs


def _period(past: Past, run: _Run, needed: Sequence[int | None], told: Sequence[int | None]) -> Period:
    part = slice(run.points.start, run.points.stop)
    sizes = [each for each in past.sizes[part] if each is not None]
    # A raised minimum shows a moment before the count does.
    sizes = (
        [max(sizes)]
        if sizes and run.cause.code == "hpa.at-min" and len({*past.minimums[part]}) == 1 and min(sizes)
        else sizes
    )
    rows = (
        zip(past.sizes[part], needed[part], past.lengths[part], strict=True)
        if run.cause.verdict is Verdict.HELD
        else ()
    )
    excess = sum(max(0, size - need) * length for size, need, length in rows if size and need is not None)
    need = max((each for each in told[part] if each is not None), default=None)
    extremes = (min(sizes), max(sizes)) if sizes else (0, 0)
    return Period(_time(run.start), _time(run.end), run.cause, extremes, need, excess / 3600)


def _time(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
