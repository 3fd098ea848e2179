"""The verdict at each point of an HPA's past where only its figures are known, by the rules for the present."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, repeat
from typing import NamedTuple

from playbooks.controllers.hpa.backtest import proposal
from playbooks.controllers.hpa.decision import ScaleDownBehavior
from playbooks.controllers.hpa.descent import longest_period
from playbooks.model.past import Cause, Past
from playbooks.model.report import Role, Verdict
from playbooks.rules.minimum import judge_minimum
from playbooks.views.workload.activity import IDLE_RATIO

SLACK_SECONDS = 300
UNKNOWN = Cause(Verdict.UNKNOWN)
LOAD, AT_MIN = Cause(Verdict.FINE, "hpa.load"), Cause(Verdict.FINE, "hpa.at-min")
ONLY_MEMORY = Cause(Verdict.UNKNOWN, "hpa.load")
# What these three come to depends on how long they last.
FALLING, RISING, IDLE = (Cause(Verdict.WAITING, code) for code in ("hpa.stabilizing", "hpa.rising", "keda.cooldown"))
_HELD = {
    name: Cause(Verdict.HELD, f"hpa.{name}")
    for name in ("at-min", "at-max", "memory-floor", "metric-failing", "rounding", "tolerance", "target-zero")
}


@dataclass(frozen=True)
class Today:
    """What no series tells, so it is taken from the object as it is now."""

    scale_down: ScaleDownBehavior
    tolerances: tuple[float, float]
    rising_seconds: int = 0  # that its scale-up window and policies may take
    may_idle: bool = False  # KEDA may take it to zero
    cooldown: int | None = None  # after which it should


class _Asked(NamedTuple):
    replicas: int
    ratio: float
    is_memory: bool


def causes_of(past: Past, today: Today) -> list[Cause]:
    """A recorded cause stands, since it was judged with the pods at hand."""
    signals = [
        (each.signal.spreads, each.signal.is_memory, each.signal.target_type == "Utilization") for each in past.tracks
    ]
    rows = (
        zip(*(zip(each.loads, each.targets, strict=True) for each in past.tracks), strict=True)
        if signals
        else repeat(())
    )
    points = enumerate(zip(past.sizes, rows, strict=False))
    found = [
        past.causes[at] or _of_point(past, at, _asked(size, signals, row, today), today) for at, (size, row) in points
    ]
    last_fall = max(
        (at for at, pair in enumerate(pairwise(past.sizes)) if (pair[1] or math.inf) < (pair[0] or 0)), default=-1
    )
    start, was_falling = 0, False
    for (identity, _), run in groupby(zip([*map(id, found)], past.sizes, strict=True)):
        end = start + len(list(run))
        if identity in map(id, (FALLING, RISING, IDLE)):
            lasted = _lasted(
                found[start],
                sum(past.lengths[start:end]),
                today,
                is_next_step=was_falling,
                falls_later=last_fall >= start,
            )
            found[start:end] = [lasted] * (end - start)
        start, was_falling = end, identity == id(FALLING)
    return found


def _asked(
    size: int | None,
    signals: Sequence[tuple[bool, bool, bool]],
    figures: Sequence[tuple[float | None, float | None]],
    today: Today,
) -> list[_Asked | None]:
    """None for a metric that had no value."""
    asked: list[_Asked | None] = []
    for (spreads, is_memory, is_percent), (load, target) in zip(signals, figures, strict=True):
        if target and size and load is not None:
            figure = load / size if spreads else load
            figure = int(figure) if is_percent else figure
            asked.append(_Asked(proposal(figure, target, size, today.tolerances), figure / target, is_memory))
        elif target:
            asked.append(None)
    return asked


def _of_point(past: Past, at: int, asked: Sequence[_Asked | None], today: Today) -> Cause:
    size, minimum, maximum = past.sizes[at], past.minimums[at], past.maximums[at]
    known = [each for each in asked if each]
    if size == 0:
        return AT_MIN if today.may_idle or minimum == 0 else _HELD["target-zero"]
    if not known or size is None or minimum is None or maximum is None:
        return UNKNOWN
    highest = max(known).replicas
    if len(known) < len(asked) and highest < size and size > minimum:
        return _HELD["metric-failing"]
    if size <= minimum and highest == 0 and today.cooldown is not None:
        return IDLE
    if size <= minimum and highest <= size:
        role, _ = judge_minimum(minimum, highest if len(known) == len(asked) else None, is_pinned=minimum == maximum)
        return _HELD["at-min"] if role is Role.HOLDS else AT_MIN
    return FALLING if highest < size else _of_metrics(known, size, maximum, today)


def _of_metrics(known: Sequence[_Asked], size: int, maximum: int, today: Today) -> Cause:
    holding, others = [each for each in known if each.replicas >= size], [each for each in known if not each.is_memory]
    if others and all(each.is_memory for each in holding) and all(each.ratio <= IDLE_RATIO for each in others):
        return _HELD["memory-floor"]
    deciding = max(holding)
    if deciding.ratio < 1:
        is_tolerated = deciding.ratio >= 1 - today.tolerances[0] and math.ceil(deciding.ratio * size) < size
        return _HELD["tolerance" if is_tolerated else "rounding"]
    if deciding.replicas > size and (others or size < maximum):
        return _HELD["at-max"] if size >= maximum else RISING
    return LOAD if others else ONLY_MEMORY


def _lasted(cause: Cause, seconds: int, today: Today, *, is_next_step: bool, falls_later: bool) -> Cause:
    """The metrics have asked for another count for that long, and it hasn't moved."""
    rules = today.scale_down
    if cause is RISING:
        return Cause(Verdict.HELD, "hpa.rising") if seconds > today.rising_seconds + SLACK_SECONDS else LOAD
    if cause is IDLE:
        return Cause(Verdict.HELD, "keda.cooldown") if seconds > (today.cooldown or 0) + SLACK_SECONDS else IDLE
    if rules.is_disabled and not falls_later:
        return Cause(Verdict.HELD, "hpa.scale-down-disabled")
    if seconds > rules.window + longest_period(rules) + SLACK_SECONDS:
        return Cause(Verdict.HELD, "hpa.disagrees")
    return Cause(Verdict.WAITING, "hpa.rate-limited") if is_next_step and longest_period(rules) > 60 else FALLING
