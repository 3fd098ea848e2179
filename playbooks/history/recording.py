"""One look at a target, as a point of the bot's own record."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from playbooks.controllers.hpa.decision import Gauge, Pass
from playbooks.controllers.hpa.readings import PodLoad, Total
from playbooks.history.account import is_told_by_figures
from playbooks.model.past import Cause, Signal
from playbooks.model.report import Report, Verdict

_FROM_NOW = re.compile(r" \((in [\d.]+ \w+|[\d.]+ \w+ ago)\)")  # which is untrue later


class Setup(Struct, frozen=True, array_like=True):
    """What seldom changes from one point to the next. It is stored."""

    step: int  # the seconds until the next look
    minimum: int | None = None
    maximum: int | None = None
    targets: tuple[tuple[Signal, int], ...] = ()


class Point(NamedTuple):
    size: int | None
    setup: Setup
    loads: Sequence[float | None]  # one for each target
    cause: Cause


def point_of(report: Report, size: int | None, next_pass: Pass | None, step: int) -> Point:
    code = report.findings[0].code if report.findings else ""
    is_plain = report.verdict is Verdict.FINE or (is_told_by_figures(code) and report.verdict is not Verdict.UNKNOWN)
    cause = Cause(report.verdict, code, "" if is_plain else _FROM_NOW.sub("", report.headline))
    if next_pass is None:
        return Point(size, Setup(step), (), cause)
    # Of metrics that only a selector tells apart, the first is kept.
    gauges = list({Signal.of(each.metric): each for each in reversed(next_pass.gauges)}.items())[::-1]
    setup = Setup(step, next_pass.minimum, next_pass.maximum, tuple((signal, e.metric.target) for signal, e in gauges))
    return Point(size, setup, [_load(signal, gauge) for signal, gauge in gauges], cause)


def _load(signal: Signal, gauge: Gauge) -> float | None:
    reading = gauge.reading
    if not isinstance(reading, PodLoad) or not reading.counted:
        return reading.value if isinstance(reading, Total) else None
    figure = (
        100 * reading.usage / reading.requested
        if signal.target_type == "Utilization"
        else reading.usage / reading.counted
    )
    return figure * reading.counted if signal.spreads else figure
